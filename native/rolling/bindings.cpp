// The rolling functions of `exactile._kernel`. Their contracts stand in the headers.
#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "rolling/job.hpp"
#include "runtime/array.hpp"
#include "runtime/bindings.hpp"

namespace nb = nanobind;

namespace exactile {
namespace {

using namespace rolling;
using Span = std::pair<nb::handle, bool>;  // a Reach, of an int or a float as the times are

ItemType native_type(const Array& array) {
  require(!array.swapped(), "windows need the native byte order");
  return ItemType(array);
}

std::span<const int64_t> segments_of(const Array& array, size_t rows) {
  const auto offsets = array.items<const int64_t>();
  require(!offsets.empty() && offsets[0] == 0 && size_t(offsets.back()) == rows &&
              std::is_sorted(offsets.begin(), offsets.end()),
          "the offsets must rise from 0 to the number of rows");
  return offsets;
}

Window window_over(const Array& times) {
  Window window;
  if (times.kind() == 'f') window.float_times = times.items<const double>().data();
  if (times.kind() != 'f') window.ticks = times.items<const int64_t>().data();
  return window;
}

Window window_of(const Array& times, size_t rows, Span back, Span ahead, bool ends_at_own_row) {
  Window window = times ? window_over(times) : Window();
  require(!times || times.size() == rows, "each row needs a time");
  window.ends_at_own_row = ends_at_own_row;
  if (window.ticks) {
    window.ticks_back = {nb::cast<uint64_t>(back.first), back.second};
    window.ticks_ahead = {nb::cast<uint64_t>(ahead.first), ahead.second};
  } else if (window.float_times) {
    window.float_back = {nb::cast<double>(back.first), back.second};
    window.float_ahead = {nb::cast<double>(ahead.first), ahead.second};
  } else {
    window.before = nb::cast<int64_t>(back.first);
    window.after = nb::cast<int64_t>(ahead.first);
    require(
        window.before >= 0 && window.after >= -1 && std::max(window.before, window.after) <= int64_t(rows),
        "a window must reach no further than the rows");
  }
  return window;
}

using WindowRow = std::tuple<Span, Span, bool, size_t>;
using QuestionRow = std::tuple<int, Definition, std::vector<std::pair<uint64_t, uint64_t>>, int>;

nb::tuple roll_arrays(const Array& values, const Array& absent, const Array& offsets, const Array& times,
                      const WindowRow& window, const QuestionRow& question, const Array& results,
                      uint64_t filler, uint64_t nan, const Array& states, bool nan_spoils,
                      bool undefined_is_error) {
  Job job;
  require(values.dimensions() > 0, "windows need an axis");
  require(!absent || (absent.dimensions() == values.dimensions() &&
                      std::equal(values.layout().shape, values.layout().shape + values.dimensions(),
                                 absent.layout().shape)),
          "the gaps must have the values' shape");
  job.values = values;
  job.absent = absent;
  job.type = native_type(values);
  job.offsets = segments_of(offsets, job.rows());

  const auto& [back, ahead, ends_at_own_row, least] = window;
  job.window = window_of(times, job.rows(), back, ahead, ends_at_own_row);
  job.least = std::max<size_t>(least, 1);
  job.nan_spoils = nan_spoils;

  const auto& [kind, definition, quantiles, tie_halves] = question;
  job.question = Question(kind);
  job.definition = definition;
  job.tie_halves = tie_halves;
  for (const auto& [numerator, denominator] : quantiles) {
    require(denominator && numerator <= denominator, "a quantile must lie from 0 to 1");
    job.quantiles.push_back({numerator, denominator});
  }
  const size_t planes = job.question == Question::quantiles ? quantiles.size() : 1;
  require(job.question != Question::spread || quantiles.size() == 2, "a spread needs two quantiles");
  require((!results || results.size() == planes * job.size()) &&
              (!states || states.size() == planes * job.size()),
          "each window needs a result");
  job.results = results ? results.writable_bytes() : nullptr;
  if (results) job.result_type = native_type(results);
  job.filler = filler;
  job.nan = nan;
  job.states = states ? states.items<uint8_t>().data() : nullptr;
  job.undefined_is_error = undefined_is_error;

  const Outcome outcome = unlocked([&] { return roll(job); });
  return nb::make_tuple(nb::bytes(outcome.deferred.data(), outcome.deferred.size() * sizeof(Deferred)),
                        outcome.undefined);
}

}  // namespace

void bind_rolling(nb::module_& module) {
  using namespace nb::literals;
  module.def("roll", roll_arrays, "values"_a, "absent"_a.none(), "offsets"_a, "times"_a.none(), "window"_a,
             "question"_a, "results"_a.none(), "filler"_a, "nan"_a, "states"_a.none(), "nan_spoils"_a,
             "undefined_is_error"_a);
  module.def(
      "first_bad_time",
      [](const Array& times, const Array& offsets) {
        const bool has_nat = ItemType(times).is_time();
        return first_bad_time(window_over(times), segments_of(offsets, times.size()), has_nat);
      },
      kUnlocked);
}

}  // namespace exactile

// The rolling functions of `exactile._kernel`. Their contracts stand in the headers.
#include "rolling/bindings.hpp"

#include <memory>

namespace nb = nanobind;

namespace exactile {
namespace {

using namespace rolling;
using Span = std::pair<nb::handle, bool>;  // a Reach, of an int or a float as the times are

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

// A caller's windows, as checked copies, since other threads may run.
struct GivenWindows {
  GivenWindows(size_t rows, const Array& given_starts, const Array& given_ends, const Array* given_ranked) {
    const auto copy = [&](const Array& array) {
      require(array && array.size() == given_starts.size(),
              "each window needs a start, an end and any row to rank");
      const auto items = array.items<const int64_t>();
      return std::vector(items.begin(), items.end());
    };
    starts = copy(given_starts), ends = copy(given_ends);
    if (given_ranked) ranked = copy(*given_ranked);
    for (size_t at = 0; at < starts.size(); ++at) {
      ends[at] = std::max(starts[at], ends[at]);
      require(starts[at] >= 0 && size_t(ends[at]) <= rows, "a window must lie within the rows");
      if (!given_ranked) continue;
      if (starts[at] == ends[at]) ranked[at] = starts[at];
      require(starts[at] == ends[at] || size_t(ranked[at]) < rows, "there is no such row to rank");
    }
    runs = rising_runs(starts, ends);
  }

  Window window() const { return {.starts = starts, .ends = ends, .ranked = ranked, .given = true}; }

  std::vector<int64_t> starts, ends, ranked, runs;
};

using WindowRow = std::tuple<Span, Span, bool, size_t>;

nb::tuple roll_arrays(const Array& values, const Array& absent, const Array& offsets, const Array& times,
                      const WindowRow& window, const QuestionRow& question, const Array& results,
                      std::optional<uint64_t> filler, const Array& states, bool nan_spoils,
                      bool undefined_is_error, bool descending, int scale, const Array& starts,
                      const Array& ends, const Array& ranked) {
  const auto& [back, ahead, ends_at_own_row, least] = window;
  const size_t rows = exactile::Rows(values).length();
  const bool ranks = Question(std::get<0>(question)) == Question::rank;
  const auto given =
      starts ? std::make_unique<GivenWindows>(rows, starts, ends, ranks ? &ranked : nullptr) : nullptr;
  Job job = job_of(values, absent, least, question, results, filler, states, nan_spoils, undefined_is_error,
                   given ? given->window() : window_of(times, rows, back, ahead, ends_at_own_row));
  job.offsets = given ? given->runs : segments_of(offsets, rows);
  job.rank_rule = RankRule::checked(unsigned(job.rank_rule.ties), descending, scale);
  return tuple_of(unlocked([&] { return roll(job); }));
}

}  // namespace

void bind_rolling(nb::module_& module) {
  using namespace nb::literals;
  module.def("roll", roll_arrays, "values"_a, "absent"_a.none(), "offsets"_a, "times"_a.none(), "window"_a,
             "question"_a, "results"_a.none(), "filler"_a.none(), "states"_a.none(), "nan_spoils"_a,
             "undefined_is_error"_a, "descending"_a = false, "scale"_a = 100, "starts"_a = nb::none(),
             "ends"_a = nb::none(), "ranked"_a = nb::none());
  module.def(
      "first_bad_time",
      [](const Array& times, const Array& offsets) {
        const bool has_nat = ItemType(times).is_time();
        return first_bad_time(window_over(times), segments_of(offsets, times.size()), has_nat);
      },
      kUnlocked);
}

}  // namespace exactile

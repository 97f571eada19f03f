// The arguments and the result that windows in any number of dimensions share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "rolling/job.hpp"
#include "runtime/array.hpp"
#include "runtime/bindings.hpp"

namespace exactile::rolling {

using QuestionRow = std::tuple<int, Definition, std::vector<std::pair<uint64_t, uint64_t>>, int>;

inline ItemType native_type(const Array& array) {
  require(!array.swapped(), "windows need the native byte order");
  return ItemType(array);
}

inline Job job_of(const Array& values, const Array& absent, size_t least, const QuestionRow& question,
                  const Array& results, std::optional<uint64_t> filler, const Array& states, bool nan_spoils,
                  bool undefined_is_error, const Window& window = {}) {
  Job job;
  require(values.dimensions() > 0, "windows need an axis");
  require(!absent || (absent.dimensions() == values.dimensions() &&
                      std::equal(values.layout().shape, values.layout().shape + values.dimensions(),
                                 absent.layout().shape)),
          "the gaps must have the values' shape");
  job.values = values;
  job.absent = absent;
  job.type = native_type(values);
  job.window = window;
  job.least = std::max<size_t>(least, 1);
  job.nan_spoils = nan_spoils;

  const auto& [kind, definition, quantiles, ties] = question;
  job.question = Question(kind);
  job.definition = definition;
  require(unsigned(ties) < unsigned(Ties::first), "windows have no such rank");
  job.rank_rule.ties = Ties(ties);
  for (const auto& [numerator, denominator] : quantiles) {
    require(denominator && numerator <= denominator, "a quantile must lie from 0 to 1");
    job.quantiles.push_back({numerator, denominator});
  }
  require(job.question != Question::spread || quantiles.size() == 2, "a spread needs two quantiles");
  require(job.question != Question::distance || (quantiles.size() == 1 && job.quantiles[0].share() == 0.5),
          "a distance needs the median");
  const size_t size = job.planes() * job.size();
  require((!results || results.size() == size) && (!states || states.size() == size),
          "each window needs a result");
  job.results = results ? results.writable_bytes() : nullptr;
  if (results) job.result_type = native_type(results);
  require(job.question != Question::rank || job.result_type == ItemType('f', 8), "ranks are float64");
  job.filler = filler;
  job.states = states ? states.items<uint8_t>().data() : nullptr;
  job.undefined_is_error = undefined_is_error;
  return job;
}

inline nanobind::tuple tuple_of(const Outcome& outcome) {
  return nanobind::make_tuple(
      nanobind::bytes(outcome.deferred.data(), outcome.deferred.size() * sizeof(Deferred)),
      outcome.undefined);
}

}  // namespace exactile::rolling

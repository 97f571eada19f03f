// Running a job on threads, with the keys that its values need.
#pragma once

#include "rolling/answers.hpp"
#include "rolling/series.hpp"
#include "runtime/threads.hpp"

namespace exactile::rolling {

// Calls work(Key(), chunks, outcome) on each worker, where the chunks share out [0, size).
template <class Work>
Outcome answer_in_chunks(size_t size, size_t chunk, size_t workers, Work work) {
  const auto with_keys = [&](auto key) {
    Chunks chunks(size, chunk);
    std::vector<Outcome> outcomes(workers);
    run_workers(workers, [&](size_t number) {
      const StandardFloats standard;
      work(key, chunks, outcomes[number]);
    });
    std::vector<Deferred>& all = outcomes[0].deferred;
    for (size_t number = 1; number < workers; ++number)
      all.insert(all.end(), outcomes[number].deferred.begin(), outcomes[number].deferred.end());
    return std::move(outcomes[0]);
  };
  try {
    try {
      return with_keys(double());
    } catch (const NeedsIntegerKeys&) {
      return with_keys(int64_t());
    }
  } catch (const Undefined& undefined) {
    return {{undefined.result}, true};
  }
}

}  // namespace exactile::rolling

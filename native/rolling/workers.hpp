// Running a job on threads, with the keys that its values need.
#pragma once

#include <cfenv>

#include "rolling/answers.hpp"
#include "rolling/series.hpp"
#include "runtime/threads.hpp"

namespace exactile::rolling {

// Floats are compared and rounded as they are, so a caller's rounding mode or flushing of subnormals to zero
// must not apply.
class StandardArithmetic {
 public:
  StandardArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~StandardArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_;
};

// Calls work(Key(), chunks, outcome) on each worker, where the chunks share out [0, size).
template <class Work>
Outcome answer_in_chunks(size_t size, size_t chunk, size_t workers, Work work) {
  const auto with_keys = [&](auto key) {
    Chunks chunks(size, chunk);
    std::vector<Outcome> outcomes(workers);
    run_workers(workers, [&](size_t number) {
      const StandardArithmetic arithmetic;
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

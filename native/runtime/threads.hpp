// Work shared among threads that live for one call. With no pool there is no state for `fork` to
// break, and none for two callers to contend over.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>

#include "runtime/watch.hpp"

namespace exactile {

size_t thread_limit();
void set_thread_limit(size_t count);
// For a thread that is itself one of a core each. Any that it started would wait for a core, and it for them.
void work_alone();

// How many threads `work` units deserve, when a thread pays for its start at `per_thread` units.
inline size_t threads_for(size_t work, size_t per_thread) {
  return std::clamp<size_t>(work / per_thread, 1, thread_limit());
}

// Calls body(worker) once for each worker in [0, workers), at the same time where the system grants
// threads and in turn where it does not. An exception stops the others at their next check, and is
// rethrown once all have ended.
void run_workers(size_t workers, const std::function<void(size_t)>& body);

// Hands out [0, size) in chunks to whichever worker is free, so one that starts late delays nobody.
class Chunks {
 public:
  Chunks(size_t size, size_t chunk) : size_(size), chunk_(std::max<size_t>(chunk, 1)) {}

  bool take(size_t& begin, size_t& end) {
    Watch::check();
    begin = next_.fetch_add(chunk_, std::memory_order_relaxed);
    end = std::min(size_, begin + chunk_);
    return begin < size_;
  }

 private:
  const size_t size_, chunk_;
  std::atomic<size_t> next_{0};
};

// Calls body(worker, begin, end) over all of [0, size).
template <class Body>
void for_chunks(size_t size, size_t chunk, size_t workers, Body&& body) {
  Chunks chunks(size, chunk);
  run_workers(workers, [&](size_t worker) {
    for (size_t begin, end; chunks.take(begin, end);) body(worker, begin, end);
  });
}

}  // namespace exactile

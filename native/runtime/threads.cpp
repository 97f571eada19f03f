#include "runtime/threads.hpp"

#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace exactile {
namespace {

size_t usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1u, std::thread::hardware_concurrency());
}

std::atomic<size_t> limit{usable_cores()};

}  // namespace

size_t thread_limit() { return limit.load(std::memory_order_relaxed); }
void set_thread_limit(size_t count) { limit.store(count, std::memory_order_relaxed); }

void run_workers(size_t workers, const std::function<void(size_t)>& body) {
  if (workers <= 1) return body(0);

  std::exception_ptr failure;
  std::mutex failure_lock;
  const auto guarded = [&](size_t worker) {
    try {
      body(worker);
    } catch (...) {
      const std::lock_guard lock(failure_lock);
      if (!failure) failure = std::current_exception();
    }
  };

  std::vector<std::thread> threads;
  threads.reserve(workers - 1);
  size_t started = 1;
  try {
    for (; started < workers; ++started) threads.emplace_back(guarded, started);
  } catch (const std::exception&) {
    // The workers that got no thread run below, on this one.
  }
  guarded(0);
  for (size_t worker = started; worker < workers; ++worker) guarded(worker);
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace exactile

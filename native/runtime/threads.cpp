#include "runtime/threads.hpp"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "runtime/system.hpp"

namespace exactile {
namespace {
std::atomic<size_t> limit{usable_cores()};
thread_local bool is_alone = false;
}  // namespace

void work_alone() { is_alone = true; }
size_t thread_limit() { return is_alone ? 1 : limit.load(std::memory_order_relaxed); }
void set_thread_limit(size_t count) { limit.store(count, std::memory_order_relaxed); }

void run_workers(size_t workers, const std::function<void(size_t)>& body) {
  if (workers <= 1) return body(0);

  const Watch::Poll poll = Watch::poll();
  std::vector<std::exception_ptr> failures(workers);
  std::atomic<bool> stopped = false;
  std::mutex lock;
  std::condition_variable one_finished;
  size_t busy = 0;
  const auto count_busy = [&](int change) {
    const std::lock_guard guard(lock);
    busy += size_t(change);
    one_finished.notify_one();
  };
  const auto others_finish = [&] {
    std::unique_lock guard(lock);
    return one_finished.wait_for(guard, Watch::kInterval, [&] { return busy == 0; });
  };
  run_on_threads(workers, [&](size_t worker) {
    const Watch watch(worker == 0 ? poll : nullptr, &stopped);
    if (worker != 0) count_busy(1);
    try {
      body(worker);
      // Only the caller can see an interruption, so it keeps looking until the others are done.
      while (worker == 0 && poll && !others_finish()) Watch::check();
    } catch (const Stopped&) {
    } catch (...) {
      failures[worker] = std::current_exception();
      stopped = true;
    }
    if (worker != 0) count_busy(-1);
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace exactile

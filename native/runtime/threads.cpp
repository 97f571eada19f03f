#include "runtime/threads.hpp"

#include <pthread.h>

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

// Linux often queues a new thread on its parent's core, where it would wait for most of a short call.
// So a worker starts on any other core, and is then free to move.
class Launcher {
 public:
  struct Worker {
    const Launcher* launcher;
    size_t index;
    pthread_t thread;
  };

  explicit Launcher(std::function<void(size_t)> body) : body_(std::move(body)) {
    pthread_attr_init(&attributes_);
#ifdef __GLIBC__
    const int current = sched_getcpu();
    if (current < 0 || sched_getaffinity(0, sizeof allowed_, &allowed_) != 0) return;
    cpu_set_t others = allowed_;
    CPU_CLR(current, &others);
    steered_ = CPU_COUNT(&others) && pthread_attr_setaffinity_np(&attributes_, sizeof others, &others) == 0;
#endif
  }
  Launcher(const Launcher&) = delete;
  ~Launcher() { pthread_attr_destroy(&attributes_); }

  bool start(Worker& worker) const {
    return pthread_create(&worker.thread, &attributes_, run, &worker) == 0 ||
           (steered_ && pthread_create(&worker.thread, nullptr, run, &worker) == 0);
  }

 private:
  static void* run(void* argument) {
    const Worker& worker = *static_cast<const Worker*>(argument);
    const Launcher& self = *worker.launcher;
#ifdef __GLIBC__
    if (self.steered_) sched_setaffinity(0, sizeof self.allowed_, &self.allowed_);
#endif
    self.body_(worker.index);
    return nullptr;
  }

  const std::function<void(size_t)> body_;
  pthread_attr_t attributes_;
  bool steered_ = false;
#ifdef __GLIBC__
  cpu_set_t allowed_;
#endif
};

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

  const Launcher launcher(guarded);
  std::vector<Launcher::Worker> others(workers);
  size_t started = 1;
  for (; started < workers; ++started) {
    others[started] = {&launcher, started, {}};
    if (!launcher.start(others[started])) break;
  }
  guarded(0);
  // The workers that got no thread run on this one.
  for (size_t worker = started; worker < workers; ++worker) guarded(worker);
  for (size_t worker = 1; worker < started; ++worker) pthread_join(others[worker].thread, nullptr);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace exactile

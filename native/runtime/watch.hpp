// Ending a long call soon after Ctrl-C, or after one of its threads has failed. Either throws from `check`.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace exactile {

// Unwinds a worker once another has failed. `run_workers` catches it.
struct Stopped {};

// While one exists, the work on its thread is watched. `Chunks::take` checks, so only a loop that may run
// long within one chunk needs to call any of this.
class Watch {
 public:
  using Poll = void (*)();  // throws if the caller was interrupted
  static constexpr std::chrono::milliseconds kInterval{50};

  // For a call.
  explicit Watch(Poll poll) : Watch(poll, nullptr) { due_ = Time(); }
  // For one of its workers.
  Watch(Poll poll, const std::atomic<bool>* stopped) : outer_(current_), poll_(poll), stopped_(stopped) {
    current_ = this;
  }
  Watch(const Watch&) = delete;
  ~Watch() { current_ = outer_; }

  static Poll poll() { return current_ ? current_->poll_ : nullptr; }

  static void check() {
    if (current_) current_->look();
  }

  // Notes that about `items` items were handled, and now and then checks.
  static void spend(size_t items) {
    if (current_ && (current_->spent_ += items) >= kStep) current_->look();
  }

  // Calls body(index) for each index below `size`.
  template <class Body>
  static void for_each(size_t size, Body body) {
    for (size_t begin = 0, end; begin < size; begin = end) {
      end = std::min(begin + kStep, size);
      for (size_t at = begin; at < end; ++at) body(at);
      spend(end - begin);
    }
  }

 private:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr size_t kStep = 1 << 16;
  static inline thread_local Watch* current_ = nullptr;
  static inline thread_local Time due_;  // of the next poll, which waits for the interpreter's lock

  void look() {
    spent_ = 0;
    if (stopped_ && stopped_->load(std::memory_order_relaxed)) throw Stopped();
    if (!poll_) return;
    const Time now = std::chrono::steady_clock::now();
    if (due_ == Time()) due_ = now + kInterval;
    if (now < due_) return;
    due_ = now + kInterval;
    poll_();
  }

  Watch* const outer_;
  const Poll poll_;
  const std::atomic<bool>* const stopped_;
  size_t spent_ = 0;
};

}  // namespace exactile

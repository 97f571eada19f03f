// Where a call's answers go: a row for each slice and a column for each quantile or rank. Threads may
// fill different rows at once.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "percentiles/results.hpp"
#include "percentiles/slices.hpp"
#include "percentiles/wanted.hpp"

namespace exactile {

struct Table {
  ItemType type;
  char* data;
  ptrdiff_t row_step, column_step;

  char* at(size_t row, size_t column) const {
    return data + ptrdiff_t(row) * row_step + ptrdiff_t(column) * column_step;
  }
};

class Answers {
 public:
  // A result whose rounding needs more than 128 bits, or is an error.
  struct Unsettled {
    size_t row, column;
    int64_t lower, upper;
  };

  // Rounded results, for values of type `source`. With `typed`, a float64 stands for its shortest decimal.
  Answers(const Wanted& wanted, bool omit_nan, const ItemType& source, bool typed, const Table& results)
      : width_(wanted.width()),
        omit_nan_(omit_nan),
        results_(results),
        between_(std::in_place, source, results.type.size, typed),
        copies_(wanted.definition()->picks() && source.kind == results.type.kind &&
                source.size == results.type.size) {}

  // The neighbours' ordinals. `upper` may be `lower`, where no result lies between two values.
  Answers(const Wanted& wanted, bool omit_nan, int64_t* lower, int64_t* upper)
      : width_(wanted.width()),
        omit_nan_(omit_nan),
        results_{ItemType('i', 8), nullptr, 0, 0},
        lower_(lower),
        upper_(upper) {}

  // Each slice's census will be written here. `nans` starts as zeros.
  void count_into(int64_t* counts, int64_t* nans) { counts_ = counts, nans_ = nans; }

  // Notes a slice's census. False where that answers it already: it is empty, or a NaN spoils it.
  bool open(size_t row, Census census) {
    if (counts_) counts_[row] = int64_t(census.count);
    if (census.nans) raise(any_nans);
    if (census.nans && nans_) nans_[row] = int64_t(census.nans);
    const bool spoiled = spoils(census.nans);
    if (census.count && !spoiled) return true;
    if (!spoiled) raise(any_empty);
    for (size_t column = 0; column < width_; ++column) put_nothing(row, column);
    return false;
  }

  bool spoils(u128 nans) const { return nans && !omit_nan_; }

  // Leaves a slice, for which no plan could be made, to the caller. Its count is written as ~count.
  void leave(size_t row, u128 count) {
    raise(any_left);
    if (counts_) counts_[row] = ~int64_t(count < kLargestCount ? count : 0);
  }

  // found(i) is the ordinal at the i-th of the plan's ranks.
  template <class Found>
  void put_all(size_t row, const Plan& plan, Found found) {
    for (size_t column = 0; column < width_; ++column) {
      const Plan::Result& result = plan.results.data()[column];
      put(row, column, found(result.lower), found(result.upper), result.step);
    }
  }

  void put(size_t row, size_t column, int64_t lower, int64_t upper, const Step& step) {
    if (step.kind == Step::undefined) return raise(any_undefined), put_nothing(row, column);
    if (!between_)
      return void((upper_[row * width_ + column] = upper, lower_[row * width_ + column] = lower));
    const Rounded ordinal = copies_                    ? lower
                            : step.kind == Step::exact ? (*between_)(lower, upper, step.way)
                                                       : within_bounds(lower, upper, step);
    ordinal ? write_item(results_.type, *ordinal, results_.at(row, column))
            : report({row, column, lower, upper});
  }

  // For a row of one result that was worked out elsewhere, or is undefined.
  [[gnu::always_inline]] void put_result(size_t row, Rounded ordinal) {
    if (!ordinal && undefined_rows) undefined_rows[row] = true;
    ordinal ? write_item(results_.type, *ordinal, results_.at(row, 0))
            : put(row, 0, 0, 0, {Step::undefined, {}, {}});
  }

  std::atomic<bool> any_nans = false, any_empty = false, any_undefined = false, any_left = false;
  std::vector<Unsettled> unsettled;
  bool* undefined_rows = nullptr;  // if given, `put_result` marks them

 private:
  // Reading first keeps the flag's cache line shared among the threads.
  static void raise(std::atomic<bool>& flag) {
    if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_relaxed);
  }

  [[gnu::noinline]] void report(const Unsettled& result) {
    const std::lock_guard lock(reporting_);
    unsettled.push_back(result);
  }

  void put_nothing(size_t row, size_t column) {
    if (!between_) return void(upper_[row * width_ + column] = lower_[row * width_ + column] = 0);
    write_item(results_.type, results_.type.can_be_missing() ? results_.type.lowest() : 0,
               results_.at(row, column));
  }

  [[gnu::noinline]] Rounded within_bounds(int64_t lower, int64_t upper, const Step& step) const {
    if (!step.way.valid() || !step.beyond.valid()) return std::nullopt;
    const auto ordinal = (*between_)(lower, upper, step.way);
    return ordinal == (*between_)(lower, upper, step.beyond) ? ordinal : std::nullopt;
  }

  const size_t width_;
  const bool omit_nan_;
  const Table results_;
  const std::optional<Interpolator> between_;
  const bool copies_ = false;
  int64_t *lower_ = nullptr, *upper_ = nullptr, *counts_ = nullptr, *nans_ = nullptr;
  std::mutex reporting_;
};

}  // namespace exactile

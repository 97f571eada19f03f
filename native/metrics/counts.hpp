// A map from value to count that holds at most 16,384 keys, by dropping low mantissa bits.
//
// Once settled, `shift` is the fewest dropped bits at which the keys fit. More values can only
// raise that number, so a shift taken on the way is never too large, and the settled state is
// the same for any order of additions and merges.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <vector>

#include "exact/exact_sum.hpp"
#include "runtime/view.hpp"

namespace exactile {

class Counts {
 public:
  static constexpr size_t max_keys = 16384;
  static constexpr int max_shift = 52;
  static constexpr uint64_t max_count = std::numeric_limits<int64_t>::max();

  // A key is the bits of a value's magnitude, truncated, with the value's sign: keys sort as
  // values do, and both zeros are 0.
  struct Entry {
    int64_t key;
    uint64_t count;
  };

  struct Totals {
    uint64_t count = 0;
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    ExactSum sum;

    void check_room(uint64_t more) const {
      if (more > max_count - count) throw std::overflow_error("a tally counts at most 2**63 - 1 values");
    }

    void add(const Totals& other) {
      count += other.count;
      min = std::min(min, other.min);
      max = std::max(max, other.max);
      sum.add(other.sum);
    }
  };

  // Checking a sum costs more than reading the values, which a checksum can make needless.
  enum class Sum { checked, trusted };

  explicit Counts(int shift = 0);
  // Takes a settled state from outside, and throws std::invalid_argument unless it is consistent.
  Counts(int shift, std::vector<Entry> entries, const Totals& totals, Sum sum = Sum::checked);

  // These change nothing if they throw. `add` tells whether it took more memory.
  bool add(double value, uint64_t times);
  void merge(const Counts& other);
  void coarsen(int shift);

  // Makes room for `more` entries, and tells whether that took more memory.
  bool reserve(size_t more);

  // Sorts the entries and fits them to `max_keys`. Reading them or `shift` needs this first.
  void settle();
  // Settles, and gives back the memory that only further additions would use.
  void compact();
  // Settles, and gives a compact copy.
  Counts compacted();

  // The middle of the bucket that holds `key` once `shift` bits are dropped.
  static double midpoint(int64_t key, int shift);

  // Bounds on the key of `value`, with up to `shift` bits dropped.
  static int64_t lowest_key(double value, int shift) {
    return std::min(key_of(value), truncate(key_of(value), shift));
  }
  static int64_t highest_key(double value, int shift) {
    return std::max(key_of(value), truncate(key_of(value), shift));
  }

  std::span<const Entry> entries() const { return entries_; }
  const Totals& totals() const { return totals_; }
  bool has_room() const { return indexed_ && entries_.size() < entries_.capacity(); }
  bool is_compact() const { return slots_.empty() && entries_.capacity() == sorted_; }
  int shift() const { return shift_; }
  size_t bytes() const {
    return sizeof *this + entries_.capacity() * sizeof(Entry) + slots_.capacity() * sizeof(Slot);
  }

 private:
  // Keys gather to twice the cap before bits are dropped. At the cap itself, each dropped bit
  // would free a few keys only, and the entries would be sorted dozens of times.
  static constexpr size_t max_unsettled = 2 * max_keys;
  // An index into the entries, from 1; 0 is an empty slot.
  using Slot = uint16_t;

  static int64_t key_of(double value) {
    const int64_t magnitude = std::bit_cast<int64_t>(std::fabs(value));
    return value < 0 ? -magnitude : magnitude;
  }

  // A subnormal has fewer significant bits, and keeps as many of them as a normal value does.
  static int dropped_bits(uint64_t magnitude, int shift) {
    if (magnitude >> 52) [[likely]]
      return shift;
    return std::max(0, shift - 53 + int(std::bit_width(magnitude)));
  }

  static int64_t truncate(int64_t key, int shift) {
    const int64_t magnitude = std::abs(key);
    const int dropped = dropped_bits(magnitude, shift);
    const int64_t kept = magnitude >> dropped << dropped;
    return key < 0 ? -kept : kept;
  }

  Slot& slot_for(int64_t key) {
    size_t at = (uint64_t(key) ^ uint64_t(key) >> 32) * multiplier_ >> 40;
    for (;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (!slot || entries_[slot - 1].key == key) return slot;
    }
  }

  // Room for one more entry has been reserved.
  void insert(int64_t key, uint64_t times) {
    key = truncate(key, shift_);
    Slot& slot = slot_for(key);
    if (slot) {
      entries_[slot - 1].count += times;
      return;
    }
    entries_.push_back({key, times});
    slot = Slot(entries_.size());
    if (entries_.size() == max_unsettled) [[unlikely]] {
      settle();
      index();
    }
  }

  [[noreturn]] static void refuse(double value);
  void index();
  void sort();
  void drop_bits(int shift);
  int shift_that_fits() const;

  // Drawn anew in each process, so that a sender can't choose values that collide.
  static const uint64_t multiplier_;

  std::vector<Entry> entries_;
  std::vector<Slot> slots_;
  size_t sorted_ = 0;     // this many entries at the front are in order
  bool indexed_ = false;  // whether `slots_` matches `entries_`
  int shift_;
  Totals totals_;
};

inline bool Counts::add(double value, uint64_t times) {
  if (!std::isfinite(value)) refuse(value);
  if (times == 0) return false;
  totals_.check_room(times);
  const bool grew = !has_room() && reserve(1);
  value += 0.0;  // -0 becomes +0
  insert(key_of(value), times);
  totals_.count += times;
  totals_.min = std::min(totals_.min, value);
  totals_.max = std::max(totals_.max, value);
  totals_.sum.add(value, times);
  return grew;
}

}  // namespace exactile

// A copy of a slice, without its gaps and NaNs, that is put in order as far as it is read.
#pragma once

#include "percentiles/bracketing.hpp"

namespace exactile::statistics {

template <class T>
class Ordered {
 public:
  Ordered() {}  // leaves `settled_` uninitialised

  Census read(const Slice& slice, size_t threads) {
    counted_ = {};
    if (slice.weights) return read_counted(slice);
    T* const room = room_.room(slice.values.size + kSlack);
    const Census census = read_present(slice, room, threads);
    items_ = {room, size_t(census.count + census.nans)};
    nans_ = size_t(census.nans), settled_count_ = 0;
    return census;
  }

  int64_t at(uint64_t rank) {
    if (counted_.empty()) return settle(rank + nans_), items_[rank + nans_];
    return std::ranges::upper_bound(counted_, rank, {}, &Weighed::units)->ordinal;
  }

 private:
  static constexpr size_t kMostSettled = 256, kWorthSelecting = 48;

  // Selects among the items between the nearest two settled stretches. A search so takes linear time in all.
  void settle(size_t place) {
    Band<size_t> open = {0, items_.size() - 1};
    for (const auto [first, last] : std::span(settled_, settled_count_)) {
      if (first <= place && place <= last) return;
      last < place ? open.first = std::max(open.first, last + 1) : open.last = std::min(open.last, first - 1);
    }
    const size_t size = open.last + 1 - open.first, rank = place - open.first;
    if (size <= kWorthSelecting || settled_count_ == kMostSettled) {
      active_loops<T>().sort(&items_[open.first], size);
    } else {
      active_loops<T>().select(&items_[open.first], size, &rank, 1);
      open = {place, place};
    }
    if (settled_count_ < kMostSettled) settled_[settled_count_++] = open;
  }

  Census read_counted(const Slice& slice) {
    const WeighedCopy copy = read_weighed(slice, weighed_.room(slice.values.size));
    std::ranges::sort(counted_ = copy.values, {}, &Weighed::ordinal);
    for (size_t at = 1; at < counted_.size(); ++at) counted_[at].units += counted_[at - 1].units;
    return {uint64_t(copy.total), uint64_t(copy.nan_total)};
  }

  Buffer<T> room_;
  std::span<T> items_;
  size_t nans_ = 0, settled_count_ = 0;
  Band<size_t> settled_[kMostSettled];
  Buffer<Weighed> weighed_;
  std::span<Weighed> counted_;  // with weights: each value, and how many lie at or before it
};

}  // namespace exactile::statistics

// A sorted copy of a slice, without its gaps and NaNs.
#pragma once

#include <algorithm>
#include <vector>

#include "percentiles/selection.hpp"
#include "statistics/walk.hpp"

namespace exactile::statistics {

template <class T>
class Ordered {
 public:
  void read(const Slice& slice, size_t threads) {
    through_.clear();
    if (slice.weights) return read_counted(slice);
    T* const room = room_.room(slice.values.size + kSlack);
    const Census census = read_present(slice, room, threads);
    sort_on_threads(room, census.count + census.nans, threads);
    sorted_ = {room + census.nans, size_t(census.count)};
  }

  uint64_t count() const { return through_.empty() ? sorted_.size() : through_.back(); }

  int64_t at(uint64_t rank) const {
    if (through_.empty()) return sorted_[rank];
    return sorted_[std::upper_bound(through_.begin(), through_.end(), rank) - through_.begin()];
  }

 private:
  void read_counted(const Slice& slice) {
    counted_.clear();
    for_values(slice, [&](size_t, int64_t ordinal, uint64_t count) { counted_.push_back({ordinal, count}); });
    std::sort(counted_.begin(), counted_.end(), [](Weighed a, Weighed b) { return a.ordinal < b.ordinal; });
    sorted_ = {room_.room(counted_.size()), counted_.size()};
    uint64_t running = 0;
    for (size_t at = 0; at < counted_.size(); ++at) {
      sorted_[at] = T(counted_[at].ordinal);
      through_.push_back(running += counted_[at].units);
    }
  }

  Buffer<T> room_;
  std::span<T> sorted_;
  std::vector<Weighed> counted_;
  std::vector<uint64_t> through_;  // with weights: how many values lie at or before each place
};

}  // namespace exactile::statistics

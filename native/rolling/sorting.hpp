// Sorting a tile's keys, and remembering where each came from.
#pragma once

#include "runtime/buffer.hpp"

namespace exactile::rolling {

template <class Key>
class Sorting {
 public:
  // Leaves out the keys whose byte in `gaps`, unless that is null, isn't 0. Returns how many are left.
  size_t sort(const Key* keys, size_t count, const uint8_t* gaps);

  size_t size() const { return size_; }
  const Key* sorted() const { return sorted_.data(); }     // with one to spare
  const uint64_t* order() const { return order_.data(); }  // each one's index in `keys`, in the low half

  // The place of each of the `count` keys in the sorted order, and one to spare. A gap's is size() + 1.
  const uint32_t* find_places(size_t count);

  // Two for each place: where its ties begin, or where they end. `tie_halves` of the two are the latter.
  const uint32_t* find_limits(unsigned tie_halves);

 private:
  void sort_range(size_t begin, size_t size, bool by_value);

  const Key* arrived_;
  size_t size_;
  Buffer<Key> sorted_;
  Buffer<uint64_t> order_, spare_;  // with a rough key in the high half
  Buffer<uint32_t> places_, limits_;
};

}  // namespace exactile::rolling

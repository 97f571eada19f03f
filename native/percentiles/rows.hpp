// The rows of an array of any shape and layout. A row runs along the last axis; they count in C order.
#pragma once

#include <cstdlib>
#include <vector>

#include "percentiles/values.hpp"
#include "runtime/buffer.hpp"

namespace exactile {

class Rows {
 public:
  explicit Rows(const View& array) : array_(array), type_(array), last_(array.dimensions() - 1) {
    require(last_ >= 0, "the kernel needs an array with an axis");
  }

  const ItemType& type() const { return type_; }
  size_t length() const { return array_.extent(last_); }

  size_t count() const {
    size_t rows = 1;
    for (int axis = 0; axis < last_; ++axis) rows *= array_.extent(axis);
    return rows;
  }

  Values row(size_t index) const {
    const char* at = array_.bytes();
    for (int axis = last_ - 1; axis > 0; index /= array_.extent(axis--)) {
      at += ptrdiff_t(index % array_.extent(axis)) * array_.stride(axis);
    }
    return {type_, last_ ? at + ptrdiff_t(index) * array_.stride(0) : at, array_.stride(last_), length()};
  }

  // How many rows from `row` on lie a fixed step apart, and that step.
  size_t run(size_t row) const {
    return last_ ? array_.extent(last_ - 1) - (last_ > 1 ? row % array_.extent(last_ - 1) : row) : 1;
  }
  ptrdiff_t step() const { return last_ ? array_.stride(last_ - 1) : 0; }

  // Whether rows are nearer to each other than their own items are, so that several share each cache line.
  bool interleaved() const {
    return last_ && run(0) > 1 && std::abs(step()) < std::abs(array_.stride(last_));
  }

 private:
  View array_;
  ItemType type_;
  int last_;
};

// A copy of a few interleaved rows. Read one by one, each would fetch a cache line for every value.
class Panel {
 public:
  static constexpr size_t kMostRows = 32, kMostItems = 1 << 20;

  static bool suits(const Rows& rows) { return rows.interleaved() && rows.length() <= kMostItems / 4; }

  // A row, with its items side by side. Some of the next rows before `end` are copied with it.
  Values row(const Rows& rows, size_t index, size_t end);

 private:
  Buffer<char> items_;
  size_t first_ = 0, count_ = 0;
};

// Reads `count` rows into the first lanes of `rows.length()` vectors, in the form that the loops take.
template <class T>
void read_into_lanes(const Rows& rows, size_t first, size_t count, size_t lanes, T* vectors);

// A fixed list of comparisons that sorts any `size` items.
std::vector<Exchange> sorting_network(size_t size);

}  // namespace exactile

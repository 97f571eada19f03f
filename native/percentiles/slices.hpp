// The data of a call: slices of values, with their gaps and weights. The kernel never writes to them.
#pragma once

#include "percentiles/rows.hpp"

namespace exactile {

// Which values are absent: by NumPy's mask of bytes, by Arrow's bitmap of those present, or none.
class Gaps {
 public:
  Gaps() = default;
  explicit Gaps(const Values& mask) : bytes_(mask.data), stride_(mask.stride) {}
  Gaps(const void* bitmap, size_t first_bit)
      : bits_(static_cast<const uint8_t*>(bitmap)), first_bit_(first_bit) {}

  explicit operator bool() const { return bytes_ || bits_; }

  bool present(size_t row) const {
    if (bytes_) return !bytes_[ptrdiff_t(row) * stride_];
    return !bits_ || (bits_[(first_bit_ + row) / 8] >> (first_bit_ + row) % 8 & 1);
  }

  // Copies those of `count` items, for the rows from `begin`, that are present. Returns how many.
  template <class T>
  size_t keep_present(size_t begin, size_t count, const void* items, T* kept) const {
    const Gaps gaps = *this;  // a local, which the stores can't alias
    size_t held = 0, at = 0;
    const auto keep = [&](size_t present) {
      std::memmove(kept + held, static_cast<const char*>(items) + at++ * sizeof(T), sizeof(T));
      held += present;
    };
    while (gaps.bits_ && at < count && (gaps.first_bit_ + begin + at) % 8) keep(gaps.present(begin + at));
    while (gaps.bits_ && at + 8 <= count) {
      const size_t byte = gaps.bits_[(gaps.first_bit_ + begin + at) / 8];
      prefetch(items, ptrdiff_t(at * sizeof(T) + 2048));
#pragma GCC unroll 8
      for (size_t bit = 0; bit < 8; ++bit) keep(byte >> bit & 1);
    }
    while (at < count) keep(gaps.present(begin + at));
    return held;
  }

 private:
  const char* bytes_ = nullptr;
  ptrdiff_t stride_ = 0;
  const uint8_t* bits_ = nullptr;
  size_t first_bit_ = 0;
};

// Weights are summed in whole units. A count is its own number of units. A real weight, which stands for
// the decimal that was typed, has floor(weight * 2^exponent) + 1 unless it is 0.
struct Weights {
  Values values;
  std::optional<int> exponent;  // for real weights

  // The exponent that gives the largest weight 62 bits.
  static int exponent_for(double largest);

  // Each reads at most kBlock weights.
  void read_units(size_t begin, size_t count, uint64_t* units) const;
  void read_floats(size_t begin, size_t count, double* floats) const;
};

struct Slice {
  Values values;
  Gaps gaps = {};
  std::optional<Weights> weights = {};
};

// The rows of an array or, given offsets, the segments [offsets[i], offsets[i + 1]) of its one row.
class Slices {
 public:
  // All but `values` may be empty views. A mask and weights have the shape of the values.
  Slices(const View& values, const View& absent, const View& weights, std::optional<int> exponent,
         const View& offsets);

  size_t count() const { return count_; }
  size_t size_before(size_t index) const {
    return offsets_ ? size_t(offsets_[index] - offsets_[0]) : index * rows_.length();
  }
  size_t total_size() const { return size_before(count_); }
  size_t size(size_t index) const {
    return offsets_ ? size_t(offsets_[index + 1] - offsets_[index]) : rows_.length();
  }
  const ItemType& type() const { return rows_.type(); }
  bool weighted() const { return weights_.has_value(); }
  bool has_gaps() const { return absent_.has_value(); }

  // Null for segments.
  const Rows* rows() const { return offsets_ ? nullptr : &rows_; }

  Slice operator[](size_t index) const {
    Slice slice{part(rows_, index)};
    if (absent_) slice.gaps = Gaps(part(*absent_, index));
    if (weights_) slice.weights = Weights{part(*weights_, index), exponent_};
    return slice;
  }

 private:
  Values part(const Rows& rows, size_t index) const {
    return offsets_ ? rows.row(0).part(size_t(offsets_[index]), size(index)) : rows.row(index);
  }

  Rows rows_;
  std::optional<Rows> absent_, weights_;
  std::optional<int> exponent_;
  const int64_t* offsets_ = nullptr;
  size_t count_;
};

// How many values a slice has, and apart from those how many NaN or NaT.
struct Census {
  uint64_t count, nans;
};

// Writes the ordinals of the values that are present, NaNs among them. `ordinals` has room for all.
template <class T>
Census read_present(const Slice& slice, T* ordinals, size_t most_threads);

// A copy of `size` rows of a slice: a `run` of neighbours, chosen at random, from each of equal stretches.
class Sample {
 public:
  Sample(const Slice& source, size_t size, uint64_t seed, size_t run = 1);
  const Slice& slice() const { return slice_; }

 private:
  Buffer<char> values_, weights_, absent_;
  Slice slice_;
};

}  // namespace exactile

// The sieve: one pass that counts the values in each cell and keeps those of some cells.
#pragma once

#include <map>
#include <vector>

#include "exact/decimal.hpp"
#include "percentiles/values.hpp"
#include "runtime/buffer.hpp"

namespace exactile {

// Ascending cuts divide the ordinals into cells: cell i runs from cut i - 1 up to, but not including,
// cut i. Only `keep` changes the result; `bulk` marks a cell as too full to be worth a second look.
enum class Role : uint8_t { bulk, count, keep };

struct Cells {
  std::span<const int64_t> cuts;
  std::span<const Role> roles;
};

template <class T>
struct Sieved {
  std::vector<uint64_t> rows;  // in each cell, and last of all those that are NaN or NaT
  std::vector<u128> weights;   // likewise, where there are weights
  Buffer<T> kept;
  Buffer<uint64_t> kept_weights;
};

// `weights`, if given, are whole numbers, or floats that count as floor(weight * 2^exponent) + 1 unless
// they are 0. `expected` is a guess at how many values will be kept.
template <class T>
Sieved<T> sieve(const Values& values, const Values* weights, int exponent, Cells cells, size_t expected);

// The exact sum in each cell of float weights read as typed: (cell, power of ten) to a sum of digits.
using DecimalSums = std::map<std::pair<size_t, int>, u128>;
DecimalSums typed_sums(const Values& values, const Values& weights, std::span<const int64_t> cuts);

}  // namespace exactile

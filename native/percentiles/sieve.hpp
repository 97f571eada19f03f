// The sieve: one pass that counts the values in each cell and keeps those of some cells.
#pragma once

#include <vector>

#include "exact/decimal_sum.hpp"
#include "percentiles/slices.hpp"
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
  uint64_t weightless = 0, weightless_nans = 0;  // rows whose weight is 0
};

// `expected` is a guess at how many values will be kept. Absent values lie in no cell.
template <class T>
Sieved<T> sieve(const Slice& slice, Cells cells, size_t expected, size_t most_threads);

// The exact sum of the real weights, read as typed, in each cell and then among the NaNs. `with_squares` adds
// one more sum: that of the square of each weight but the NaNs'.
std::vector<DecimalSum> typed_sums(const Slice& slice, std::span<const int64_t> cuts, size_t most_threads,
                                   bool with_squares = false);

// Fills `counts` with how many of the ascending `sorted` are at or under each of `limits`.
void count_at_or_under(std::span<const int64_t> sorted, std::span<const int64_t> limits,
                       std::span<int64_t> counts);

}  // namespace exactile

// Statistics that start from values at ranks. Tables have a row for each slice, and hold ordinals. Results
// are ordinals of `ItemType::of_means`. Weights are counts, which add up to less than 2^60 in each slice.
#pragma once

#include "percentiles/rank_rule.hpp"
#include "percentiles/slices.hpp"
#include "percentiles/total.hpp"

namespace exactile::statistics {

using Table = std::span<const int64_t>;
using Results = std::span<int64_t>;

[[gnu::always_inline]] inline int64_t mean_of(const Total& total, uint64_t divisor, const ItemType& type) {
  if (const auto ordinal = total.over(divisor, type.of_means())) return *ordinal;
  throw std::overflow_error(
      "the result is too large for the type of the values; use a wider type or a coarser unit");
}

// Result i is the sum of row i of `ordinals`, each times its coefficient, over `divisor`.
void combine(const ItemType& type, Table ordinals, Table coefficients, uint64_t divisor, Results results);

// A slice's row is its least and its greatest kept value, how many values are cut below and
// above, how many are kept, and how many are NaN.
void trimmed_means(const Slices& slices, Table trims, Results results);

// A slice's row is the two values that its median lies halfway between, their two ranks, and how many
// values it has.
void median_distances(const Slices& slices, Table middles, Results results);

// Each value's rank in its slice, slice after slice, as the bits of a float64. Gaps get NaN. A slice's counts
// add up to less than 2^45.
void ranks_in_slices(const Slices& slices, RankRule rule, Results ranks);

// The group of each row: its code less `first`, or 0 where there are no codes.
struct RowGroups {
  std::optional<Values> codes;
  int64_t first;
  size_t count;
};

// Holds each value between its group's two limits. All three arrays are of one type, contiguous and native.
void hold_between(const View& values, const RowGroups& groups, const View& limits, const View& results);

// Each value's bin, from its group's row of `edges`: the least ordinal of the first bin, and then the
// greatest of each bin. A NaN, and a value outside them all, get -1.
void find_bins(const Values& values, const RowGroups& groups, Table edges, Results bins);

// Fills `rows` with the first row of each group, which must start as -1. It stops once `wanted` are found.
void find_first_rows(const RowGroups& groups, size_t wanted, Results rows);

}  // namespace exactile::statistics

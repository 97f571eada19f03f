// Statistics that start from values at ranks. Tables have a row for each slice, and hold ordinals.
// Weights are counts, which add up to less than 2^60 in each slice.
#pragma once

#include "percentiles/answers.hpp"
#include "percentiles/rank_rule.hpp"

namespace exactile::statistics {

using Table = std::span<const int64_t>;
using Results = std::span<int64_t>;

// The ordinal of a mean or a difference, if its type can hold it.
[[gnu::always_inline]] inline int64_t fitting(Rounded ordinal) {
  if (ordinal) return *ordinal;
  throw std::overflow_error(
      "the result is too large for the type of the values; use a wider type or a coarser unit");
}

// Several slices, or one.
struct Data {
  Data(const Slices& slices) : slices(&slices) {}
  Data(const Slice& slice) : slice(&slice) {}

  const Slices* slices = nullptr;
  const Slice* slice = nullptr;
};

// Each of these gives a slice one answer, of the type `ItemType::of_means`.
using Reduction = void(Data data, const Wanted& wanted, Answers& answers);

Reduction interquartile_ranges;  // of the two quartiles
Reduction median_distances;      // from the median, the one quantile
// Of the values between two quantiles by `averaged_inverted_cdf`: from the upper neighbour of the first to
// the lower neighbour of the second.
Reduction trimmed_means;

// Each value's rank in its slice, slice after slice, as the bits of a float64. Gaps get NaN. A slice's counts
// add up to less than 2^45.
void ranks_in_slices(const Slices& slices, RankRule rule, Results ranks);

// The same for one slice. Returns how many values it has.
size_t rank_slice(const Slice& slice, RankRule rule, Results ranks);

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

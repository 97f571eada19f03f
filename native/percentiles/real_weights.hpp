// Real weights stand for the decimals that were typed, but are summed in rounded units. That leaves each
// answer between two ranks, and exact sums settle the few where those hold different values.
#pragma once

#include "percentiles/definition.hpp"
#include "percentiles/slices.hpp"

namespace exactile {

// How finely weights were held: their floats' epsilon, and the power of two that is their smallest subnormal
// in units.
struct Precision {
  double epsilon;
  int tiniest_exponent;
};

// The first and the last rank, among `total` units in `rows` rows, at which the answer for a `share` of them
// may lie.
std::pair<u128, u128> possible_ranks(const Precision& precision, uint64_t rows, u128 total, double share);
std::pair<u128, u128> possible_ranks(const Weights& weights, uint64_t rows, u128 total, const Quantile& q);

// `lower` and `upper` hold, for each quantile, the ordinals at its possible ranks. They become those at
// which the running weight first reaches its share of the total, and first exceeds it.
void settle_near_ties(const Slice& slice, std::span<const Quantile> quantiles, int64_t* lower, int64_t* upper,
                      size_t most_threads);

}  // namespace exactile

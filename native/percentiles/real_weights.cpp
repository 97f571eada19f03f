#include "percentiles/real_weights.hpp"

#include <cfloat>
#include <cmath>

#include "percentiles/sieve.hpp"

namespace exactile {
namespace {

// The distinct ordinals of the slice that lie in any of the `bands`, and the bands' ends, ascending.
std::vector<int64_t> values_within(const Slice& slice, std::span<const Band<int64_t>> bands) {
  Buffer<int64_t> kept;
  for (const Band<int64_t>& band : bands) kept.append(&band.first, 1), kept.append(&band.last, 1);
  for (size_t begin = 0; begin < slice.values.size; begin += kBlock) {
    const size_t count = std::min(kBlock, slice.values.size - begin);
    int64_t ordinals[kBlock], within[kBlock + kSlack];
    slice.values.read_wide(begin, count, ordinals);
    for (size_t first = 0; first < bands.size(); first += kBandsAtOnce) {
      size_t unused[kBandsAtOnce] = {};
      const size_t held =
          active_loops<int64_t>().filter(ordinals, count, Encoding::signed_integer, &bands[first],
                                         std::min(kBandsAtOnce, bands.size() - first), unused, within);
      sort_ordinals(within, held);
      kept.append(within, size_t(std::unique(within, within + held) - within));
    }
  }
  sort_ordinals(kept.data(), kept.size());
  return {kept.data(), std::unique(kept.data(), kept.data() + kept.size())};
}

}  // namespace

std::pair<u128, u128> possible_ranks(const Precision& precision, uint64_t rows, u128 total, double share) {
  // Each weight is off by up to a unit, and by the half ulp that reading it as typed moves it. That holds
  // for a running sum and for the target alike. The floats here add a few more ulps of float64.
  const double per_row = 2 + std::ldexp(1.0, std::min(precision.tiniest_exponent, 64));
  const double whole = double(total), target = share * whole;
  const double error = 2 * (double(rows) * per_row + whole * precision.epsilon) + whole * 8 * DBL_EPSILON + 2;
  const auto rank = [&](double near) { return std::min(u128(std::clamp(near, 0.0, 2 * whole)), total - 1); };
  return {rank(target - error), rank(target + error)};
}

std::pair<u128, u128> possible_ranks(const Weights& weights, uint64_t rows, u128 total, const Quantile& q) {
  if (q.numerator == 0) return {0, 0};
  if (q.numerator == q.denominator) return {total - 1, total - 1};
  const bool wide = weights.values.type.wide();
  return possible_ranks({wide ? DBL_EPSILON : FLT_EPSILON, *weights.exponent - (wide ? 1074 : 149)}, rows,
                        total, q.share());
}

void settle_near_ties(const Slice& slice, std::span<const Quantile> quantiles, int64_t* lower, int64_t* upper,
                      size_t most_threads) {
  std::vector<Band<int64_t>> bands;
  for (size_t at = 0; at < quantiles.size(); ++at) {
    if (lower[at] != upper[at]) bands.push_back({lower[at], upper[at]});
  }
  if (bands.empty()) return;
  std::ranges::sort(bands, {}, [](const Band<int64_t>& band) { return std::pair(band.first, band.last); });

  // Cell i ends with candidate i, the next holds all greater values, and the last, the NaNs, is dropped.
  const std::vector<int64_t> candidates = values_within(slice, bands);
  std::vector<int64_t> cuts;
  for (const int64_t candidate : candidates) {
    if (candidate != INT64_MAX) cuts.push_back(candidate + 1);
  }
  std::vector<DecimalSum> sums = typed_sums(slice, cuts, most_threads);
  sums.pop_back();
  const std::vector<Natural> running = running_totals(sums);

  for (size_t at = 0; at < quantiles.size(); ++at) {
    if (lower[at] == upper[at]) continue;
    const Quantile& q = quantiles[at];
    const Natural target = running.back().times(q.numerator);
    const auto first_without = [&](auto holds) {
      const auto end = running.begin() + ptrdiff_t(candidates.size() - 1);
      return candidates[size_t(std::partition_point(running.begin(), end, holds) - running.begin())];
    };
    lower[at] = first_without([&](const Natural& sum) { return sum.times(q.denominator) < target; });
    upper[at] = first_without([&](const Natural& sum) { return !(target < sum.times(q.denominator)); });
  }
}

}  // namespace exactile

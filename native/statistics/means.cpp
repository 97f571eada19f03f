#include <vector>

#include "percentiles/total.hpp"
#include "statistics/statistics.hpp"
#include "statistics/walk.hpp"

namespace exactile::statistics {
namespace {

// A block's floats add up within 64 bits, in a bin for each sign and exponent.
template <class T>
void add_held_floats(const T* ordinals, size_t count, T low, T high, FloatFormat format, uint64_t* bins,
                     ExactSum& sum) {
  const int fraction_bits = format.fraction_bits;
  const uint64_t hidden_bit = uint64_t{1} << fraction_bits;
  uint64_t least = UINT64_MAX;
  for (size_t at = 0; at < count; ++at) {
    const int64_t held = std::min(std::max(ordinals[at], low), high);
    const uint64_t size = uint64_t(held < 0 ? -held : held), field = size >> fraction_bits;
    bins[2 * field + (held < 0)] += (size & (hidden_bit - 1)) | (field ? hidden_bit : 0);
    least = std::min(least, size - 1);  // zeros add nothing, so they need not widen the range of bins
  }
  const size_t last = size_t(std::max(magnitude(low), magnitude(high)) >> fraction_bits);
  for (size_t bin = 2 * (least >> fraction_bits); bin <= 2 * last + 1; ++bin) {
    const int exponent = format.least_exponent + int(std::max<size_t>(bin / 2, 1)) - 1;
    if (bins[bin]) sum.add_scaled(bin % 2, std::exchange(bins[bin], 0), exponent, 1);
  }
}

// The sum of the values, each held between the finite `low` and `high`.
template <class T>
Total held_sum(const Slice& slice, T low, T high, size_t threads) {
  const ItemType& type = slice.values.type;
  Total total(type);
  if (slice.weights || slice.values.size < kBlock) {
    for_values(slice, [&](size_t, int64_t ordinal, uint64_t count) {
      total.add(std::clamp<int64_t>(ordinal, low, high), int64_t(count));
    });
    return total;
  }
  struct Share {
    Total total;
    std::vector<uint64_t> bins;
  };
  std::vector<Share> shares;
  while (shares.size() < threads) shares.push_back({Total(type), std::vector<uint64_t>(2 * 2048)});
  for_blocks<T>(slice, threads, [&](size_t worker, const T* ordinals, size_t count) {
    Share& share = shares[worker];
    if (type.kind == 'f') {
      return add_held_floats(ordinals, count, low, high, FloatFormat::of_size(type.size), share.bins.data(),
                             share.total.floats());
    }
    for (size_t at = 0; at < count; ++at) share.total.add(std::clamp(ordinals[at], low, high));
  });
  for (const Share& share : shares) total.add(share.total);
  return total;
}

}  // namespace

void combine(const ItemType& type, Table ordinals, Table coefficients, uint64_t divisor, Results results) {
  if (results.empty()) return;
  const size_t width = ordinals.size() / results.size();
  require(coefficients.size() == ordinals.size() && divisor > 0, "each value needs a coefficient");
  for_chunks(results.size(), kBlock, threads_for(results.size(), kBlock),
             [&](size_t, size_t begin, size_t end) {
               for (size_t row = begin; row < end; ++row) {
                 Total total(type);
                 for (size_t at = row * width; at < (row + 1) * width; ++at)
                   total.add(ordinals[at], coefficients[at]);
                 results[row] = mean_of(total, divisor, type);
               }
             });
}

// Holding every value between the ends turns each one that is cut into a copy of an end, so ties with
// an end need no counting. A NaN, as the lowest ordinal, turns into one more copy of the low end.
void trimmed_means(const Slices& slices, Table trims, Results results) {
  require(trims.size() == 6 * slices.count() && results.size() == slices.count(), "each slice needs a row");
  const ItemType& type = slices.type();
  for_slices<int>(slices, [&](int, size_t index, size_t threads) {
    const int64_t* const row = &trims[6 * index];
    const int64_t low = row[0], high = std::max(row[0], row[1]), kept = row[4], nans = row[5];
    const int64_t infinity = FloatFormat::of_size(type.size).infinity;
    if (kept <= 0) return void(results[index] = 0);
    if (type.kind == 'f' && (low <= -infinity || high >= infinity))
      return void(results[index] = mean_of(Total(type).add(low).add(high), 2, type));
    const Slice slice = slices[index];
    const bool holds_nans = !slice.weights && slice.values.size >= kBlock;
    Total total =
        with_ordinal_type(type, [&]<class T>(T) { return held_sum(slice, T(low), T(high), threads); });
    results[index] =
        mean_of(total.add(low, -row[2] - holds_nans * nans).add(high, -row[3]), uint64_t(kept), type);
  });
}

}  // namespace exactile::statistics

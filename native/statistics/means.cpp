// Sums of values at ranks: the interquartile range and the trimmed mean.
#include "statistics/reduce.hpp"

namespace exactile::statistics {
namespace {

// Up to this many values are quicker to sort than to select among.
constexpr size_t kFewValues = 64;
constexpr size_t kBinsFrom = 256;  // values, from which they are summed in bins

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
  if (slice.weights || slice.values.size < kBinsFrom) {
    for_values(slice, [&](size_t, int64_t ordinal, uint64_t count) {
      total.add(std::clamp<int64_t>(ordinal, low, high), int64_t(count));
    });
    return total;
  }
  std::mutex merging;
  Chunks chunks(slice.values.size, 32 * kBlock);
  run_workers(std::min(threads, threads_for(slice.values.size, kItemsPerThread)), [&](size_t) {
    Total own(type);
    uint64_t bins[2 * 2048] = {};
    T ordinals[kBlock + kSlack];
    for (size_t begin, end; chunks.take(begin, end);) {
      for (; begin < end; begin += kBlock) {
        size_t count = std::min(kBlock, end - begin);
        slice.values.read(begin, count, ordinals);
        if (slice.gaps) count = slice.gaps.keep_present(begin, count, ordinals, ordinals);
        if (type.kind == 'f')
          add_held_floats(ordinals, count, low, high, FloatFormat::of_size(type.size), bins, own.floats());
        for (size_t at = 0; type.kind != 'f' && at < count; ++at)
          own.add(std::clamp(ordinals[at], low, high));
      }
    }
    const std::lock_guard lock(merging);
    total.add(own);
  });
  return total;
}

struct InterquartileRange {
  const ItemType type;

  static bool copies(const Slice& slice) { return !slice.weights && slice.values.size <= kFewValues; }

  template <class At>
  int64_t of_sorted(const Places& places, At at) const {
    const auto& [count, first, last] = places;
    return of_ends(places, {at(first.rank), at(first.upper_rank()), at(last.rank), at(last.upper_rank())});
  }

  int64_t of_unsorted(const Places& places, const Slice&, const Found& found, size_t, auto&) const {
    return of_ends(places, {found.lower[0], found.upper[0], found.lower[1], found.upper[1]});
  }

  int64_t of_ends(const Places& places, const std::array<int64_t, 4>& ends) const {
    return fitting(range_between(type, ends, places.first.way(), places.last.way(), type.of_means()));
  }
};

struct TrimmedMean {
  const ItemType type;

  static bool copies(const Slice& slice) { return InterquartileRange::copies(slice); }

  template <class At>
  [[gnu::always_inline]] Rounded of_sorted(const Places& places, At at) const {
    const uint64_t first = places.first.upper_rank(), last = places.last.rank;
    if (first > last) return std::nullopt;
    Total total(type);
    for (uint64_t rank = first; rank <= last; ++rank) total.add(at(rank));
    return fitting(total.over(last + 1 - first, type.of_means()));
  }

  // Holding every value between the ends turns each one that is cut into a copy of an end, so ties with
  // an end need no counting. A NaN, as the lowest ordinal, turns into one more copy of the low end.
  template <class T>
  Rounded of_unsorted(const Places& places, const Slice& slice, const Found& found, size_t threads,
                      Ordered<T>&) const {
    const int64_t first = int64_t(places.first.upper_rank()), last = int64_t(places.last.rank);
    if (first > last) return std::nullopt;
    const int64_t low = found.upper[0], high = std::max(low, found.lower[1]);
    const int64_t infinity = FloatFormat::of_size(type.size).infinity;
    if (type.kind == 'f' && (low <= -infinity || high >= infinity))
      return Total(type).add(low).add(high).over(2, type);
    const bool holds_nans = !slice.weights && slice.values.size >= kBinsFrom;
    Total total = held_sum(slice, T(low), T(high), threads);
    total.add(low, -first - (holds_nans ? found.nans : 0)).add(high, last + 1 - found.count);
    return fitting(total.over(uint64_t(last + 1 - first), type.of_means()));
  }
};

}  // namespace

void interquartile_ranges(Data data, const Wanted& wanted, Answers& answers) {
  reduce<InterquartileRange>(data, wanted, answers);
}

void trimmed_means(Data data, const Wanted& wanted, Answers& answers) {
  reduce<TrimmedMean>(data, wanted, answers);
}

}  // namespace exactile::statistics

// The median distance from the median, in slices.
#include <cmath>

#include "percentiles/nearest_half.hpp"
#include "statistics/reduce.hpp"

namespace exactile::statistics {
namespace {

// From this size, sorting only the values near the stretch's two ends beats sorting them all.
constexpr size_t kBandsFrom = 4096;
// Up to this many are quicker to try all at once than one after another.
constexpr int64_t kFewStarts = 12;

struct Median {
  const ItemType& type;
  int64_t lower, upper;

  bool is_finite() const {
    const int64_t infinity = FloatFormat::of_size(type.size).infinity;
    return type.kind != 'f' || (lower > -infinity && upper < infinity);
  }

  [[gnu::always_inline]] bool right_is_as_far(int64_t left, int64_t right) const {
    if (type.kind != 'f') return i128(left) + right >= i128(lower) + upper;
    if (type.size >= 4) {
      // The margin covers any rounding mode, and subnormals that count as zero.
      const double ends = value(left) + value(right), middles = value(lower) + value(upper);
      if (std::abs(ends - middles) > (std::abs(ends) + std::abs(middles)) * 0x1p-50 + 0x1p-120)
        return ends > middles;
    }
    return !Total(type).add(left).add(right).add(lower, -1).add(upper, -1).negative();
  }

  [[gnu::always_inline]] double value(int64_t ordinal) const {
    return type.wide() ? double_of_ordinal(ordinal) : float_of_ordinal(ordinal);
  }

  [[gnu::always_inline]] int64_t mean_distance(int64_t first, int64_t second) const {
    const int64_t first_side = 2 * (first >= upper) - 1, second_side = 2 * (second >= upper) - 1;
    Total total(type);
    if (first == second && lower == upper)
      return fitting(total.add(first, first_side).add(lower, -first_side).over(1, type.of_means()));
    total.add(first, 2 * first_side).add(second, 2 * second_side);
    total.add(lower, -first_side - second_side).add(upper, -first_side - second_side);
    return fitting(total.over(4, type.of_means()));
  }
};

// The first start in [begin, end) from which a stretch reaches as far to the right as to the left.
template <class At>
[[gnu::always_inline]] inline int64_t balanced_start(const Median& median, At at, int64_t rank, int64_t begin,
                                                     int64_t end) {
  if (end - begin <= kFewStarts) {
    int64_t leaning_left = 0;
    for (int64_t start = begin; start < end; ++start)
      leaning_left += !median.right_is_as_far(at(start), at(start + rank));
    return begin + leaning_left;
  }
  // The steps don't depend on the comparisons, which can't be foreseen.
  for (int64_t size = end - begin; size > 0; size /= 2) {
    const int64_t start = begin + (size - 1) / 2;
    begin += (size + 1) / 2 & -int64_t(!median.right_is_as_far(at(start), at(start + rank)));
  }
  return begin;
}

// Nothing if that needs a stretch that starts outside [begin, end).
template <class At>
[[gnu::always_inline]] inline Rounded median_distance(const Median& median, const Places& places, At at,
                                                      int64_t begin, int64_t end) {
  const int64_t rank = int64_t(places.first.rank), starts = int64_t(places.count) - rank;
  if (begin >= end) return std::nullopt;
  const int64_t balanced = balanced_start(median, at, rank, begin, end);
  if ((begin > 0 && balanced < begin + 2) || (end < starts && balanced + 2 > end)) return std::nullopt;
  const auto right_is_as_far = [&](int64_t left, int64_t right) __attribute__((always_inline)) {
    return median.right_is_as_far(at(left), at(right));
  };
  const auto [first, second] =
      middle_distances(balanced, starts, rank, places.first.numerator != 0, right_is_as_far);
  return median.mean_distance(at(first), at(second));
}

// A sample says where the stretch's ends lie, and one pass keeps the values in a band round each.
template <class T>
Rounded by_bands(const Median& median, const Places& places, const Slice& slice, size_t threads,
                 Ordered<T>& sample) {
  const Census drawn = sample.read(
      Sample(slice, size_t(std::pow(double(slice.values.size), 2.0 / 3)), slice.values.size).slice(), 1);
  const auto size = int64_t(drawn.count), half = size / 2, margin = int64_t(2 * std::sqrt(double(size)));
  if (half <= 2 * margin) return std::nullopt;
  const int64_t start =
      balanced_start(median, [&](int64_t at) { return sample.at(at); }, half, 0, size - half);
  // The five cells lie under the bands, in the left one, between them, in the right one and over them.
  // Where a band reaches the end of the sample, it takes in the cell beyond.
  const bool from_least = start < margin || sample.at(start - margin) == kLowest<T>,
             to_most = start + half + margin >= size;
  const int64_t left_last = sample.at(start + margin), right_first = sample.at(start + half - margin);
  if (left_last >= right_first || left_last + 1 == right_first) return std::nullopt;
  std::vector<int64_t> cuts = {left_last + 1, right_first};
  std::vector<Role> roles = {Role::keep, Role::bulk, Role::keep};
  if (!from_least)
    cuts.insert(cuts.begin(), sample.at(start - margin)), roles.insert(roles.begin(), Role::bulk);
  if (!to_most && sample.at(start + half + margin) < kHighest<T>)
    cuts.push_back(sample.at(start + half + margin) + 1), roles.push_back(Role::bulk);

  Sieved<T> sieved = sieve<T>(slice, {cuts, roles}, slice.values.size / size_t(size) * 4 * margin, threads);
  const uint64_t* const rows = &sieved.rows[!from_least];
  if (std::ranges::max(sieved.rows) > slice.values.size || rows[0] + rows[2] != sieved.kept.size())
    return std::nullopt;  // another thread wrote to the values
  sieved.kept.room(kSlack);
  sort_on_threads(sieved.kept.data(), sieved.kept.size(), threads);

  const T *const left = sieved.kept.data(), *const right = left + rows[0];
  const auto left_rank = int64_t(from_least ? 0 : sieved.rows[0]), left_end = left_rank + int64_t(rows[0]);
  const auto right_rank = left_end + int64_t(rows[1]), right_end = right_rank + int64_t(rows[2]);
  const auto at = [&](int64_t rank) -> int64_t {
    return rank < left_end ? left[rank - left_rank] : right[rank - right_rank];
  };
  const int64_t rank = int64_t(places.first.rank);
  return median_distance(median, places, at, std::max(left_rank, right_rank - rank),
                         std::min(left_end, right_end - rank));
}

// Every definition puts the median on a value or halfway between two.
struct MedianDistance {
  const ItemType type;

  static bool copies(const Slice& slice) { return slice.weights || slice.values.size < kBandsFrom; }

  template <class At>
  [[gnu::always_inline]] int64_t of_sorted(const Places& places, At at) const {
    const Median median{type, at(places.first.rank), at(places.first.upper_rank())};
    if (!median.is_finite()) return type.lowest();
    return *median_distance(median, places, at, 0, int64_t(places.count - places.first.rank));
  }

  template <class T>
  int64_t of_unsorted(const Places& places, const Slice& slice, const Found& found, size_t threads,
                      Ordered<T>& ordered) const {
    const Median median{type, found.lower[0], found.upper[0]};
    if (!median.is_finite()) return type.lowest();
    if (const Rounded distance = by_bands(median, places, slice, threads, ordered)) return *distance;
    require(ordered.read(slice, threads).count == places.count, "the values changed during the call");
    return of_sorted(places, [&](size_t rank) { return ordered.at(rank); });
  }
};

}  // namespace

void median_distances(Data data, const Wanted& wanted, Answers& answers) {
  reduce<MedianDistance>(data, wanted, answers);
}

}  // namespace exactile::statistics

// The values nearest to the median form one stretch of the sorted values. So the k-th smallest distance
// comes from a binary search for that stretch, which compares exact sums and never rounds a distance.
#include <array>
#include <cmath>

#include "percentiles/sieve.hpp"
#include "percentiles/total.hpp"
#include "statistics/ordered.hpp"
#include "statistics/statistics.hpp"

namespace exactile::statistics {
namespace {

// From this size, sorting only the values near the stretch's two ends beats sorting them all.
constexpr size_t kBandsFrom = 4096;

struct Median {
  const ItemType& type;
  int64_t lower, upper;

  bool right_is_as_far(int64_t left, int64_t right) const {
    return !Total(type).add(left).add(right).add(lower, -1).add(upper, -1).negative();
  }

  // Adds twice the distance.
  void add_distance(int64_t value, Total& total) const {
    const int64_t side = value >= upper ? 1 : -1;
    total.add(value, 2 * side).add(lower, -side).add(upper, -side);
  }
};

// The first start in [begin, end) from which a stretch reaches as far to the right as to the left.
template <class At>
int64_t balanced_start(const Median& median, At at, int64_t rank, int64_t begin, int64_t end) {
  while (begin < end) {
    const int64_t start = begin + (end - begin) / 2;
    median.right_is_as_far(at(start), at(start + rank)) ? end = start : begin = start + 1;
  }
  return begin;
}

// The value whose distance has this rank. Nothing if that needs a stretch that starts outside [begin, end).
template <class At>
std::optional<int64_t> at_distance(const Median& median, At at, int64_t count, int64_t rank, int64_t begin,
                                   int64_t end) {
  if (begin >= end) return std::nullopt;
  const int64_t start = balanced_start(median, at, rank, begin, end);
  if ((start == begin && begin > 0) || (start == end && end < count - rank)) return std::nullopt;
  if (start == 0) return at(rank);
  if (start == count - rank) return at(start - 1);
  return median.right_is_as_far(at(start - 1), at(start + rank)) ? at(start - 1) : at(start + rank);
}

using Ranks = std::array<int64_t, 2>;
using Pair = std::optional<std::array<int64_t, 2>>;

template <class T>
Pair by_sorting(const Median& median, const Slice& slice, Ranks ranks, size_t threads, Ordered<T>& ordered) {
  ordered.read(slice, threads);
  const auto count = int64_t(ordered.count());
  const auto find = [&](int64_t rank) {
    return at_distance(median, [&](int64_t at) { return ordered.at(at); }, count, rank, 0, count - rank);
  };
  const auto first = find(ranks[0]), second = ranks[1] == ranks[0] ? first : find(ranks[1]);
  return first && second ? Pair({*first, *second}) : std::nullopt;
}

// A sample says where the stretch's ends lie, and one pass keeps the values in a band round each.
template <class T>
Pair by_bands(const Median& median, const Slice& slice, Ranks ranks, int64_t count, size_t threads,
              Ordered<T>& sample) {
  sample.read(Sample(slice, size_t(std::pow(double(slice.values.size), 2.0 / 3)), slice.values.size).slice(),
              1);
  const auto size = int64_t(sample.count()), half = size / 2, margin = int64_t(2 * std::sqrt(double(size)));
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
  if (!to_most && sample.at(start + half + margin) < std::numeric_limits<T>::max())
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
  const auto find = [&](int64_t rank) {
    return at_distance(median, at, count, rank, std::max(left_rank, right_rank - rank),
                       std::min(left_end, right_end - rank));
  };
  const auto first = find(ranks[0]), second = find(ranks[1]);
  return first && second ? Pair({*first, *second}) : std::nullopt;
}

}  // namespace

void median_distances(const Slices& slices, Table middles, Results results) {
  require(middles.size() == 5 * slices.count() && results.size() == slices.count(), "each slice needs a row");
  const ItemType& type = slices.type();
  with_ordinal_type(type, [&]<class T>(T) {
    for_slices<Ordered<T>>(slices, [&](Ordered<T>& ordered, size_t index, size_t threads) {
      const int64_t* const row = &middles[5 * index];
      const Median median{type, row[0], row[1]};
      const Ranks ranks = {row[2], row[3]};
      const int64_t count = row[4], infinity = FloatFormat::of_size(type.size).infinity;
      results[index] = 0;
      if (count == 0) return;
      if (type.kind == 'f' && (median.lower <= -infinity || median.upper >= infinity))
        return void(results[index] = type.lowest());
      const Slice slice = slices[index];
      Pair found;
      if (!slice.weights && slice.values.size >= kBandsFrom)
        found = by_bands(median, slice, ranks, count, threads, ordered);
      if (!found) found = by_sorting(median, slice, ranks, threads, ordered);
      require(found.has_value(), "the values changed during the call");
      Total total(type);
      for (const int64_t value : *found) median.add_distance(value, total);
      results[index] = mean_of(total, 4, type);
    });
  });
}

}  // namespace exactile::statistics

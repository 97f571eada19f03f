#include "percentiles/selection.hpp"

#include <vector>

#include "percentiles/values.hpp"
#include "runtime/threads.hpp"

namespace exactile {
namespace {

// Selection reads its ordinals about once for each halving of the ranks.
constexpr size_t kWorkPerThread = 1 << 20;

// Moves the values at or under `last` to the front, without a branch. Returns their number and weight.
std::pair<size_t, u128> partition_by_weight(Weighed* values, size_t size, int64_t last) {
  size_t low = 0;
  u128 weight = 0;
  for (size_t at = 0; at < size; ++at) {
    const Weighed value = values[at];
    const uint64_t goes_left = value.ordinal <= last;
    values[at] = values[low];
    values[low] = value;
    low += goes_left;
    weight += value.units & -goes_left;
  }
  return {low, weight};
}

// `below` is the weight of all that precedes `values`. Each turn spends one of `budget`, as in Loops::select.
void select_within(Weighed* values, size_t size, u128 below, const u128* rank, const u128* ranks_end,
                   int64_t* found, int budget) {
  while (rank != ranks_end) {
    if (size <= 6 || budget-- == 0) {
      std::sort(values, values + size,
                [](const Weighed& a, const Weighed& b) { return a.ordinal < b.ordinal; });
      for (size_t at = 0; rank != ranks_end; ++rank) {
        while (at + 1 < size && below + values[at].units <= *rank) below += values[at++].units;
        *found++ = values[at].ordinal;
      }
      return;
    }
    const int64_t a = values[size / 4].ordinal, b = values[size / 2].ordinal,
                  c = values[size - 1 - size / 4].ordinal;
    const int64_t pivot = std::clamp(c, std::min(a, b), std::max(a, b));
    auto [low, weight] = partition_by_weight(values, size, pivot);
    if (low == size) {  // the pivot is the greatest, so its ties are split off instead
      std::tie(low, weight) =
          pivot == INT64_MIN ? std::pair<size_t, u128>() : partition_by_weight(values, size, pivot - 1);
      for (; ranks_end != rank && ranks_end[-1] >= below + weight; --ranks_end)
        found[ranks_end - rank - 1] = pivot;
      size = low;
      continue;
    }
    const u128* const upper = std::lower_bound(rank, ranks_end, below + weight);
    select_within(values, low, below, rank, upper, found, budget);
    found += upper - rank;
    rank = upper;
    below += weight;
    values += low;
    size -= low;
  }
}

}  // namespace

void sort_ordinals(int32_t* ordinals, size_t size) { std::sort(ordinals, ordinals + size); }
void sort_ordinals(int64_t* ordinals, size_t size) { std::sort(ordinals, ordinals + size); }

template <class T>
void select_on_threads(T* ordinals, size_t size, std::span<const size_t> ranks, size_t most_threads) {
  const Loops<T>& loops = active_loops<T>();
  const size_t workers = std::min(
      {most_threads, ranks.size() / 2, size * size_t(std::bit_width(ranks.size())) / kWorkPerThread});
  if (workers <= 1) return loops.select(ordinals, size, ranks.data(), ranks.size());

  // Halve the parts, a level at a time, until each worker has a few; then finish each part alone.
  std::vector<size_t> bounds = {0, size};
  for (size_t parts = 1; parts < 4 * workers; parts *= 2) {
    std::vector<size_t> halved(2 * parts + 1, size);
    for_chunks(parts, 1, std::min(parts, workers), [&](size_t, size_t part, size_t) {
      const size_t begin = halved[2 * part] = halved[2 * part + 1] = bounds[part],
                   length = bounds[part + 1] - begin;
      const auto rank = std::lower_bound(ranks.begin(), ranks.end(), begin);
      if (length < kBlock || rank == ranks.end() || *rank >= begin + length) return;
      T sample[255];
      for (size_t at = 0; at < 255; ++at) sample[at] = ordinals[begin + scramble(at) % length];
      const size_t middle = 127;
      loops.select(sample, 255, &middle, 1);
      halved[2 * part + 1] += loops.partition(ordinals + begin, length, sample[middle]);
    });
    bounds = std::move(halved);
  }
  for_chunks(bounds.size() - 1, 1, workers, [&](size_t, size_t part, size_t) {
    std::vector<size_t> within(std::lower_bound(ranks.begin(), ranks.end(), bounds[part]),
                               std::lower_bound(ranks.begin(), ranks.end(), bounds[part + 1]));
    for (size_t& rank : within) rank -= bounds[part];
    loops.select(ordinals + bounds[part], bounds[part + 1] - bounds[part], within.data(), within.size());
  });
}

template void select_on_threads(int32_t*, size_t, std::span<const size_t>, size_t);
template void select_on_threads(int64_t*, size_t, std::span<const size_t>, size_t);

template <class T>
void sort_on_threads(T* ordinals, size_t size, size_t most_threads) {
  const size_t workers = std::min(most_threads, threads_for(size, kWorkPerThread / 32));
  if (workers == 1) return active_loops<T>().sort(ordinals, size);
  const size_t part = size / (4 * workers) + 1;
  std::vector<size_t> starts;
  for (size_t start = part; start < size; start += part) starts.push_back(start);
  select_on_threads(ordinals, size, starts, workers);
  for_chunks(size, part, workers, [&](size_t, size_t begin, size_t end) {
    active_loops<T>().sort(ordinals + begin, end - begin);
  });
}

template void sort_on_threads(int32_t*, size_t, size_t);
template void sort_on_threads(int64_t*, size_t, size_t);

void select_by_weight(std::span<Weighed> values, std::span<const u128> ranks, int64_t* found) {
  select_within(values.data(), values.size(), 0, ranks.data(), ranks.data() + ranks.size(), found,
                3 * int(std::bit_width(values.size())));
}

}  // namespace exactile

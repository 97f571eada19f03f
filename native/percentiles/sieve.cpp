#include "percentiles/sieve.hpp"

#include <mutex>

#include "exact/wide.hpp"
#include "percentiles/vector_sieve.hpp"
#include "runtime/search.hpp"
#include "runtime/threads.hpp"

namespace exactile {
namespace {

constexpr size_t kChunk = 64 * kBlock;
constexpr size_t kMostVectorCuts = 128;  // past this, a binary search for each value is quicker

// Some values, and the cell of each. NaN and NaT get the number after the last cell.
struct CellBlock {
  int64_t ordinals[kBlock];
  size_t cells[kBlock];

  // Returns how many of the `count` values are present.
  size_t read(const Slice& slice, size_t begin, size_t count, std::span<const int64_t> cuts) {
    slice.values.read_wide(begin, count, ordinals);
    if (slice.gaps) count = slice.gaps.keep_present(begin, count, ordinals, ordinals);
    std::fill_n(cells, count, 0);
    search_in_step(cuts.size(), count, cells,
                   [=, this](size_t at, size_t cut) { return cuts[cut] <= ordinals[at]; });
    const ItemType type = slice.values.type;
    for (size_t at = 0; type.can_be_missing() && at < count; ++at)
      cells[at] = ordinals[at] == type.lowest() ? cuts.size() + 1 : cells[at];
    return count;
  }
};

// One value at a time: for weights, and for many cuts.
template <class T>
void sieve_by_search(const Slice& slice, Cells cells, Chunks& chunks, Sieved<T>& result) {
  std::vector<uint8_t> keeps(cells.roles.size() + 1);
  for (size_t cell = 0; cell < cells.roles.size(); ++cell) keeps[cell] = cells.roles[cell] == Role::keep;
  CellBlock block;
  uint64_t units[kBlock] = {};
  uint64_t* const rows = result.rows.data();
  u128* const sums = result.weights.data();
  for (size_t begin, end; chunks.take(begin, end);) {
    for (; begin < end; begin += kBlock) {
      const size_t size = std::min(kBlock, end - begin), count = block.read(slice, begin, size, cells.cuts);
      T* const kept = result.kept.room(count);
      size_t held = 0;
      for (size_t at = 0; at < count; ++at) {
        ++rows[block.cells[at]];
        kept[held] = T(block.ordinals[at]);
        held += keeps[block.cells[at]];
      }
      result.kept.grow(held);
      if (!slice.weights) continue;

      slice.weights->read_units(begin, size, units);
      if (slice.gaps) slice.gaps.keep_present(begin, size, units, units);
      uint64_t* kept_units = result.kept_weights.room(count);
      for (size_t at = 0; at < count; ++at) {
        sums[block.cells[at]] += units[at];
        *kept_units = units[at];
        kept_units += keeps[block.cells[at]];
      }
      result.kept_weights.grow(held);
      size_t weightless = 0, weightless_nans = 0;
      for (size_t at = 0; at < count; ++at) {
        weightless += units[at] == 0;
        weightless_nans += (units[at] == 0) & (block.cells[at] == cells.roles.size());
      }
      result.weightless += weightless - weightless_nans;
      result.weightless_nans += weightless_nans;
    }
  }
}

}  // namespace

template <class T>
Sieved<T> sieve(const Slice& slice, Cells cells, size_t expected, size_t most_threads) {
  const Values& values = slice.values;
  const bool weights = slice.weights.has_value();
  require(cells.roles.size() == cells.cuts.size() + 1, "each cell needs a role");
  int64_t previous = kLowest<T>;
  for (const int64_t cut : cells.cuts) {
    require(previous < cut && cut <= kHighest<T>, "cuts must ascend among the type's ordinals");
    previous = cut;
  }

  const bool by_search = weights || cells.cuts.size() > kMostVectorCuts;
  const size_t workers = std::min(
      most_threads,
      threads_for(values.size, std::max((by_search ? 1 : 2) * kItemsPerThread, 4 * cells.cuts.size())));
  std::vector<Sieved<T>> parts(workers);
  Chunks chunks(values.size, kChunk);
  expected = std::min(expected + expected / 8, values.size);
  parts[0].kept.room(expected + 8 * kBlock);  // the others' values will join these
  run_workers(workers, [&](size_t worker) {
    Sieved<T> part = std::move(parts[worker]);  // a local, so that workers share no cache line
    part.rows.resize(cells.roles.size() + 1);
    if (weights) part.weights.resize(part.rows.size());
    part.kept.room(expected / workers + 8 * kBlock);
    if (by_search) {
      sieve_by_search(slice, cells, chunks, part);
    } else {
      VectorSieve<T>(slice, cells).run(chunks, part);
    }
    parts[worker] = std::move(part);
  });

  Sieved<T> whole = std::move(parts[0]);
  for (size_t worker = 1; worker < workers; ++worker) {
    const Sieved<T> part = std::move(parts[worker]);
    for (size_t cell = 0; cell < part.rows.size(); ++cell) whole.rows[cell] += part.rows[cell];
    for (size_t cell = 0; cell < part.weights.size(); ++cell) whole.weights[cell] += part.weights[cell];
    whole.weightless += part.weightless;
    whole.weightless_nans += part.weightless_nans;
    whole.kept.append(part.kept.data(), part.kept.size());
    whole.kept_weights.append(part.kept_weights.data(), part.kept_weights.size());
  }
  return whole;
}

template Sieved<int32_t> sieve(const Slice&, Cells, size_t, size_t);
template Sieved<int64_t> sieve(const Slice&, Cells, size_t, size_t);

std::vector<DecimalSum> typed_sums(const Slice& slice, std::span<const int64_t> cuts, size_t most_threads,
                                   bool with_squares) {
  std::vector<DecimalSum> whole;
  std::mutex merging;
  Chunks chunks(slice.values.size, kChunk);
  run_workers(std::min(most_threads, threads_for(slice.values.size, kChunk)), [&](size_t) {
    std::vector<DecimalSum> sums(cuts.size() + 2 + with_squares);
    CellBlock block;
    double floats[kBlock], last = 0;
    Decimal typed{0, 0};  // of `last`: ties come mostly from weights that are all alike
    const bool wide = slice.weights->values.type.wide();
    for (size_t begin, end; chunks.take(begin, end);) {
      for (; begin < end; begin += kBlock) {
        const size_t size = std::min(kBlock, end - begin), count = block.read(slice, begin, size, cuts);
        slice.weights->read_floats(begin, size, floats);
        if (slice.gaps) slice.gaps.keep_present(begin, size, floats, floats);
        for (size_t at = 0; at < count; ++at) {
          if (!(floats[at] > 0 && floats[at] < kInfinity)) continue;
          if (floats[at] != last)
            typed = wide ? shortest_decimal(floats[at]) : shortest_decimal(float(floats[at]));
          last = floats[at];
          sums[block.cells[at]].add(u128(typed.digits), typed.exponent);
          if (!with_squares || block.cells[at] > cuts.size()) continue;
          // In two parts, so that each sum has room for 2^40 weights.
          const auto high = u128(typed.digits / 1'000'000'000), low = u128(typed.digits % 1'000'000'000);
          sums.back().add(high * u128(typed.digits), 2 * typed.exponent + 9);
          sums.back().add(low * u128(typed.digits), 2 * typed.exponent);
        }
      }
    }
    const std::lock_guard lock(merging);
    if (whole.empty()) return whole.swap(sums);
    for (size_t cell = 0; cell < sums.size(); ++cell) {
      sums[cell].for_terms([&](u128 digits, int exponent) { whole[cell].add(digits, exponent); });
    }
  });
  return whole;
}

void count_at_or_under(std::span<const int64_t> sorted, std::span<const int64_t> limits,
                       std::span<int64_t> counts) {
  require(counts.size() == limits.size(), "each limit needs a count");
  if (sorted.empty()) return void(std::ranges::fill(counts, 0));
  // Every kStep-th ordinal forms an index that stays in the cache, which leaves a few lines to fetch.
  constexpr size_t kStep = 16;
  std::vector<int64_t> index(sorted.size() / kStep);
  for (size_t at = 0; at < index.size(); ++at) index[at] = sorted[(at + 1) * kStep - 1];
  const size_t workers = threads_for(limits.size(), kItemsPerThread / 16);
  for_chunks(limits.size(), kBlock / 4, workers, [&](size_t, size_t begin, size_t end) {
    const int64_t* const wanted = &limits[begin];
    size_t found[kBlock / 4] = {};
    search_in_step(index.size(), end - begin, found,
                   [=, steps = index.data()](size_t at, size_t step) { return steps[step] <= wanted[at]; });
    for (size_t at = 0; at < end - begin; ++at) {
      found[at] *= kStep;
      for (size_t item = 0; item < kStep; item += 7)
        prefetch(sorted.data(), ptrdiff_t(8 * (found[at] + item)));
    }
    search_in_step(kStep - 1, end - begin, found, [=](size_t at, size_t place) {
      return sorted[std::min(place, sorted.size() - 1)] <= wanted[at];
    });
    for (size_t at = 0; at < end - begin; ++at)
      counts[begin + at] = int64_t(std::min(found[at], sorted.size()));
  });
}

}  // namespace exactile

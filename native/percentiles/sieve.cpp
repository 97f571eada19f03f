#include "percentiles/sieve.hpp"

#include <cmath>
#include <mutex>
#include <unordered_map>

#include "percentiles/vector_sieve.hpp"
#include "percentiles/weights.hpp"
#include "runtime/threads.hpp"

namespace exactile {
namespace {

constexpr size_t kChunk = 64 * kBlock;
constexpr size_t kMostVectorCuts = 128;  // past this, a binary search for each value is quicker

// Finds the cell of each ordinal. NaN and NaT get the number after the last cell.
void find_cells(const int64_t* ordinals, size_t count, std::span<const int64_t> cuts, int64_t missing,
                bool can_be_missing, size_t* cells) {
  // The searches advance in step and without branches, so their loads overlap.
  constexpr size_t kAtOnce = 8;
  for (size_t begin = 0; begin < count; begin += kAtOnce) {
    const int64_t* wanted = ordinals + begin;  // the caller's block is padded to a multiple of kAtOnce
    size_t found[kAtOnce] = {};
    for (size_t left = cuts.size(); left > 0; left /= 2) {
      const size_t step = left - left / 2;
      const int64_t* probe = cuts.data() + step - 1;
#pragma GCC unroll 8
      for (size_t at = 0; at < kAtOnce; ++at) found[at] += -size_t(probe[found[at]] <= wanted[at]) & step;
    }
    for (size_t at = 0; at < kAtOnce; ++at) {
      cells[begin + at] = can_be_missing && wanted[at] == missing ? cuts.size() + 1 : found[at];
    }
  }
}

struct CellBlock {
  int64_t ordinals[kBlock] = {};
  size_t cells[kBlock];

  void read(const Values& values, size_t begin, size_t count, std::span<const int64_t> cuts) {
    values.read_wide(begin, count, ordinals);
    const int64_t missing = values.type.wide() ? kLowest<int64_t> : kLowest<int32_t>;
    find_cells(ordinals, count, cuts, missing, values.type.can_be_missing(), cells);
  }
};

void read_units(const Values& weights, size_t begin, size_t count, int exponent, uint64_t* units) {
  if (weights.type.kind != 'f') {
    weights.read_wide(begin, count, reinterpret_cast<int64_t*>(units));
    for (size_t at = 0; at < count; ++at) units[at] = weights.type.bits_of(int64_t(units[at]));
    if (weights.type.size == 4)
      std::for_each(units, units + count, [](uint64_t& unit) { unit &= UINT32_MAX; });
    return;
  }
  double floats[kBlock];
  read_float_weights(weights, begin, count, floats);
  const double first = std::ldexp(1.0, exponent / 2), second = std::ldexp(1.0, exponent - exponent / 2);
  for (size_t at = 0; at < count; ++at) {
    const double scaled = floats[at] * first * second;
    units[at] = floats[at] > 0 && scaled < 0x1p63 ? uint64_t(int64_t(scaled)) + 1 : 0;
  }
}

// One value at a time: for weights, and for many cuts.
template <class T>
void sieve_by_search(const Values& values, const Values* weights, int exponent, Cells cells, Chunks& chunks,
                     Sieved<T>& result) {
  std::vector<uint8_t> keeps(cells.roles.size() + 1);
  for (size_t cell = 0; cell < cells.roles.size(); ++cell) keeps[cell] = cells.roles[cell] == Role::keep;
  CellBlock block;
  uint64_t units[kBlock];
  uint64_t* const rows = result.rows.data();
  u128* const sums = result.weights.data();
  for (size_t begin, end; chunks.take(begin, end);) {
    for (; begin < end; begin += kBlock) {
      const size_t count = std::min(kBlock, end - begin);
      block.read(values, begin, count, cells.cuts);
      T* const kept = result.kept.room(count);
      size_t held = 0;
      for (size_t at = 0; at < count; ++at) {
        ++rows[block.cells[at]];
        kept[held] = T(block.ordinals[at]);
        held += keeps[block.cells[at]];
      }
      result.kept.grow(held);
      if (!weights) continue;

      read_units(*weights, begin, count, exponent, units);
      uint64_t* kept_units = result.kept_weights.room(count);
      for (size_t at = 0; at < count; ++at) {
        sums[block.cells[at]] += units[at];
        *kept_units = units[at];
        kept_units += keeps[block.cells[at]];
      }
      result.kept_weights.grow(held);
    }
  }
}

}  // namespace

template <class T>
Sieved<T> sieve(const Values& values, const Values* weights, int exponent, Cells cells, size_t expected) {
  require(cells.roles.size() == cells.cuts.size() + 1, "each cell needs a role");
  require(!weights || weights->size == values.size, "each value needs a weight");
  int64_t previous = kLowest<T>;
  for (const int64_t cut : cells.cuts) {
    require(previous < cut && cut <= T(~kLowest<T>), "cuts must ascend among the type's ordinals");
    previous = cut;
  }

  const bool by_search = weights || cells.cuts.size() > kMostVectorCuts;
  const size_t workers =
      threads_for(values.size, std::max((by_search ? 1 : 2) * kItemsPerThread, 4 * cells.cuts.size()));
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
      sieve_by_search(values, weights, exponent, cells, chunks, part);
    } else {
      VectorSieve<T>(values, cells).run(chunks, part);
    }
    parts[worker] = std::move(part);
  });

  Sieved<T> whole = std::move(parts[0]);
  for (size_t worker = 1; worker < workers; ++worker) {
    const Sieved<T> part = std::move(parts[worker]);
    for (size_t cell = 0; cell < part.rows.size(); ++cell) whole.rows[cell] += part.rows[cell];
    for (size_t cell = 0; cell < part.weights.size(); ++cell) whole.weights[cell] += part.weights[cell];
    whole.kept.append(part.kept.data(), part.kept.size());
    whole.kept_weights.append(part.kept_weights.data(), part.kept_weights.size());
  }
  return whole;
}

template Sieved<int32_t> sieve(const Values&, const Values*, int, Cells, size_t);
template Sieved<int64_t> sieve(const Values&, const Values*, int, Cells, size_t);

DecimalSums typed_sums(const Values& values, const Values& weights, std::span<const int64_t> cuts) {
  require(weights.size == values.size, "each value needs a weight");
  DecimalSums whole;
  std::mutex merging;
  Chunks chunks(values.size, kChunk);
  run_workers(threads_for(values.size, kItemsPerThread / 16), [&](size_t) {
    constexpr int kExponents = 1024;
    std::unordered_map<size_t, u128> sums;
    TypedReader typed(weights.type);
    CellBlock block;
    double floats[kBlock];
    for (size_t begin, end; chunks.take(begin, end);) {
      for (; begin < end; begin += kBlock) {
        const size_t count = std::min(kBlock, end - begin);
        block.read(values, begin, count, cuts);
        read_float_weights(weights, begin, count, floats);
        for (size_t at = 0; at < count; ++at) {
          const Decimal weight = typed(floats[at]);
          sums[block.cells[at] * kExponents + size_t(weight.exponent + kExponents / 2)] +=
              u128(weight.digits);
        }
      }
    }
    const std::lock_guard lock(merging);
    for (const auto& [key, sum] : sums)
      whole[{key / kExponents, int(key % kExponents) - kExponents / 2}] += sum;
  });
  return whole;
}

}  // namespace exactile

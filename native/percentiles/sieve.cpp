#include "percentiles/sieve.hpp"

#include <cmath>
#include <mutex>
#include <unordered_map>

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

// A vector at a time, in two stages. The first counts what lies outside each band (a run of cells
// that are not bulk) and sets aside the little that lies inside. The second probes only that, a cell
// at a time.
template <class T>
class VectorSieve {
 public:
  VectorSieve(const Values& values, Cells cells) : values_(values), cells_(cells) {
    const size_t count = cells.roles.size();
    const auto bulk = [&](size_t cell) { return cell >= count || cells.roles[cell] == Role::bulk; };
    for (size_t cell = 0; cell < count; ++cell) {
      if (bulk(cell)) {
        if (cell > 0 && bulk(cell - 1)) add_band({cell, cell});  // an empty band counts a lone cut
        continue;
      }
      const size_t first = cell;
      while (!bulk(cell + 1)) ++cell;
      add_band({first, cell + 1});
      // A probe counts at both ends of its cell. Besides the kept cells, one is probed only where no
      // other probe would count its start.
      for (size_t inner = first, counted = first; inner <= cell; ++inner) {
        if (cells.roles[inner] != Role::keep && inner == counted) continue;
        probes_.push_back({inner, bands_.size() - 1, {}});
        counted = inner + 1;
      }
    }
    if (bands_.empty()) add_band({0, 1});
  }

  void run(Chunks& chunks, Sieved<T>& result) {
    const Loops<T>& loops = active_loops<T>();
    T widened[kLarge], spare[kLarge + kSlack], aside[kLarge + kSlack];
    for (size_t begin, end; chunks.take(begin, end);) {
      for (; begin < end; begin += kLarge) {
        const size_t count = std::min(kLarge, end - begin);
        const void* items = values_.items(begin, count, widened);
        Encoding encoding = values_.type.encoding();
        if (bands_.size() > kBandsAtOnce) {  // the passes must agree, though another thread may write
          loops.encode(items, count, encoding, widened);
          items = widened;
          encoding = Encoding::signed_integer;
        }
        seen_ += count;
        auto probe = probes_.begin();
        for (size_t first = 0; first < bands_.size(); first += kBandsAtOnce) {
          size_t unused = 0;
          const size_t at_once = std::min(kBandsAtOnce, bands_.size() - first);
          const size_t held = loops.filter(items, count, encoding, &bands_[first], at_once, &outside_[first],
                                           first ? &unused : &lowest_, aside);
          for (; probe != probes_.end() && probe->band < first + at_once; ++probe) {
            const bool keep = cells_.roles[probe->cell] == Role::keep;
            const Band<T> cell = band_of({probe->cell, probe->cell + 1});
            const size_t found =
                loops.filter(aside, held, Encoding::signed_integer, &cell, 1, &probe->outside, &unused,
                             keep ? result.kept.room(held + kSlack) : spare);
            probe->inside += found;
            if (keep) result.kept.grow(found);
          }
        }
      }
    }
    tally(result.rows);
  }

 private:
  static constexpr size_t kLarge = 4 * kBlock;

  struct Run {
    size_t first_cell, end_cell;
  };

  struct Probe {
    size_t cell, band;
    Outside outside;
    size_t inside = 0;
  };

  Band<T> band_of(Run run) const {
    const T first =
        run.first_cell ? T(cells_.cuts[run.first_cell - 1]) : kLowest<T> + values_.type.can_be_missing();
    return {first,
            run.end_cell <= cells_.cuts.size() ? T(cells_.cuts[run.end_cell - 1] - 1) : T(~kLowest<T>)};
  }

  void add_band(Run run) {
    runs_.push_back(run);
    bands_.push_back(band_of(run));
    outside_.emplace_back();
  }

  // Every cut is an end of a band or of a probed cell, so the count below each one is known.
  void tally(std::vector<uint64_t>& rows) const {
    const size_t missing = values_.type.can_be_missing() ? lowest_ : 0;
    std::vector<size_t> below(rows.size());  // below the start of each cell, and then in all
    below.front() = missing;
    below.back() = seen_;
    std::vector<size_t> passed_over(bands_.size());  // below a band, and not set aside with it
    for (size_t band = 0, set_aside = 0; band < bands_.size(); ++band) {
      if (band % kBandsAtOnce == 0) set_aside = 0;
      below[runs_[band].first_cell] = outside_[band].below;
      below[runs_[band].end_cell] = seen_ - outside_[band].above;
      passed_over[band] = outside_[band].below - set_aside;
      set_aside += seen_ - outside_[band].above - outside_[band].below;
    }
    for (const Probe& probe : probes_) {
      below[probe.cell] = passed_over[probe.band] + probe.outside.below;
      below[probe.cell + 1] = below[probe.cell] + probe.inside;
    }
    for (size_t cell = 0; cell + 1 < rows.size(); ++cell) rows[cell] = below[cell + 1] - below[cell];
    rows.back() = missing;
  }

  const Values& values_;
  const Cells cells_;
  std::vector<Run> runs_;
  std::vector<Band<T>> bands_;
  std::vector<Outside> outside_;
  std::vector<Probe> probes_;
  size_t seen_ = 0, lowest_ = 0;
};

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

  const size_t workers = threads_for(values.size, std::max(kItemsPerThread, 4 * cells.cuts.size()));
  std::vector<Sieved<T>> parts(workers);
  Chunks chunks(values.size, kChunk);
  expected = std::min(expected + expected / 8, values.size);
  parts[0].kept.room(expected + 8 * kBlock);  // the others' values will join these
  run_workers(workers, [&](size_t worker) {
    Sieved<T> part = std::move(parts[worker]);  // a local, so that workers share no cache line
    part.rows.resize(cells.roles.size() + 1);
    if (weights) part.weights.resize(part.rows.size());
    part.kept.room(expected / workers + 8 * kBlock);
    if (weights || cells.cuts.size() > kMostVectorCuts) {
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

// One worker's share of a sieve with few cuts, a vector at a time.
#pragma once

#include "exact/bounded.hpp"
#include "percentiles/sieve.hpp"
#include "runtime/threads.hpp"

namespace exactile {

// There are two stages. The first reads every item. It counts those below each band (a run of cells that
// are not bulk) and below each cut between bulk cells, and sets aside the little that lies in a band.
// The second counts what was set aside against every cut, and keeps that of the cells to keep.
template <class T>
class VectorSieve {
 public:
  VectorSieve(const Slice& slice, Cells cells) : values_(slice.values), gaps_(slice.gaps) {
    const Values& values = values_;
    const bool floats = values.type.encoding() == Encoding::floating;
    const T most = floats ? T(FloatFormat::of_size(sizeof(T)).infinity) : kHighest<T>;
    const T least = floats ? -most : kLowest<T> + values.type.can_be_missing();
    // NaT, and a NaN already encoded, are the items below `least`.
    if (!floats && values.type.can_be_missing()) lone_cuts_.push_back(least);

    // Cells that no value can lie in are passed over, so every limit is one that an item can have.
    bool in_band = false;
    for (size_t cell = 0; cell < cells.roles.size(); ++cell) {
      const T first = cell ? std::max(T(cells.cuts[cell - 1]), least) : least;
      const T last = cell < cells.cuts.size() ? std::min(T(cells.cuts[cell] - 1), most) : most;
      if (first > last) continue;
      const bool follows_band = std::exchange(in_band, cells.roles[cell] != Role::bulk);
      if (follows_band) {
        starts_.push_back({cell, Start::by_band, bands_.size() - 1});
      } else if (in_band) {
        starts_.push_back({cell, Start::by_band, bands_.size()});
        bands_.push_back({first, last});
        band_starts_.push_back(starts_.size() - 1);
      } else if (first > least) {
        starts_.push_back({cell, Start::by_lone_cut, lone_cuts_.size()});
        lone_cuts_.push_back(first);
      } else {
        starts_.push_back({cell, Start::least, 0});
      }
      start_cuts_.push_back(first);
      if (in_band) bands_.back().last = last;
      if (cells.roles[cell] == Role::keep) kept_bands_.push_back({first, last});
      keeps_all_aside_ &= cells.roles[cell] != Role::count;
    }
    if (floats && bands_.empty()) bands_.push_back({most, least});  // an empty band, to catch the NaNs
    below_bands_.resize(bands_.size());
    below_lone_cuts_.resize(lone_cuts_.size());
    aside_below_.resize(starts_.size());
  }

  void run(Chunks& chunks, Sieved<T>& result) {
    const StandardFloats standard;
    const Encoding encoding = values_.type.encoding();
    T widened[kLarge], aside[kLarge + kBlock + kSlack];
    size_t held = 0;
    for (size_t begin, end; chunks.take(begin, end);) {
      for (; begin < end; begin += kLarge) {
        size_t size = std::min(kLarge, end - begin);
        const void* items = values_.items(begin, size, widened);
        if (gaps_) size = gaps_.keep_present(begin, size, std::exchange(items, widened), widened);
        seen_ += size;
        in_fours(bands_.size(), [&](size_t first, size_t count) {
          held +=
              loops_.filter(items, size, encoding, &bands_[first], count, &below_bands_[first], aside + held);
          if (held >= kBlock) sift(aside, std::exchange(held, 0), result.kept);
        });
        count_below(items, size, encoding, lone_cuts_, below_lone_cuts_);
      }
    }
    sift(aside, held, result.kept);
    tally(result.rows);
  }

 private:
  static constexpr size_t kLarge = 2 * kBlock;

  // How the count of the values below a cell is found.
  struct Start {
    size_t cell;
    enum { least, by_lone_cut, by_band } source;
    size_t index;
  };

  template <class Body>
  static void in_fours(size_t size, Body body) {
    for (size_t first = 0; first < size; first += kBandsAtOnce)
      body(first, std::min(kBandsAtOnce, size - first));
  }

  void count_below(const void* items, size_t size, Encoding encoding, const std::vector<T>& cuts,
                   std::vector<size_t>& below) const {
    in_fours(cuts.size(), [&](size_t first, size_t count) {
      loops_.count(items, size, encoding, &cuts[first], count, &below[first]);
    });
  }

  void sift(T* aside, size_t size, Buffer<T>& kept) {
    const size_t lowest = loops_.encode(aside, size, values_.type.encoding(), aside);
    lowest_aside_ += lowest;
    count_below(aside, size, Encoding::signed_integer, start_cuts_, aside_below_);
    if (keeps_all_aside_ && lowest == 0) return kept.append(aside, size);
    in_fours(kept_bands_.size(), [&](size_t first, size_t count) {
      size_t unused[kBandsAtOnce] = {};
      T* const room = kept.room(size + kSlack);
      kept.grow(
          loops_.filter(aside, size, Encoding::signed_integer, &kept_bands_[first], count, unused, room));
    });
  }

  // Where another thread writes to the items, these counts may disagree, and a cell's may wrap around.
  void tally(std::vector<uint64_t>& rows) const {
    const bool floats = values_.type.encoding() == Encoding::floating;
    const size_t lowest = !floats && values_.type.can_be_missing() ? below_lone_cuts_[0] : 0;
    const size_t readings = (bands_.size() + kBandsAtOnce - 1) / kBandsAtOnce;  // each sets a NaN aside
    rows.back() = floats ? lowest_aside_ / readings : lowest;
    size_t through = seen_ - rows.back();
    for (size_t at = starts_.size(); at-- > 0;) {
      const auto [cell, source, index] = starts_[at];
      const size_t below = source == Start::least         ? 0
                           : source == Start::by_lone_cut ? below_lone_cuts_[index] - lowest
                                                          : below_bands_[index] - lowest + aside_below_[at] -
                                                                aside_below_[band_starts_[index]];
      rows[cell] = std::exchange(through, below) - below;
    }
  }

  const Values& values_;
  const Gaps& gaps_;
  const Loops<T>& loops_ = active_loops<T>();
  std::vector<Start> starts_;
  std::vector<Band<T>> bands_, kept_bands_;
  std::vector<T> lone_cuts_, start_cuts_;
  std::vector<size_t> band_starts_, below_bands_, below_lone_cuts_, aside_below_;
  size_t seen_ = 0, lowest_aside_ = 0;
  bool keeps_all_aside_ = true;  // but for NaNs
};

}  // namespace exactile

// Finding values by their ranks in all the windows of a tile, by the method that suits it.
//
// A tile of boxes with few distinct values is swept, with each value for a level. Any other is sorted. Its
// boxes are then swept with buckets of places for levels, and refined; other shapes are walked.
#pragma once

#include <numeric>

#include "filters/outline.hpp"
#include "rolling/questions.hpp"
#include "rolling/series.hpp"
#include "rolling/sorting.hpp"

namespace exactile::filters {

template <class Key>
class Search {
 public:
  Search(const Job& job, const Footprint& footprint, Tile& tile, rolling::Answers<Key>& answers)
      : job_(job), footprint_(footprint), tile_(tile), outline_(footprint), questions_(job, answers) {}

  // For a region that `tile_shape` allows.
  void answer(const Region& region) {
    tile_.read(region);
    prepare();
    outline_.count_values(tile_, job_.least, counts_.room(tile_.window_count()));
    questions_.answer(*this, counts_.data(), tile_.row_count(), tile_.grid().width);
  }

  // The next three are for `Questions`.

  size_t result_index(size_t row) const { return tile_.result_index(row); }

  bool find(size_t, rolling::Sought sought) {
    sought.sorted = sorting_.sorted();
    if (method_ == Method::walk) return active_loops().walk(tile_.grid(), walk_, sought), true;
    int32_t* const ranks = sought.ranks;
    sweep(ranks, static_cast<Key*>(sought.found[0]));
    if (!sought.found[1]) return true;
    for (size_t window = 0, windows = tile_.window_count(); window < windows; ++window)
      ranks[window] = ((ranks[window] >= 0) & (sought.tops[window] != 0)) ? ranks[window] + 1 : -1;
    return sweep(ranks, static_cast<Key*>(sought.found[1])), true;
  }

  void find_own_values(rolling::Sought& sought, int32_t* counts) {
    sought.limits = sorting_.find_limits(job_.rank_rule.rising_tie_halves());
    const uint8_t* const gaps = tile_.gaps();
    for (size_t row = 0, window = 0; row < tile_.row_count(); ++row) {
      const size_t first = tile_.first_item(row) + tile_.own_offset();
      for (size_t item = first; item < first + tile_.grid().width; ++item, ++window) {
        sought.halves[window] = walk_.places[item];
        if (gaps && gaps[item] && counts[window] >= 0)
          counts[window] = gaps[item] == kSpoiler ? rolling::kHoldsNan : rolling::kTooFew;
      }
    }
  }

 private:
  enum class Method { levels, buckets, walk };
  static constexpr size_t kFewKeys = 320, kItemsPerKey = 24, kMostBuckets = 60000;

  static Line* lines_in(Buffer<char>& buffer, size_t count) {
    const auto address = reinterpret_cast<uintptr_t>(buffer.room((count + 1) * sizeof(Line)));
    return reinterpret_cast<Line*>((address + sizeof(Line) - 1) / sizeof(Line) * sizeof(Line));
  }

  // Starts on the tile's items, and marks their NaNs as gaps.
  void prepare() {
    const size_t count = tile_.item_count();
    const bool needs_members =
        job_.question == rolling::Question::rank || job_.question == rolling::Question::distance;
    const bool sweeps =
        !footprint_.mask && footprint_.channels == 1 && !needs_members && count < kMostBuckets * kBucket;
    method_ = Method::levels;
    if (sweeps && job_.type.size == 1) {
      level_bytes();
    } else {
      Key* const keys = keys_.room(count);
      if (rolling::read_keys(job_.type, tile_.items(), ptrdiff_t(job_.type.size), count, keys))
        tile_.note_nans(keys);
      if (!sweeps || !level_few_keys()) return sort(sweeps ? Method::buckets : Method::walk);
    }
    const uint8_t* const gaps = tile_.gaps();
    uint16_t *const levels = levels_.data(), past = uint16_t(level_count_);
    for (size_t item = 0; gaps && item < count; ++item) levels[item] = gaps[item] ? past : levels[item];
  }

  void level_bytes() {
    const size_t count = tile_.item_count();
    const uint8_t* __restrict const items = reinterpret_cast<const uint8_t*>(tile_.items());
    uint16_t* __restrict const levels = levels_.room(count);
    const uint8_t sign = job_.type.kind == 'i' ? 0x80 : 0;
    level_count_ = 256;
    Key* const keys = level_keys_.room(257);
    std::iota(keys, keys + 257, -int(sign));
    for (size_t item = 0; item < count; ++item) levels[item] = items[item] ^ sign;
  }

  // Each item first notes its key's slot in a hash table, and the slots then get their keys' levels. The
  // first slot is kept for the key 0, which marks the others as free.
  bool level_few_keys() {
    constexpr size_t kSlotBits = 11, kSlots = 1 << kSlotBits;
    const size_t count = tile_.item_count(), most = std::min(kFewKeys, count / kItemsPerKey + 1);
    const Key* const keys = keys_.data();
    const uint8_t* const gaps = tile_.gaps();
    uint16_t* const levels = levels_.room(count);
    uint64_t table[kSlots] = {};
    Key distinct[kFewKeys] = {};
    uint16_t slots[kFewKeys] = {};
    size_t found = 1;
    for (size_t item = 0; item < count; ++item) {
      const uint64_t bits = gaps && gaps[item] ? 0 : std::bit_cast<uint64_t>(keys[item]);
      size_t slot = bits * 0x9e3779b97f4a7c15 >> (64 - kSlotBits);
      while (table[slot] != bits) [[unlikely]] {
        if (table[slot] || slot == 0) {
          slot = (slot + 1) % kSlots;
          continue;
        }
        if (found == most) return false;
        table[slot] = bits, distinct[found] = keys[item], slots[found++] = uint16_t(slot);
      }
      levels[item] = uint16_t(slot);
    }
    level_count_ = sorting_.sort(distinct, found, nullptr);
    for (size_t level = 0; level < found; ++level) table[slots[uint32_t(sorting_.order()[level])]] = level;
    for (size_t item = 0; item < count; ++item) levels[item] = uint16_t(table[levels[item]]);
    std::copy_n(sorting_.sorted(), found + 1, level_keys_.room(found + 1));
    return true;
  }

  void sort(Method method) {
    method_ = method;
    const size_t count = tile_.item_count();
    const size_t values = sorting_.sort(keys_.data(), count, tile_.gaps());
    const uint64_t* const order = sorting_.order();
    if (method_ == Method::walk) {
      outline_.describe(tile_.grid(), walk_);
      walk_.places = sorting_.find_places(count), walk_.values = values,
      walk_.bits = bits_.room(values / 64 + 2);
      return;
    }
    level_count_ = (values + kBucket - 1) / kBucket;
    uint16_t* const levels = levels_.room(count);
    if (values < count) std::fill_n(levels, count, level_count_);
    Watch::for_each(values,
                    [=](size_t place) { levels[uint32_t(order[place])] = uint16_t(place / kBucket); });
    std::fill_n(ready_.room(level_count_), level_count_, false);
  }

  void sweep(const int32_t* ranks, Key* keys) {
    const Grid& grid = tile_.grid();
    const size_t windows = tile_.window_count();
    const bool refines = method_ == Method::buckets;
    Line* const scratch = lines_in(scratch_, grid.stride + std::max(level_count_ + 1, grid.rows));
    uint16_t* const found = found_.room(windows);
    const Sweep sweep = {levels_.data(), level_count_, guess_level(ranks),
                         ranks,          found,        refines ? under_.room(windows) : nullptr,
                         scratch};
    active_loops().sweep(grid, sweep);
    if (refines) {
      Line* const masks = lines_in(masks_, level_count_ * (grid.width + tile_.row_count()));
      return active_loops().refine(
          grid, sweep,
          {sorting_.order(), sorting_.sorted(), sorting_.size(), keys, masks, ready_.data(), scratch});
    }
    const Key* const level_keys = level_keys_.data();
    for (size_t window = 0, spare = level_count_; window < windows; ++window)
      keys[window] = level_keys[std::min<size_t>(found[window], spare)];
  }

  // The level at the middle window's quantile of a few items.
  size_t guess_level(const int32_t* ranks) const {
    constexpr size_t kSample = 31;
    uint16_t sample[kSample];
    for (size_t at = 0; at < kSample; ++at) sample[at] = levels_.data()[scramble(at) % tile_.item_count()];
    const size_t rank = size_t(std::max(ranks[tile_.window_count() / 2], 0)) * kSample / footprint_.cells;
    std::nth_element(sample, sample + rank, sample + kSample);
    return sample[rank];
  }

  const Job& job_;
  const Footprint& footprint_;
  Tile& tile_;
  Outline outline_;
  rolling::Questions<Key> questions_;
  Method method_;

  Buffer<Key> keys_, level_keys_;
  rolling::Sorting<Key> sorting_;
  size_t level_count_;
  Buffer<uint16_t> levels_, found_;
  Buffer<uint32_t> under_;
  Buffer<int32_t> counts_;
  Buffer<char> scratch_, masks_;
  Buffer<uint8_t> ready_;
  Buffer<uint64_t> bits_;
  Walk walk_;
};

}  // namespace exactile::filters

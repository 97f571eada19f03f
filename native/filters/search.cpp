#include "filters/search.hpp"

#include <numeric>

#include "rolling/series.hpp"
#include "runtime/watch.hpp"

namespace exactile::filters {
namespace {

constexpr size_t kFewKeys = 320, kItemsPerKey = 24, kMostBuckets = 60000;

Line* lines_in(Buffer<char>& buffer, size_t count) {
  const auto address = reinterpret_cast<uintptr_t>(buffer.room((count + 1) * sizeof(Line)));
  return reinterpret_cast<Line*>((address + sizeof(Line) - 1) / sizeof(Line) * sizeof(Line));
}

}  // namespace

template <class Key>
void Search<Key>::prepare() {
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

template <class Key>
void Search<Key>::level_bytes() {
  const size_t count = tile_.item_count();
  const uint8_t* __restrict const items = reinterpret_cast<const uint8_t*>(tile_.items());
  uint16_t* __restrict const levels = levels_.room(count);
  const uint8_t sign = job_.type.kind == 'i' ? 0x80 : 0;
  level_count_ = 256;
  Key* const keys = level_keys_.room(257);
  std::iota(keys, keys + 257, -int(sign));
  for (size_t item = 0; item < count; ++item) levels[item] = items[item] ^ sign;
}

// Each item first notes its key's slot in a hash table, and the slots then get their keys' levels. The first
// slot is kept for the key 0, which marks the others as free.
template <class Key>
bool Search<Key>::level_few_keys() {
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

template <class Key>
void Search<Key>::sort(Method method) {
  method_ = method;
  const Grid& grid = tile_.grid();
  const size_t count = tile_.item_count();
  const size_t values = sorting_.sort(keys_.data(), count, tile_.gaps());
  const uint64_t* const order = sorting_.order();
  if (method_ == Method::walk) {
    uint32_t* const places = places_.room(count);
    if (values < count) std::fill_n(places, count, values + 1);
    Watch::for_each(values, [=](size_t place) { places[uint32_t(order[place])] = uint32_t(place); });
    outline_.describe(grid, walk_);
    walk_.places = places, walk_.values = values, walk_.bits = bits_.room(values / 64 + 2);
    return;
  }
  level_count_ = (values + kBucket - 1) / kBucket;
  uint16_t* const levels = levels_.room(count);
  if (values < count) std::fill_n(levels, count, level_count_);
  Watch::for_each(values, [=](size_t place) { levels[uint32_t(order[place])] = uint16_t(place / kBucket); });
  std::fill_n(ready_.room(level_count_), level_count_, false);
}

// The level at the middle window's quantile of a few items.
template <class Key>
size_t Search<Key>::guess_level(const int32_t* ranks) const {
  constexpr size_t kSample = 31;
  uint16_t sample[kSample];
  for (size_t at = 0; at < kSample; ++at) sample[at] = levels_.data()[scramble(at) % tile_.item_count()];
  const size_t rank = size_t(std::max(ranks[tile_.window_count() / 2], 0)) * kSample / footprint_.cells;
  std::nth_element(sample, sample + rank, sample + kSample);
  return sample[rank];
}

template <class Key>
void Search<Key>::sweep(const int32_t* ranks, Key* keys) {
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

template <class Key>
void Search<Key>::at_ranks(const int32_t* ranks, const double* tops, Key* lower, Key* upper) {
  if (method_ == Method::walk)
    return active_loops().walk_ranks(tile_.grid(), walk_, ranks, sorting_.sorted(), lower,
                                     tops ? upper : nullptr);
  sweep(ranks, lower);
  if (!tops) return;
  const size_t windows = tile_.window_count();
  int32_t* const next = next_ranks_.room(windows);
  for (size_t window = 0; window < windows; ++window)
    next[window] = ((ranks[window] >= 0) & (tops[window] != 0)) ? ranks[window] + 1 : -1;
  sweep(next, upper);
}

template <class Key>
void Search<Key>::count_under_own(bool with_ties, uint32_t* counts) {
  const Key *const sorted = sorting_.sorted(), *const end = sorted + sorting_.size();
  const size_t width = tile_.grid().width;
  for (size_t row = 0; row < tile_.row_count(); ++row) {
    const Key* const own = keys_.data() + tile_.first_item(row) + tile_.own_offset();
    for (size_t x = 0; x < width; ++x) {
      const Key* const limit =
          with_ties ? std::upper_bound(sorted, end, own[x]) : std::lower_bound(sorted, end, own[x]);
      counts[row * width + x] = uint32_t(limit - sorted);
    }
  }
  active_loops().walk_limits(tile_.grid(), walk_, counts);
}

template <class Key>
void Search<Key>::find_distances(rolling::Distances distances) {
  distances.sorted = sorting_.sorted();
  active_loops().walk_distances(tile_.grid(), walk_, distances);
}

template class Search<double>;
template class Search<int64_t>;

}  // namespace exactile::filters

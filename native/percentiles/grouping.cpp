#include "percentiles/grouping.hpp"

#include "percentiles/loaders.hpp"
#include "runtime/threads.hpp"

namespace exactile {

// How many rows ahead a scattered access is announced to the cache.
constexpr size_t kAhead = 24;
// Up to this many groups keep their current lines in the cache, so it is enough to announce the next.
constexpr size_t kFewGroups = 2048;

// Calls body(begin, size, block) for a worker's rows. `block` has room for their groups, and kAhead more.
template <class Body>
void Grouping::for_blocks(size_t worker, Body body) const {
  const size_t rows = reader_.codes.size, end = rows * (worker + 1) / starts_.size();
  uint64_t block[kBlock + kAhead];
  for (size_t begin = rows * worker / starts_.size(); begin < end; begin += kBlock) {
    const size_t size = std::min(kBlock, end - begin);
    std::fill_n(block + size, kAhead, reader_.count);
    body(begin, size, block);
    Watch::spend(size);
  }
}

Grouping::Grouping(const GroupReader& reader, std::span<int64_t> offsets, std::span<uint8_t> occurs)
    : reader_(reader),
      starts_(threads_for(reader.codes.size, std::max(kItemsPerThread / 2, 2 * reader.count))) {
  require(offsets.size() == reader.count + 1, "each group needs an offset");
  std::fill(occurs.begin(), occurs.end(), 0);
  run_workers(starts_.size(), [&](size_t worker) {
    starts_[worker].resize(reader.count + 1);
    uint64_t* const sizes = starts_[worker].data();
    for_blocks(worker, [&](size_t begin, size_t size, uint64_t* block) {
      reader.read(begin, size, block, occurs.data());
      for (size_t at = 0; at < size; ++at) {
        __builtin_prefetch(sizes + block[at + kAhead], 1);
        ++sizes[block[at]];
      }
    });
  });
  uint64_t filled = offsets[0] = 0;
  for (size_t group = 0; group < reader.count; ++group) {
    for (auto& starts : starts_) filled += std::exchange(starts[group], filled);
    offsets[group + 1] = int64_t(filled);
    occurs[group] |= offsets[group + 1] != offsets[group];
  }
}

// Calls move(row, its place in `grouped`) for each row that is in a group.
template <class Item, class Move>
void Grouping::for_places(const Item* grouped, Move move) const {
  const size_t rows = reader_.codes.size, groups = reader_.count;
  const auto with_cursors = [&]<class Cursor>(size_t worker, Cursor) {
    std::vector<Cursor> cursors(starts_[worker].begin(), starts_[worker].end());
    for_blocks(worker, [=, this, next = cursors.data()](size_t begin, size_t size, uint64_t* block) {
      reader_.read(begin, size, block);
      if (groups <= kFewGroups) {
        const Values codes = reader_.codes;
        for (size_t at = 0; at < size; ++at) {
          const size_t place = block[at] < groups ? next[block[at]]++ : rows;
          __builtin_prefetch(reinterpret_cast<void*>(uintptr_t(grouped) + place * sizeof(Item) + 64), 1);
          prefetch(codes.data, ptrdiff_t(begin + at + kBlock) * codes.stride);
          if (place < rows) move(begin + at, place);
        }
        return;
      }
      for (size_t at = 0; at < size; ++at) {
        __builtin_prefetch(next + block[at + kAhead], 1);
        block[at] = block[at] < groups ? next[block[at]]++ : rows;
      }
      for (size_t at = 0; at < size; ++at) {
        __builtin_prefetch(reinterpret_cast<void*>(uintptr_t(grouped) + block[at + kAhead] * sizeof(Item)),
                           1);
        if (block[at] < rows) move(begin + at, block[at]);
      }
    });
  };
  // Narrow cursors keep a million groups' worth in the cache.
  run_workers(starts_.size(), [&](size_t worker) {
    rows <= UINT32_MAX ? with_cursors(worker, uint32_t()) : with_cursors(worker, uint64_t());
  });
}

void Grouping::gather(const Values& items, const View& grouped) const {
  require(items.size == reader_.codes.size && grouped.size() == items.size, "each row needs an item");
  with_unsigned_type(items.type.size, [&]<class Item>(Item) {
    Item* const to = grouped.items<Item>().data();
    for_places(to, [=](size_t row, size_t place) {
      to[place] = load<Item, false>(items.data + ptrdiff_t(row) * items.stride);
    });
  });
}

void Grouping::scatter(const View& grouped, const View& items) const {
  require(items.size() == reader_.codes.size && grouped.size() == items.size(), "each row needs an item");
  with_unsigned_type(items.item_size(), [&]<class Item>(Item) {
    const Item* const from = grouped.items<const Item>().data();
    for_places(from,
               [=, to = items.items<Item>().data()](size_t row, size_t place) { to[row] = from[place]; });
  });
}

}  // namespace exactile

// Going through slices on threads, and through one slice a block at a time.
#pragma once

#include "percentiles/slices.hpp"
#include "runtime/threads.hpp"

namespace exactile::statistics {

constexpr size_t kItemsPerChunk = 32 * kBlock;

// Calls body(scratch, index, threads) for each slice, with a scratch from make() for each worker. A slice
// that is much of the whole has all the threads to itself. Each other has one.
template <class Make, class Body>
void for_slices(const Slices& slices, Make make, Body&& body) {
  const size_t workers = threads_for(slices.total_size(), kItemsPerThread / 8);
  const size_t giant =
      workers == 1 ? SIZE_MAX : std::max(slices.total_size() / (4 * workers), 2 * kItemsPerThread);
  Chunks chunks(slices.count(), std::min(slices.count() / (16 * workers), kBlock));
  std::atomic<bool> any_giants = false;
  run_workers(std::min(workers, slices.count()), [&](size_t) {
    auto scratch = make();
    for (size_t begin, end; chunks.take(begin, end);) {
      for (size_t index = begin; index < end; ++index) {
        Watch::spend(slices.size(index));
        slices.size(index) < giant ? body(scratch, index, 1) : any_giants.store(true);
      }
    }
  });
  auto scratch = make();
  for (size_t index = 0; any_giants && index < slices.count(); ++index) {
    if (slices.size(index) >= giant) body(scratch, index, threads_for(slices.size(index), kItemsPerThread));
  }
}

// Calls body(worker, ordinals, count) with the values that are present, NaNs among them.
template <class T, class Body>
void for_blocks(const Slice& slice, size_t threads, Body&& body) {
  const auto read = [&](size_t worker, size_t begin, size_t end) {
    T ordinals[kBlock + kSlack];
    for (; begin < end; begin += kBlock) {
      size_t count = std::min(kBlock, end - begin);
      slice.values.read(begin, count, ordinals);
      if (slice.gaps) count = slice.gaps.keep_present(begin, count, ordinals, ordinals);
      body(worker, ordinals, count);
    }
  };
  if (threads == 1) return read(0, 0, slice.values.size);
  for_chunks(slice.values.size, kItemsPerChunk, threads, read);
}

// Calls body(row, ordinal, count) for each row that is present and no NaN. Its count is its weight, or 1.
template <class Body>
void for_values(const Slice& slice, Body&& body) {
  const ItemType& type = slice.values.type;
  int64_t ordinals[kBlock];
  uint64_t counts[kBlock];
  for (size_t begin = 0; begin < slice.values.size; begin += kBlock) {
    const size_t size = std::min(kBlock, slice.values.size - begin);
    Watch::spend(size);
    slice.values.read_wide(begin, size, ordinals);
    if (slice.weights) slice.weights->read_units(begin, size, counts);
    for (size_t at = 0; at < size; ++at) {
      if (!slice.gaps.present(begin + at) || (type.can_be_missing() && ordinals[at] == type.lowest()))
        continue;
      body(begin + at, ordinals[at], slice.weights ? counts[at] : 1);
    }
  }
}

}  // namespace exactile::statistics

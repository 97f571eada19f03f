// Going through slices on threads. Each thread has its own worker, from make(), whose room it reuses.
#pragma once

#include "percentiles/slices.hpp"
#include "percentiles/tuning.hpp"
#include "runtime/threads.hpp"

namespace exactile {

// Putting values in order costs several times what reading them does, so a thread pays off sooner.
inline size_t threads_for(const Slices& slices, size_t results_of_each) {
  return threads_for(slices.total_size() * (slices.weighted() ? 8 : 1) + 8 * slices.count() * results_of_each,
                     kItemsPerThread / 4);
}

// Calls body(worker, index, slice, threads). A slice that is much of the whole has all the threads to itself.
// Each other has one.
template <class Make, class Body>
void for_slices(const Slices& slices, size_t threads, Make make, Body body) {
  const size_t count = slices.count();
  const size_t giant =
      threads == 1 ? SIZE_MAX : std::max(slices.total_size() / (4 * threads), 4 * kItemsPerThread);
  const Rows* const rows = slices.rows();
  const bool by_panel = rows && slices.total_size() && Panel::suits(*rows);
  const size_t unit = by_panel ? std::min(Panel::kMostRows, count / threads + 1) : 1;
  Chunks chunks(count, (count / (16 * threads) / unit + 1) * unit);
  std::atomic<bool> any_giants = false;
  run_workers(std::min(threads, count), [&](size_t) {
    auto worker = make();
    Panel panel;
    for (size_t index, end; chunks.take(index, end);) {
      for (; index < end; ++index) {
        Slice slice = slices[index];
        if (by_panel) slice.values = panel.row(*rows, index, end);
        Watch::spend(slice.values.size);
        slice.values.size < giant ? body(worker, index, slice, 1) : any_giants.store(true);
      }
    }
  });
  if (!any_giants) return;
  auto worker = make();
  for (size_t index = 0; index < count; ++index) {
    if (slices.size(index) >= giant) body(worker, index, slices[index], thread_limit());
  }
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

// Rows up to this long are quicker to sort side by side, one in each lane of a vector, than one by one.
inline size_t longest_short_row() { return std::min<size_t>(active_loops<int64_t>().lanes * 96, 640); }

inline bool suits_lanes(const Slices& slices) {
  const size_t length =
      slices.rows() && !slices.weighted() && !slices.has_gaps() ? slices.rows()->length() : 0;
  return length && length <= longest_short_row() && slices.count() >= tuning.short_rows_from;
}

// Calls body(worker, index, census, at), where at(rank) is the ordinal of that rank, NaNs apart.
template <class T, class Make, class Body>
void for_sorted_lanes(const Rows& rows, size_t threads, Make make, Body body) {
  const Loops<T>& loops = active_loops<T>();
  const size_t lanes = loops.lanes, length = rows.length();
  const std::vector<Exchange> network = sorting_network(length);
  Chunks chunks(rows.count(), (8 * kBlock / length / kSlack + 1) * kSlack);
  run_workers(threads, [&](size_t) {
    auto worker = make();
    Scratch<T, 1024> room;
    T* vectors = room.room((length + 1) * lanes);
    vectors += -uintptr_t(vectors) / sizeof(T) % lanes;  // aligned
    for (size_t begin, end; chunks.take(begin, end);) {
      for (; begin < end; begin += lanes) {
        const size_t used = std::min(lanes, end - begin);
        if (used < lanes) std::fill_n(vectors, length * lanes, 0);
        read_into_lanes(rows, begin, used, lanes, vectors);
        T lowest[kSlack];
        loops.sort_lanes(vectors, length, rows.type().encoding(), network.data(), network.size(), lowest);
        for (size_t lane = 0; lane < used; ++lane) {
          const size_t nans = rows.type().can_be_missing() ? size_t(lowest[lane]) : 0;
          const T* const least = vectors + nans * lanes + lane;
          body(worker, begin + lane, Census{length - nans, nans},
               [=](size_t rank) -> int64_t { return least[rank * lanes]; });
        }
      }
    }
  });
}

}  // namespace exactile

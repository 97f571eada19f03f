// Sorting short rows side by side, one in each lane of a vector.
#pragma once

#include "percentiles/slices.hpp"
#include "percentiles/tuning.hpp"

namespace exactile {

// Rows up to this long are quicker to sort so than one by one.
inline size_t longest_short_row() { return std::min<size_t>(active_loops<int64_t>().lanes * 96, 640); }

inline bool suits_lanes(const Slices& slices) {
  const size_t length =
      slices.rows() && !slices.weighted() && !slices.has_gaps() ? slices.rows()->length() : 0;
  return length && length <= longest_short_row() && slices.count() >= tuning.short_rows_from;
}

// Calls body(row, census, at) for some rows, where at(rank) is the ordinal of that rank, NaNs apart.
template <class T, class Body>
void sort_in_lanes(const Rows& rows, std::span<const Exchange> network, size_t begin, size_t end, Body body) {
  const Loops<T>& loops = active_loops<T>();
  const size_t lanes = loops.lanes, length = rows.length();
  Scratch<T, 1024> room;
  T* vectors = room.room((length + 1) * lanes);
  vectors += -uintptr_t(vectors) / sizeof(T) % lanes;  // aligned
  for (size_t used; begin < end; begin += used) {
    used = std::min(lanes, end - begin);
    if (used < lanes) std::fill_n(vectors, length * lanes, 0);
    read_into_lanes(rows, begin, used, lanes, vectors);
    T lowest[kSlack];
    loops.sort_lanes(vectors, length, rows.type().encoding(), network.data(), network.size(), lowest);
    for (size_t lane = 0; lane < used; ++lane) {
      const size_t nans = rows.type().can_be_missing() ? size_t(lowest[lane]) : 0;
      body(begin + lane, Census{length - nans, nans},
           [least = vectors + nans * lanes + lane, lanes](size_t rank) -> int64_t {
             return least[rank * lanes];
           });
    }
  }
}

}  // namespace exactile

// Which group each row is in.
#pragma once

#include <utility>

#include "percentiles/loaders.hpp"
#include "percentiles/slices.hpp"

namespace exactile {

// A row's group is the ordinal of its code less `first_code`. Group `count` takes the rows that are absent,
// and those whose code is out of range.
struct GroupReader {
  Values codes;
  Gaps gaps;
  int64_t first_code;
  size_t count;

  // At most kBlock rows. The groups of absent rows, which occur though they may stay empty, are marked.
  void read(size_t begin, size_t size, uint64_t* groups, uint8_t* occurs = nullptr) const {
    int64_t* const room = reinterpret_cast<int64_t*>(groups);
    const bool are_ordinals = codes.type.wide() && codes.type.encoding() == Encoding::signed_integer;
    const void* const items =
        are_ordinals ? codes.items(begin, size, room) : (codes.read_wide(begin, size, room), room);
    const uint64_t first = uint64_t(first_code), last = count;
    for (size_t at = 0; at < size; ++at)
      groups[at] = std::min(load<uint64_t, false>(static_cast<const char*>(items) + 8 * at) - first, last);
    if (!gaps) return;
    for (size_t at = 0; at < size; ++at) {
      if (gaps.present(begin + at)) continue;
      const uint64_t group = std::exchange(groups[at], last);
      if (occurs && group < last && !__atomic_load_n(&occurs[group], __ATOMIC_RELAXED))
        __atomic_store_n(&occurs[group], 1, __ATOMIC_RELAXED);
    }
  }
};

}  // namespace exactile

// A window that slides along a tile, held as a bit for each place in the tile's sorted order.
#pragma once

#include "rolling/seek.hpp"

namespace exactile::rolling {
namespace {

// With kBusy, most rows have a value enter or leave, and the first of each takes no branch.
template <class Set, bool kBusy, class Visit>
[[gnu::noinline, gnu::flatten]] void slide(const Ranges& windows, const uint32_t* places, Cursor& cursor,
                                           Visit visit) {
  Set members(cursor);
  size_t first = cursor.first, last = cursor.last;
  for (size_t row = 0, size = windows.size; row < size; ++row) {
    const size_t new_first = windows.first[row], new_last = windows.last[row];
    if constexpr (kBusy) {
      const size_t enters = is_less(last, new_last), leaves = is_less(first, new_first);
      members.toggle(places[last], enters), members.toggle(places[first], -leaves);
      last += enters, first += leaves;
    }
    while (last < new_last) [[unlikely]]
      members.toggle(places[last++], 1);
    while (first < new_first) [[unlikely]]
      members.toggle(places[first++], -size_t(1));
    visit(members, row);
  }
  cursor.first = first, cursor.last = last;
  members.save();
}

inline void walk(const Ranges& windows, const uint32_t* places, Cursor& cursor, const Sought& sought) {
  const size_t end = windows.size - 1;
  const size_t moves = windows.last[end] - windows.last[0] + windows.first[end] - windows.first[0];
  const bool by_tree = cursor.steps_left < 0, is_busy = !by_tree && 4 * moves > windows.size;
  const auto move = [&]<class Set>(auto visit) {
    is_busy ? slide<Set, true>(windows, places, cursor, visit)
            : slide<Set, false>(windows, places, cursor, visit);
  };
  by_tree ? seek<CountedMembers, CountedMembers>(sought, move) : seek_with_fingers(sought, move);
}

}  // namespace
}  // namespace exactile::rolling

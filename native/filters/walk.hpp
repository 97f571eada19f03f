// A window of any shape that snakes over a tile, held as a bit for each place in the tile's sorted order.
// A step costs as much as the window has cells on its edges.
#pragma once

#include "filters/loops.hpp"
#include "rolling/seek.hpp"

namespace exactile::filters {
namespace {

// Out of line, and on a copy of the set, so that the loop keeps all that it needs in registers.
template <class Set>
[[gnu::noinline]] void exchange(Set& members, const uint32_t* from, Cells leaving, const uint32_t* to,
                                Cells entering) {
  Set copy = members;
#pragma GCC unroll 2
  for (size_t cell = 0; cell < leaving.count; ++cell) {
    copy.toggle(from[leaving.offsets[cell]], -size_t(1));
    copy.toggle(to[entering.offsets[cell]], 1);
  }
  members = copy;
}

template <class Set, class Visit>
[[gnu::flatten]] void snake(const Grid grid, const Walk walk, size_t plane, Visit visit) {
  rolling::Cursor cursor = {walk.bits, (walk.values + 1) / 64 + 1};
  std::memset(walk.bits, 0, cursor.words * sizeof(uint64_t));
  Set members(cursor);
  members.toggle(walk.values, 1);
  const uint32_t* start = walk.places + grid.planes[plane] * grid.stride;
  for (size_t cell = 0; cell < walk.window.count; ++cell) members.toggle(start[walk.window.offsets[cell]], 1);

  const auto step = [&](ptrdiff_t distance, Cells leaving, Cells entering) {
    exchange(members, start, leaving, start + distance, entering);
    start += distance;
  };
  for (size_t y = 0; y < grid.height; ++y) {
    if (y > 0) step(ptrdiff_t(grid.stride), walk.top, walk.bottom);
    spend(grid.width * walk.left.count);
    const ptrdiff_t direction = y % 2 ? -1 : 1;
    const Cells leaving = y % 2 ? walk.right : walk.left, entering = y % 2 ? walk.left : walk.right;
    size_t window = (plane * grid.height + y) * grid.width + (y % 2 ? grid.width - 1 : 0);
    for (size_t taken = 0; taken < grid.width; ++taken, window += size_t(direction)) {
      if (taken > 0) step(direction, leaving, entering);
      visit(members, window);
    }
  }
}

inline void walk(const Grid& grid, const Walk& cells, const rolling::Sought& sought) {
  rolling::seek_with_fingers(sought, [&]<class Set>(auto visit) {
    for (size_t plane = 0; plane < grid.plane_count; ++plane) snake<Set>(grid, cells, plane, visit);
  });
}

}  // namespace
}  // namespace exactile::filters

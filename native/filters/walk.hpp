// A window of any shape that snakes over a tile, held as a bit for each place in the tile's sorted order.
// A step costs as much as the window has cells on its edges.
#pragma once

#include "filters/loops.hpp"
#include "rolling/distances.hpp"

namespace exactile::filters {
namespace {

using rolling::Members;
using rolling::NthBit;

// Out of line, and on a copy of the set, so that the loop keeps all that it needs in registers.
template <class Set>
[[gnu::noinline]] void exchange(Set& members, const uint32_t* from, Cells leaving, const uint32_t* to,
                                Cells entering) {
  Set copy = members;
#pragma GCC unroll 2
  for (size_t cell = 0; cell < leaving.count; ++cell) {
    copy.remove(from[leaving.offsets[cell]]);
    copy.add(to[entering.offsets[cell]]);
  }
  members = copy;
}

// Calls visit(index of the window) with `members` holding each window in turn.
template <class Set, class Visit>
void snake(const Grid grid, const Walk walk, Set& members, Visit visit) {
  const uint32_t* start;
  const auto step = [&](ptrdiff_t distance, Cells leaving, Cells entering) {
    exchange(members, start, leaving, start + distance, entering);
    start += distance;
  };
  for (size_t plane = 0; plane < grid.plane_count; ++plane) {
    start = walk.places + grid.planes[plane] * grid.stride;
    members.clear(walk.values);
    for (size_t cell = 0; cell < walk.window.count; ++cell) members.add(start[walk.window.offsets[cell]]);
    for (size_t y = 0; y < grid.height; ++y) {
      if (y > 0) step(ptrdiff_t(grid.stride), walk.top, walk.bottom);
      spend(grid.width * walk.left.count);
      const ptrdiff_t direction = y % 2 ? -1 : 1;
      const Cells leaving = y % 2 ? walk.right : walk.left, entering = y % 2 ? walk.left : walk.right;
      size_t window = (plane * grid.height + y) * grid.width + (y % 2 ? grid.width - 1 : 0);
      for (size_t taken = 0; taken < grid.width; ++taken, window += size_t(direction)) {
        if (taken > 0) step(direction, leaving, entering);
        visit(window);
      }
    }
  }
}

void walk_ranks(const Grid& grid, const Walk& walk, const int32_t* ranks, const void* sorted, void* lower,
                void* upper) {
  rolling::with_nth_bit([&]<NthBit kNthBit>() {
    Members<kNthBit, 1> members(walk.bits);
    snake(grid, walk, members, [&](size_t window) {
      if (ranks[window] < 0) return;
      const size_t place = members.at(size_t(ranks[window]));
      rolling::copy_key(sorted, place, lower, window);
      if (upper) rolling::copy_key(sorted, members.after(place), upper, window);
    });
  });
}

void walk_limits(const Grid& grid, const Walk& walk, uint32_t* limits) {
  Members<rolling::nth_bit_by_counting, 1> members(walk.bits);
  snake(grid, walk, members,
        [&](size_t window) { limits[window] = uint32_t(members.under(limits[window])); });
}

void walk_distances(const Grid& grid, const Walk& walk, const rolling::Distances& distances) {
  rolling::with_nth_bit([&]<NthBit kNthBit>() {
    rolling::with_nearest_half(Members<kNthBit, 3>(walk.bits), distances, [&](auto half) {
      snake(grid, walk, half.members, [&](size_t window) { half.find(window); });
    });
  });
}

}  // namespace
}  // namespace exactile::filters

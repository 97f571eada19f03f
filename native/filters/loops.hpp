// The inner loops, as a table for each instruction set.
#pragma once

#include "rolling/loops.hpp"

namespace exactile::filters {

// A tile's windows, over its items. The items lie in rows of `stride`, and the windows in planes of `height`
// by `width`. A window is a rectangle of `tall` by `wide` items in each of its layers; in two dimensions
// there is one plane and one layer.
struct Grid {
  size_t height, width, tall, wide, stride, rows;
  const size_t* planes;  // the row at which each plane's first window starts
  const size_t* layers;  // how many rows after a window's start each of its layers starts
  size_t plane_count, layer_count;
};

// Room for one vector of any instruction set, and a bit for each place of a bucket.
struct alignas(64) Line {
  uint64_t words[8];
};

// How many neighbouring places of a tile's sorted order make one level, where the values are too many for
// each to be one.
constexpr size_t kBucket = 512;

// Finds the level at a rank of each box. Here and below, a negative rank asks for nothing.
struct Sweep {
  const uint16_t* levels;  // of each item: under `level_count`, or that for a gap
  size_t level_count;
  size_t guess;  // a level near the answers, which decides only the speed
  const int32_t* ranks;
  uint16_t* found;
  uint32_t* under;  // unless null: how many of the window's values lie under the level that was found
  Line* scratch;    // level_count + 1 + stride of them
};

// Finds the key at a rank of each box, within the bucket that a sweep found.
struct Refine {
  const uint64_t* order;  // the index of the item at each place, in the low half
  const void* sorted;     // the 8-byte key at each place
  size_t places;
  void* keys;
  Line* masks;     // for each bucket, one for each column of windows and then one for each row of them
  uint8_t* ready;  // whether each bucket's masks are filled in
  Line* scratch;   // stride + rows of them
};

// Items by their distance from the start of a window.
struct Cells {
  const uint32_t* offsets;
  size_t count;
};

// Moves a window of any shape over a tile, as a bit for each place in the tile's sorted order.
struct Walk {
  const uint32_t* places;  // of each item. A gap's is values + 1
  size_t values;
  uint64_t* bits;
  Cells window;
  Cells left, right, top, bottom;  // those with no neighbour in the window on that side
};

// The medians of squares of 3, 5 or 7 items, of any type but int8 and float16.
struct Squares {
  size_t side, channels;
  size_t height, width;  // at least kSquareRows, and a Line
  char kind;
  size_t item_size;
  const char* const* rows = nullptr;        // which need only have the items near their ends
  const char* const* inner_rows = nullptr;  // the items from `begin` to `end` of each
  size_t begin = 0, end = 0;
  char* results = nullptr;
  size_t result_stride = 0;
};

constexpr size_t kSquareRows = 4;  // of windows that are answered together

struct Loops {
  void (*sweep)(const Grid& grid, const Sweep& sweep);
  void (*refine)(const Grid& grid, const Sweep& swept, const Refine& refine);
  void (*walk)(const Grid& grid, const Walk& cells, const rolling::Sought& sought);

  // Returns false, with wrong results, on meeting a NaN, a NaT, or a wide unsigned integer with its top bit
  // set.
  bool (*squares)(const Squares& squares);

  template <Isa>
  static const Loops& of();
};

inline const Loops& active_loops() { return active<Loops>(); }

// Watch::spend, out of line so that no instruction set compiles its own.
void spend(size_t items);

}  // namespace exactile::filters

// A run of points, and the loops of one instruction set over it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"
#include "runtime/search.hpp"

namespace exactile::curves {

// Any instruction set's vectors divide a padded run.
constexpr size_t kBlockSize = 256, kPadding = 8;
constexpr size_t padded(size_t size) { return (size + kPadding - 1) / kPadding * kPadding; }

// What is known of a block's pieces. If they are the `same`, only the first is given. If `consecutive`, each
// point lies between two knots, in the piece after that of the one before.
enum class Pieces { any, same, consecutive };

// A `Position` is a double or an int64_t.
template <class Position>
struct Block {
  alignas(64) Position points[kBlockSize];
  alignas(64) double point_rests[kBlockSize];  // read only if `wide`
  alignas(64) double values[kBlockSize];
  alignas(64) size_t piece[kBlockSize];  // how many knots lie at or before each point
  // Where the next block's points begin, and where its values will go, so that they can be fetched early.
  const void *next_points, *next_values;
  size_t size;     // padded
  bool wide;       // whether a point or a knot is the sum of two doubles
  bool overhangs;  // whether a point may lie outside the knots
  Pieces pieces;
};

// Marks a value that the loops left undecided. Every other NaN that they give is `kNan`.
inline bool is_open(double value) { return std::bit_cast<int64_t>(value) == -1; }

// Two knots or more. The rests are what rounding to a double left out, or null if nothing.
template <class Position>
struct Knots {
  const Position* xs;
  const double *x_rests, *ys, *y_rests;
  size_t count;
  bool plain_values;   // whether each value is exactly its entry in `ys`
  Position low, high;  // what is below `low` gets `left`, and what is above `high` gets `right`
  double left, right;
};

// NaNs count for neither end, and are out of order anywhere.
template <class Position>
struct Extent {
  Position least, greatest;
  bool ascends;
};

constexpr size_t kFewKnots = 48, kPointsPerStart = 16;

template <class Position>
struct BlockLoops {
  Extent<Position> (*survey)(const Block<Position>& block);
  // Each `kPointsPerStart` of a padded run of points have an entry in `starts`. A point's piece is that, and
  // the number of the `count` knots from there that lie at or before it.
  void (*count_knots)(const Position* knots, const size_t* starts, size_t count, const Position* points,
                      size_t size, size_t* pieces);
  // Whether each point i lies at or after `knots[i]` and before `knots[i + 1]`.
  bool (*interleaves)(const Block<Position>& block, const Position* knots);
  // Fills `values`, and says whether none is open. A wrong piece can only leave its point open.
  bool (*round)(Block<Position>& block, const Knots<Position>& knots);

  template <Isa>
  static const BlockLoops& of();
};

// Adds to each piece the number of the `count` knots from there that lie at or before its point.
template <class Position>
void search(const Position* knots, size_t count, const Position* points, size_t size, size_t* pieces) {
  search_in_step(count, size, pieces, [=](size_t i, size_t knot) { return points[i] >= knots[knot]; });
}

// The pieces of a padded run of up to `kBlockSize` points, each of which is from `start` to `start + count`.
template <class Position>
void find_pieces(const Position* knots, size_t start, size_t count, const Position* points, size_t size,
                 size_t* pieces) {
  if (count > kFewKnots) {
    std::fill_n(pieces, size, start);
    return search(knots, count, points, size, pieces);
  }
  // Comparing with every knot takes fewer instructions than a search does.
  size_t starts[kBlockSize / kPointsPerStart];
  std::ranges::fill(starts, start);
  active<BlockLoops<Position>>().count_knots(knots, starts, count, points, size, pieces);
}

}  // namespace exactile::curves

// Bracketing a run of points at once, with the loops of one instruction set.
#pragma once

#include <algorithm>
#include <cstddef>

#include "curves/segment.hpp"

namespace exactile::curves {

// A run of points and their brackets. The arrays are padded to a multiple of `kLanes`.
struct Block {
  static constexpr size_t kSize = 256, kLanes = 4;

  alignas(32) double hi[kSize], lo[kSize];     // The points.
  alignas(32) double low[kSize], high[kSize];  // The brackets' ends.
  size_t piece[kSize];                         // How many knots lie at or before each point.
  const Segment* segment[kSize];               // Only the first is read if `one_segment`.
  // Where the next block's points begin, and where its values will go, so that they can be fetched early.
  const void *next_points, *next_values;
  size_t size;
  double least;  // Of `hi`, unless the points are consecutive.
  bool wide;     // Whether a point or a knot may have a low part. If not, `lo` is not read.
  bool one_segment;
  bool consecutive;  // Whether each point lies in the piece after that of the one before, between two knots.
};

constexpr size_t padded(size_t size) { return (size + Block::kLanes - 1) / Block::kLanes * Block::kLanes; }

// Knots whose values are plain doubles, and whose positions are `xs` plus the first `lows` of `xs_lo`.
struct BinaryKnots {
  const double *xs, *xs_lo, *ys;
  size_t count, lows;
};

constexpr size_t kFewKnots = 48;

// The loops over a block, for one instruction set.
struct BlockLoops {
  // The least and the greatest of `hi`, ignoring NaN.
  void (*span)(const Block& block, double& least, double& greatest);
  // Whether no point is NaN or below the one before it.
  bool (*ascends)(const Block& block);
  // Whether each point i lies at or after `knots[i]` and before `knots[i + 1]`.
  bool (*interleaves)(const Block& block, const double* knots);
  // For each of `size` points, `start` and the number of the `count` knots from there that lie at or before
  // it. `size` is a multiple of `kLanes`. Its time may grow in proportion to `count`.
  void (*search_few)(const double* knots, size_t start, size_t count, const double* points, size_t size,
                     size_t* pieces);
  // Finds each piece by arithmetic, given that the knots from `start` to `start + count` are about evenly
  // spaced, and says whether that proved right. There are `total` knots. It may be null.
  bool (*search_even)(Block& block, const double* knots, size_t start, size_t count, size_t total);
  // Fills `low` and `high`, and says whether they are equal throughout.
  bool (*bracket)(Block& block);
  // The same straight from the knots, without `segment`, and closing the brackets that hold a tie. It is
  // null where making a segment for each point would be no faster.
  bool (*bracket_from_knots)(Block& block, const BinaryKnots& knots);
};

extern const BlockLoops kPortableLoops, kAvx2Loops;
const BlockLoops& active_loops();

// How many knots lie at or before each point, given that it is from `start` to `start + count`. All the
// searches go in step, without branches, so that their loads overlap.
template <class Position>
void search(const Position* knots, size_t start, size_t count, const Position* points, size_t size,
            size_t* pieces) {
  std::fill_n(pieces, size, start);
  for (size_t left = count + 1; left > 1; left -= left / 2) {
    const size_t half = left / 2;
    const Position* const probes = knots + half - 1;
    for (size_t i = 0; i < size; ++i) pieces[i] += half & -size_t(points[i] >= probes[pieces[i]]);
  }
}

}  // namespace exactile::curves

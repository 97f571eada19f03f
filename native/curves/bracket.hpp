// The first try at each point: its value to about 100 bits, rounded from both ends of the error bound.
// Where the two ends round alike, that is the correctly rounded value.
#pragma once

#include <cstddef>

#include "curves/wide.hpp"

namespace exactile::curves {

// The line y + slope * (point - x), which `bracket` computes to within `error` between two knots.
template <class V>
struct Line {
  Pair<V> x, y, slope;
  V error;
};

struct Segment {
  Line<double> line;
  // At a point that is a multiple of `point_grain` or more, a bracket at least `gap_grain` wide holds
  // an exact tie. Both are NaN where no such grains are known.
  double point_grain, gap_grain;
};

// A run of points and their brackets. The arrays are padded to a multiple of `kLanes`.
struct Block {
  static constexpr size_t kSize = 256, kLanes = 4;

  alignas(32) double hi[kSize], lo[kSize];     // The points.
  alignas(32) double low[kSize], high[kSize];  // The brackets' ends.
  size_t piece[kSize];                         // How many knots lie at or before each point.
  const Segment* segment[kSize];               // Only the first is read if `one_segment`.
  size_t size;
  bool wide;  // Whether a point or a knot may have a low part. If not, `lo` is not read.
  bool one_segment;
};

// `offset` is the point less `line.x`. With Y = |y0| + |y1| of the two knots, no term exceeds Y, so each
// rounding or dropped term costs at most 2^-103 Y. An overflow gives NaN, which equals nothing.
template <class V, class Product>
[[gnu::always_inline]] inline void bracket(const Line<V>& line, Pair<V> offset, Product product, V& low,
                                           V& high) {
  const Pair<V> rise = product(line.slope.hi, offset.hi);
  const V rise_rest = rise.lo + (line.slope.hi * offset.lo + line.slope.lo * offset.hi);
  const Pair<V> sum = exact_sum(line.y.hi, rise.hi);
  const V rest = sum.lo + (line.y.lo + rise_rest);
  low = sum.hi + (rest - line.error);
  high = sum.hi + (rest + line.error);
}

// The loops over a block, for one instruction set.
struct BlockLoops {
  // The least and the greatest of `hi`, ignoring NaN.
  void (*span)(const Block& block, double& least, double& greatest);
  // Fills `low` and `high`, and says whether they are equal throughout.
  bool (*bracket)(Block& block);
};

extern const BlockLoops kPortableLoops, kAvx2Loops;

}  // namespace exactile::curves

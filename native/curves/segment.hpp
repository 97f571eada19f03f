// The line between two knots, and the first two tries at a point on it. `V` is a double, or a vector
// of them, so nothing here branches.
#pragma once

#include "exact/wide.hpp"

namespace exactile::curves {

// The line y + slope * (point - x), which `bracket` computes to within `error` between two knots.
template <class V>
struct Line {
  Pair<V> x, y, slope;
  V error;
};

// At a point that is a multiple of `point` or more, a bracket at least `gap` wide holds an exact tie.
// Both are NaN where no such grains are known.
template <class V>
struct Grains {
  V point, gap;
};

struct Segment {
  Line<double> line;
  Grains<double> grains;
};

template <class V, class Product>
[[gnu::always_inline]] inline Line<V> line_through(Pair<V> x0, Pair<V> x1, Pair<V> y0, Pair<V> y1,
                                                   Product product) {
  const V zero{};
  const Pair<V> width = difference(x1, x0), slope = quotient(difference(y1, y0), width, product);
  // The slope and `bracket` together are off by under 2^-99 of the values' size. Positions with a low
  // part subtract inexactly, in proportion to their size, and the last term covers every underflow.
  const V size = absolute(y0.hi) + absolute(y1.hi), reach = absolute(x0.hi) + absolute(x1.hi);
  const auto wide = (x0.lo != 0) | (x1.lo != 0) | (reach > 0x1p53);
  const V relative_error = 0x1p-96 * (1 + (wide ? reach / width.hi : zero));
  // Near the largest double a term may overflow, so the bracket is made NaN and decides nothing.
  const V error = size < 0x1p1020 ? size * relative_error + 0x1p-1000 * (1 + width.hi) : zero + kNan;
  // Rounding is monotonic, so all that lies between two values that round alike does too.
  const auto flat = y0.hi == y1.hi;
  return {x0,
          {y0.hi, flat ? zero : y0.lo},
          {flat ? zero : slope.hi, flat ? zero : slope.lo},
          flat ? zero : error};
}

// A point's value to about 100 bits, rounded from both ends of the error bound. Where the two ends
// round alike, that is the correctly rounded value.
//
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

// Let m be the midpoint of a bracket's ends, and K the values' common denominator. Then
//   (value - m) K width = (K y0 - K m) width + (K y1 - K y0) (point - x0)
// is smaller than `bound`. If each product on the right is a multiple of a power of two no smaller
// than `bound`, the sum is 0, and the value is m.
//
// `x` and `y` hold the lowest bits of the two positions, and of the two values' numerators.
template <class V>
[[gnu::always_inline]] inline Grains<V> grains_of(V error, V width, V denominator, const V (&x)[2],
                                                  const V (&y)[2]) {
  const V bound = 8 * error * width * denominator;
  const V x_bit = x[0] < x[1] ? x[0] : x[1], y_bit = y[0] < y[1] ? y[0] : y[1];
  const V usable = ((bound > 0x1p-900) & (x_bit * y_bit > bound)) ? bound : V{} + kNan;
  return {usable / y_bit, 2 * usable / x_bit};
}

// Whether a bracket with unequal ends provably holds their exact midpoint.
template <class V>
[[gnu::always_inline]] inline auto holds_tie(Grains<V> grains, V point_bit, V low, V high) {
  return (high - low >= grains.gap) & (high - low < kInfinity) & (point_bit >= grains.point);
}

// Adding half the gap is itself a tie, which the processor rounds to even.
template <class V>
[[gnu::always_inline]] inline V even_of(V low, V high) {
  return low + (high - low) / 2;
}

}  // namespace exactile::curves

// The first two tries at a point between two knots. `V` is a double, or a vector of them, so nothing here
// branches.
#pragma once

#include "exact/wide.hpp"

namespace exactile::curves {

template <class V>
[[gnu::always_inline]] inline auto precedes(Pair<V> a, Pair<V> b) {
  return (a.hi < b.hi) | ((a.hi == b.hi) & (a.lo < b.lo));
}

// A 64-bit number of either sign, exactly. `flip` is its sign bit if it has one. There is no conversion
// instruction, so this is vectorised on any processor.
template <class V, class Words>
[[gnu::always_inline]] inline Pair<V> widen_bits(Words bits, uint64_t flip) {
  constexpr uint64_t kHighExponent = 0x4530000000000000, kLowExponent = 0x4330000000000000;  // 2^84 and 2^52
  const V high = __builtin_bit_cast(V, (bits ^ flip) >> 32 | kHighExponent) - (0x1p84 + double(flip));
  const V low = __builtin_bit_cast(V, (bits & 0xffffffff) | kLowExponent) - 0x1p52;
  const V sum = high + low;
  return {sum, low - (sum - high)};
}

// A point's distance from the knot before it, and that knot's from the next.
template <class V>
struct Along {
  Pair<V> offset, width;
  V slack{};  // 0 where both are exact, and otherwise the positions' size in widths
};

template <class V>
[[gnu::always_inline]] inline Along<V> along_wide(Pair<V> point, Pair<V> x0, Pair<V> x1) {
  const Pair<V> width = difference(x1, x0);
  return {difference(point, x0), width, (absolute(x0.hi) + absolute(x1.hi)) / absolute(width.hi)};
}

// How far along its segment a point lies, to within 2^-100 (1 + slack). The rest is NaN where a term could
// underflow.
template <class V, class Product>
[[gnu::always_inline]] inline Pair<V> share_of(const Along<V>& along, Product product) {
  const auto& [offset, width, slack] = along;
  const V inverse = 1 / width.hi, share = offset.hi * inverse;
  const Pair<V> back = product(share, width.hi);
  const V rest = (((offset.hi - back.hi) - back.lo) + (offset.lo - share * width.lo)) * inverse;
  const auto is_safe = (width.hi > 0x1p-900) & (width.hi < 0x1p900);
  return {share, is_safe ? rest : V{} + kNan};
}

// A value, rounded from both ends of its error bound. Where the two round alike, that is the correctly
// rounded value. They are NaN where a term could overflow or underflow.
template <class V>
struct Bracket {
  V low, high, error;
};

// y0 + (y1 - y0) * share. With Y = |y0| + |y1|, no term exceeds Y, and the roundings and dropped terms come
// to under 2^-99 Y.
template <class V, class Product>
[[gnu::always_inline]] inline Bracket<V> bracket(Pair<V> share, V slack, Pair<V> y0, Pair<V> y1,
                                                 Product product) {
  const Pair<V> rise = exact_sum(y1.hi, -y0.hi), risen = product(rise.hi, share.hi);
  const Pair<V> sum = exact_sum(y0.hi, risen.hi);
  const V risen_rest = (risen.lo + (rise.lo + (y1.lo - y0.lo)) * share.hi) + rise.hi * share.lo;
  const V rest = sum.lo + (y0.lo + risen_rest), size = absolute(y0.hi) + absolute(y1.hi);
  const V error = size < 0x1p1020 ? size * (0x1p-96 * (1 + slack)) + 0x1p-1000 : V{} + kNan;
  return {sum.hi + (rest - error), sum.hi + (rest + error), error};
}

// The largest powers of two that are known to divide a segment's width, a point's offset, and the
// numerators of both values.
template <class V>
struct Grains {
  V width, offset, values;
};

// Whether a bracket with unequal ends provably holds their exact midpoint m. With K the values' common
// denominator,
//   (value - m) K width = (K y0 - K m) width + (K y1 - K y0) offset
// is smaller than `bound`. If each product on the right is a multiple of a power of two no smaller than
// `bound`, the sum is 0.
template <class V>
[[gnu::always_inline]] inline auto holds_tie(const Bracket<V>& bracket, V width, V denominator,
                                             const Grains<V>& grains) {
  const V bound = 8 * bracket.error * width * denominator, gap = bracket.high - bracket.low;
  return (bound > 0x1p-900) & (gap < kInfinity) & (gap * grains.width > 2 * bound) &
         (grains.values * grains.width > bound) & (grains.values * grains.offset > bound);
}

// Adding half the gap is itself a tie, which the processor rounds to even.
template <class V>
[[gnu::always_inline]] inline V even_end(const Bracket<V>& bracket) {
  return bracket.low + (bracket.high - bracket.low) / 2;
}

}  // namespace exactile::curves

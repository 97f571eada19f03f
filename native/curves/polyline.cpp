// One point of a polyline: its segment, its error bound, and its exact rounding.
#include "curves/polyline.hpp"

#include <algorithm>

#include "curves/expansion.hpp"

namespace exactile::curves {
namespace {

// The double nearest to numerator / denominator / scale, for a positive denominator and a power of two.
std::optional<double> round_quotient(const Expansion& numerator, const Expansion& denominator, double scale) {
  if (numerator.lost() || denominator.lost()) return std::nullopt;
  if (numerator.sign() == 0) return 0.0;
  const double estimate = numerator.estimate() / denominator.estimate();
  if (!(std::abs(estimate) > 0x1p-900)) return std::nullopt;

  // Each turn moves one double toward the quotient, and the estimate is only a few away.
  for (double guess = estimate / scale;;) {
    Expansion rest = numerator;
    const int side = rest.add_product(denominator, -guess * scale).sign();
    if (rest.lost()) return std::nullopt;
    if (side == 0) return guess;
    const double next = std::nextafter(guess, side * kInfinity);
    const int past_midpoint = side * rest.add_product(denominator, (guess - next) * scale / 2).sign();
    if (rest.lost()) return std::nullopt;
    if (past_midpoint < 0) return guess + 0.0;
    if (past_midpoint == 0) return (std::bit_cast<uint64_t>(guess) & 1 ? next : guess) + 0.0;
    guess = next;
  }
}

Expansion times(const Expansion& value, Wide whole) {
  return whole.hi == 1 ? value : Expansion().add_product(value, Expansion(whole));
}

// (point - knot) times the knot's denominator, with the sign `direction`.
Expansion distance(Wide point, const Ratio& knot, double direction) {
  Expansion result(knot.numerator, -direction);
  return result.add_product(Expansion(point, direction), Expansion(knot.denominator));
}

}  // namespace

bool Polyline::well_formed() const {
  const size_t size = xs_.size();
  if (size == 0 || size != ys_.size()) return false;
  const double* const x = xs_.rounded();
  bool ordered = std::isfinite(x[0]) && std::isfinite(x[size - 1]);
  for (size_t i = 1; i < size; ++i) ordered &= x[i - 1] <= x[i];
  for (size_t i = 1; i < size && !xs_.plain(); ++i) ordered &= !precedes(xs_.near(i), xs_.near(i - 1));
  return ordered;
}

std::optional<double> Polyline::at(Wide point) const {
  if (const auto value = outside(point)) return value;
  const size_t piece = piece_of(point);
  const Segment segment = segment_of(piece);
  double low, high;
  bracket(segment.line, difference(point, segment.line.x), exact_product, low, high);
  if (low == high) return low;
  return holds_tie(segment, point, low, high) ? even_of(low, high) : settle(point, piece);
}

size_t Polyline::piece_of(Wide point) const {
  size_t first = 0, last = xs_.size();
  while (first < last) {
    const size_t middle = (first + last) / 2;
    precedes(point, xs_.near(middle)) ? last = middle : first = middle + 1;
  }
  return first;
}

Segment Polyline::segment_of(size_t piece) const {
  const size_t lower = std::max<size_t>(piece, 1) - 1, upper = std::min(piece, xs_.size() - 1);
  const Wide x0 = xs_.near(lower), x1 = xs_.near(upper), y0 = ys_.near(lower), y1 = ys_.near(upper);
  // Rounding is monotonic, so all that lies between two values that round alike does too.
  if (y0.hi == y1.hi) return {{{0, 0}, {y0.hi, 0}, {0, 0}, 0}, kNan, kNan};
  // Near the largest double a term may overflow, so the bracket is made NaN and decides nothing.
  const double size = std::abs(y0.hi) + std::abs(y1.hi);
  if (!(size < 0x1p1020)) return {{{0, 0}, {0, 0}, {0, 0}, kNan}, kNan, kNan};

  // The slope and `bracket` together are off by under 2^-99 of the values' size. Positions with a low
  // part subtract inexactly, in proportion to their size, and the last term covers every underflow.
  const Wide width = difference(x1, x0);
  const double reach = std::abs(x0.hi) + std::abs(x1.hi);
  const bool wide = x0.lo != 0 || x1.lo != 0 || reach > 0x1p53;
  const double relative_error = 0x1p-96 * (wide ? 1 + reach / width.hi : 1);
  const double error = size * relative_error + 0x1p-1000 * (1 + width.hi);
  Segment segment{{x0, y0, quotient(difference(y1, y0), width), error}, kNan, kNan};

  // Let m be the midpoint of a bracket's ends, and K the values' common denominator. Then
  //   (value - m) K width = (K y0 - K m) width + (K y1 - K y0) (point - x0)
  // is smaller than `bound`. If each product on the right is a multiple of a power of two no smaller
  // than `bound`, the sum is 0, and the value is m.
  if (!xs_.exact(lower).binary() || !xs_.exact(upper).binary()) return segment;
  const Ratio r0 = ys_.exact(lower), r1 = ys_.exact(upper);
  if (std::isnan(r0.numerator.hi + r1.numerator.hi)) return segment;
  const double bound = 8 * error * width.hi * r0.denominator.hi * r1.denominator.hi;
  const double x_bit = std::min(lowest_bit(x0), lowest_bit(x1));
  const double y_bit = std::min(lowest_bit(r0.numerator), lowest_bit(r1.numerator));
  if (bound > 0x1p-900 && x_bit * y_bit > bound) {
    segment.point_grain = bound / y_bit;
    segment.gap_grain = 2 * bound / x_bit;
  }
  return segment;
}

std::optional<double> Polyline::outside(Wide point) const {
  if (left_ && precedes(point, xs_.near(0))) return left_;
  if (right_ && precedes(xs_.near(xs_.size() - 1), point)) return right_;
  return std::nullopt;
}

std::optional<double> Polyline::settle(Wide point, size_t piece) const {
  if (std::isnan(point.hi)) return kNan;
  const double* const y = ys_.rounded();
  if (piece == 0) return y[0];
  if (piece == xs_.size() || !precedes(xs_.near(piece - 1), point)) return y[piece - 1];
  if (!std::isfinite(y[piece - 1]) || !std::isfinite(y[piece])) {
    const double sum = y[piece - 1] + y[piece];
    return std::isnan(sum) ? kNan : sum;  // One NaN, whichever sign the processor gives its own.
  }
  return round_exactly(point, piece);
}

// The value is the mean of the two knots' values, each weighted by the distance to the other knot.
std::optional<double> Polyline::round_exactly(Wide point, size_t piece) const {
  const Ratio x0 = xs_.exact(piece - 1), x1 = xs_.exact(piece), y0 = ys_.exact(piece - 1),
              y1 = ys_.exact(piece);
  const double size = std::max(std::abs(ys_.rounded()[piece - 1]), std::abs(ys_.rounded()[piece]));
  const double scale = size < 0x1p-400 ? 0x1p700 : size > 0x1p400 ? 0x1p-700 : 1;
  const Expansion weight0 = times(times(distance(point, x1, -1), x0.denominator), y1.denominator);
  const Expansion weight1 = times(times(distance(point, x0, 1), x1.denominator), y0.denominator);
  Expansion sum, total;
  sum.add_product(weight0, Expansion(y0.numerator, scale))
      .add_product(weight1, Expansion(y1.numerator, scale));
  total.add_product(weight0, Expansion(y0.denominator)).add_product(weight1, Expansion(y1.denominator));
  return round_quotient(sum, total, scale);
}

}  // namespace exactile::curves

// One point of a polyline: finding its segment, and trying each way to round its value.
#include "curves/polyline.hpp"

#include <algorithm>

#include "curves/close_calls.hpp"

namespace exactile::curves {

bool Polyline::well_formed() const {
  const size_t size = xs_.size();
  if (size == 0 || size != ys_.size()) return false;
  const double* const x = xs_.rounded();
  // A sum of doubles, because the compiler vectorises no other way of noting a fall.
  double falls[4] = {};
  size_t next = 1;
  for (; next + 4 <= size; next += 4) {
    for (size_t lane = 0; lane < 4; ++lane) falls[lane] += x[next + lane - 1] <= x[next + lane] ? 0.0 : 1.0;
  }
  bool ordered = std::isfinite(x[0]) && std::isfinite(x[size - 1]) && std::ranges::max(falls) == 0;
  for (; next < size; ++next) ordered &= x[next - 1] <= x[next];
  for (size_t i = 1; i < size && !xs_.plain(); ++i) {
    if (x[i] == x[i - 1]) ordered &= !precedes(xs_.near(i), xs_.near(i - 1));
  }
  return ordered;
}

std::optional<double> Polyline::at(Wide point) const {
  if (const auto value = outside(point)) return value;
  const size_t piece = piece_of(point);
  const Segment segment = segment_of(piece);
  double low, high;
  bracket(segment.line, difference(point, segment.line.x), exact_product, low, high);
  if (low == high) return low;
  return holds_tie(segment.grains, lowest_bit(point), low, high) ? even_of(low, high) : settle(point, piece);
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
  const Wide x0 = xs_.near(lower), x1 = xs_.near(upper);
  Segment segment{line_through(x0, x1, ys_.near(lower), ys_.near(upper), exact_product), {kNan, kNan}};
  const Ratio y0 = ys_.exact(lower), y1 = ys_.exact(upper);
  if (xs_.exact(lower).binary() && xs_.exact(upper).binary() &&
      !std::isnan(y0.numerator.hi + y1.numerator.hi)) {
    segment.grains =
        grains_of(segment.line.error, difference(x1, x0).hi, y0.denominator.hi * y1.denominator.hi,
                  {lowest_bit(x0), lowest_bit(x1)}, {lowest_bit(y0.numerator), lowest_bit(y1.numerator)});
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
  if (piece == 0) return y[0] + 0.0;
  if (piece == xs_.size() || !precedes(xs_.near(piece - 1), point)) return y[piece - 1] + 0.0;
  if (!std::isfinite(y[piece - 1]) || !std::isfinite(y[piece])) {
    const double sum = y[piece - 1] + y[piece];
    return std::isnan(sum) ? kNan : sum;  // One NaN, whichever sign the processor gives its own.
  }
  return round_exactly(point, xs_.exact(piece - 1), xs_.exact(piece), ys_.exact(piece - 1), ys_.exact(piece));
}

}  // namespace exactile::curves

// One point of a polyline: finding its segment, and trying each way to round its value.
#include "curves/polyline.hpp"

#include <algorithm>

#include "curves/bracket.hpp"
#include "curves/close_calls.hpp"

namespace exactile::curves {

bool Polyline::well_formed() const {
  const size_t size = xs_.size();
  if (size == 0 || size != ys_.size()) return false;
  if (xs_.integers()) return std::is_sorted(xs_.integers(), xs_.integers() + size);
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

std::optional<double> Polyline::at(Wide point, size_t likely_piece) const {
  if (std::isnan(point.hi)) return kNan;
  const size_t piece = piece_of(point, likely_piece);
  if (piece == 0) return left_.value_or(value_of(0));
  if (!precedes(xs_.near(piece - 1), point)) return value_of(piece - 1);
  if (piece == xs_.size()) return right_.value_or(value_of(piece - 1));
  const double y0 = value_of(piece - 1), y1 = value_of(piece);
  if (y0 == y1) return y0;
  if (std::isfinite(y0) && std::isfinite(y1)) return between(point, piece - 1);
  return std::isnan(y0 + y1) ? kNan : y0 + y1;
}

size_t Polyline::piece_of(Wide point, size_t likely) const {
  size_t first = 0, last = xs_.size();
  if (likely > 0 && !precedes(point, xs_.near(likely - 1))) first = likely;
  if (likely < last && precedes(point, xs_.near(likely))) last = likely;
  while (first < last) {
    const size_t middle = (first + last) / 2;
    precedes(point, xs_.near(middle)) ? last = middle : first = middle + 1;
  }
  return first;
}

// There is one zero and one NaN, whichever sign they came with.
double Polyline::value_of(size_t knot) const {
  const double value = ys_.rounded()[knot];
  return std::isnan(value) ? kNan : value + 0.0;
}

std::optional<double> Polyline::between(Wide point, size_t lower) const {
  const Along<double> along = along_wide(point, xs_.near(lower), xs_.near(lower + 1));
  const Bracket<double> found = bracket(share_of(along, exact_product), along.slack, ys_.near(lower),
                                        ys_.near(lower + 1), exact_product);
  if (found.low == found.high) return found.low;

  const Ratio x0 = xs_.exact(lower), x1 = xs_.exact(lower + 1);
  const Ratio y0 = ys_.exact(lower), y1 = ys_.exact(lower + 1);
  if (x0.binary() && x1.binary() && !std::isnan(y0.numerator.hi + y1.numerator.hi)) {
    const double start = lowest_bit(x0.numerator);
    const Grains<double> grains{std::min(start, lowest_bit(x1.numerator)), std::min(start, lowest_bit(point)),
                                std::min(lowest_bit(y0.numerator), lowest_bit(y1.numerator))};
    if (holds_tie(found, along.width.hi, y0.denominator.hi * y1.denominator.hi, grains))
      return even_end(found);
  }
  return round_exactly(point, x0, x1, y0, y1);
}

}  // namespace exactile::curves

#include "curves/close_calls.hpp"

#include <algorithm>

#include "exact/expansion.hpp"
#include "exact/interpolate.hpp"

namespace exactile::curves {
namespace {

bool is_double(const Ratio& number) { return number.binary() && number.numerator.lo == 0; }

// The share of its segment that lies before `point`, if two int64 can hold it.
std::optional<Way> way_to(Wide point, Wide x0, Wide x1) {
  const double unit = std::min({lowest_bit(point), lowest_bit(x0), lowest_bit(x1)});
  if (!((x1.hi - x0.hi) / unit <= 0x1p60 && std::max(absolute(x0.hi), absolute(x1.hi)) / unit < 0x1p100)) {
    return std::nullopt;
  }
  const auto units = [unit](Wide number) { return i128(number.hi / unit) + i128(number.lo / unit); };
  const i128 width = units(x1) - units(x0), done = units(point) - units(x0);
  const Way way{int64_t(done), int64_t(width)};
  return way.denominator == width && way.valid() ? std::optional(way) : std::nullopt;
}

// Two doubles are interpolated just as a percentile's neighbours are.
std::optional<double> in_integers(Way way, double y0, double y1) {
  constexpr FloatFormat kDouble = FloatFormat::of_size(sizeof(double));
  const auto found = between_floats(ordinal_of_double(y0), ordinal_of_double(y1), way, kDouble, kDouble);
  return found ? std::optional(double_of_ordinal(*found)) : std::nullopt;
}

// The double nearest to numerator / denominator / scale, where `scale` is a power of two.
std::optional<double> round_quotient(const Expansion& numerator, const Expansion& denominator, double scale) {
  if (numerator.lost() || denominator.lost() || denominator.sign() <= 0) return std::nullopt;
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

// For what 128 bits can't hold. The value is the mean of the two knots' values, each weighted by the
// distance to the other knot.
std::optional<double> in_expansions(Wide point, const Ratio& x0, const Ratio& x1, const Ratio& y0,
                                    const Ratio& y1) {
  const double size =
      std::max(absolute(y0.numerator.hi / y0.denominator.hi), absolute(y1.numerator.hi / y1.denominator.hi));
  const double scale = size < 0x1p-400 ? 0x1p700 : size > 0x1p400 ? 0x1p-700 : 1;
  const Expansion weight0 = times(times(distance(point, x1, -1), x0.denominator), y1.denominator);
  const Expansion weight1 = times(times(distance(point, x0, 1), x1.denominator), y0.denominator);
  Expansion sum, total;
  sum.add_product(weight0, Expansion(y0.numerator, scale))
      .add_product(weight1, Expansion(y1.numerator, scale));
  total.add_product(weight0, Expansion(y0.denominator)).add_product(weight1, Expansion(y1.denominator));
  return round_quotient(sum, total, scale);
}

}  // namespace

std::optional<double> round_exactly(Wide point, const Ratio& x0, const Ratio& x1, const Ratio& y0,
                                    const Ratio& y1) {
  if (x0.binary() && x1.binary() && is_double(y0) && is_double(y1)) {
    if (const auto way = way_to(point, x0.numerator, x1.numerator))
      return in_integers(*way, y0.numerator.hi, y1.numerator.hi);
  }
  return in_expansions(point, x0, x1, y0, y1);
}

}  // namespace exactile::curves

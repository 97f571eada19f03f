#include "curves/column.hpp"

#include <array>

#include "exact/decimal.hpp"
#include "exact/expansion.hpp"

namespace exactile::curves {
namespace {

constexpr int kMostPlaces = 45;  // 5^45 is the last power of five that two doubles hold.

constexpr auto kPowersOfFive = [] {
  std::array<Wide, kMostPlaces + 1> powers{};
  i128 power = 1;
  for (Wide& entry : powers) {
    entry.hi = double(power);
    entry.lo = double(power - i128(entry.hi));
    power *= 5;
  }
  return powers;
}();

}  // namespace

std::optional<Number> as_typed(double value) {
  if (!(std::abs(value) < 0x1p53)) return std::nullopt;
  if (value == double(int64_t(value))) return Number{{value, 0}, {{value, 0}, {1, 0}}};

  auto [digits, exponent] = shortest_decimal(value);
  int places = -exponent;
  if (places > kMostPlaces) return std::nullopt;

  // digits / 10^places, with the twos moved into the numerator's exponent.
  const double twos = 1.0 / double(int64_t{1} << places);
  for (; places > 0 && digits % 5 == 0; --places) digits /= 5;
  const Wide whole = widen(digits);
  const Ratio exact{{whole.hi * twos, whole.lo * twos}, kPowersOfFive[places]};
  Expansion rest(exact.numerator);
  rest.add_product(Expansion(exact.denominator), -value);
  return Number{{value, rest.estimate() / exact.denominator.hi}, exact};
}

}  // namespace exactile::curves

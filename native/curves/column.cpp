#include "curves/column.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "curves/expansion.hpp"

namespace exactile::curves {
namespace {

constexpr int kMostPlaces = 45;  // 5^45 is the last power of five that two doubles hold.

constexpr auto kPowersOfFive = [] {
  std::array<Wide, kMostPlaces + 1> powers{};
  __int128 power = 1;
  for (Wide& entry : powers) {
    entry.hi = double(power);
    entry.lo = double(power - __int128(entry.hi));
    power *= 5;
  }
  return powers;
}();

}  // namespace

std::optional<Number> shortest_decimal(double value) {
  if (!(std::abs(value) < 0x1p53)) return std::nullopt;
  if (value == double(int64_t(value))) return Number{{value, 0}, {{value, 0}, {1, 0}}};

  char text[32];
  char* const end = std::to_chars(text, text + sizeof text, value, std::chars_format::scientific).ptr;
  const char* const mark = std::find(text, end, 'e');
  int64_t digits = 0;
  int places = -1, exponent = 0;
  for (const char* letter = text; letter < mark; ++letter) {
    if (*letter < '0') continue;  // The sign and the point.
    digits = digits * 10 + (*letter - '0');
    ++places;
  }
  std::from_chars(mark + 1 + (mark[1] == '+'), end, exponent);
  places -= exponent;
  if (places > kMostPlaces) return std::nullopt;

  // digits / 10^places, with the twos moved into the numerator's exponent.
  const double twos = std::copysign(1.0 / double(int64_t{1} << places), value);
  for (; places > 0 && digits % 5 == 0; --places) digits /= 5;
  const Wide whole = widen(digits);
  const Ratio exact{{whole.hi * twos, whole.lo * twos}, kPowersOfFive[places]};
  Expansion rest(exact.numerator);
  rest.add_product(Expansion(exact.denominator), -value);
  return Number{{value, rest.estimate() / exact.denominator.hi}, exact};
}

}  // namespace exactile::curves

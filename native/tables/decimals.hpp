// One number in a cell: its spellings, and the float nearest to it.
#pragma once

#include <algorithm>
#include <bit>

#include "exact/powers.hpp"
#include "runtime/system.hpp"
#include "tables/parse.hpp"

namespace exactile::tables {

inline constexpr uint64_t kExactLimit = uint64_t{1} << 53;

struct Number {
  State state = kBad;
  bool whole = true;
  int64_t integer = 0;
  double real = 0;
};

// The number `digits` times 10**exponent. The digits have no zero at either end, so 0 has none.
struct Decimal {
  std::string digits;
  int64_t exponent = 0;
  bool negative = false, scientific = false;
  State state = kBad;
};

// Reads signs, thousands separators, exponents and any count of digits. Gives whether that is all of `cell`.
bool read_decimal(Text cell, const Notation& notation, Decimal& decimal);

Number number_of(const Decimal& decimal);

// Without the spaces at either end, no-break ones too.
Text trim_all_spaces(Text text);

inline Number of_integer(uint64_t size, bool negative, State state) {
  const auto integer = static_cast<int64_t>(negative ? 0 - size : size);
  return {size > kExactLimit ? kLargeInteger : state, true, integer, static_cast<double>(integer)};
}

// The float nearest to digits / 10**places, for digits above 0 and places below kFives.size().
inline double quotient(uint64_t digits, int places) {
  if (digits <= kExactLimit && places < static_cast<int>(std::size(kTens)))
    return static_cast<double>(static_cast<int64_t>(digits)) / kTens[places];
  // A quotient of 62 or 63 bits, made odd if inexact, rounds to 53 bits as the true one does.
  const uint64_t divisor = kFives[places];
  const int shift = 62 + std::countl_zero(digits) - std::countl_zero(divisor);
  if (shift < 0) return static_cast<double>(digits);
  const u128 dividend = static_cast<u128>(digits) << shift;
  const auto ratio = static_cast<uint64_t>(dividend / divisor);
  const bool inexact = ratio * divisor != static_cast<uint64_t>(dividend);
  const auto scale = std::bit_cast<double>(static_cast<uint64_t>(1023 - shift - places) << 52);
  return static_cast<double>(static_cast<int64_t>(ratio | inexact)) * scale;
}

inline State state_of_three_after(char separator) { return separator == ',' ? kEitherComma : kEitherPoint; }

// Stores number_in(cell) for each cell: as int64 while all are whole, and from then on as float64.
template <class Read>
Parsed store_numbers(const Cells& cells, int64_t* values, uint8_t* states, Read&& number_in) {
  Parsed parsed;
  const Text* items = cells.items.data();
  for (size_t row = 0, size = cells.items.size(); row < size; ++row) {
    const Number number = number_in(items[row]);
    if (parsed.whole && !number.whole) {
      for (size_t i = 0; i < row; ++i) values[i] = std::bit_cast<int64_t>(static_cast<double>(values[i]));
      parsed.whole = false;
    }
    values[row] = parsed.whole ? number.integer : std::bit_cast<int64_t>(number.real);
    states[row] = number.state;
    parsed.seen |= 1u << number.state;
  }
  return parsed;
}

}  // namespace exactile::tables

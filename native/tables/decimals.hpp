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

// The float nearest to digits / 10**places, for places below kFives.size(), and digits above 0 from 20
// places.
inline double quotient(uint64_t digits, int places) {
  // Up to 2**53 would do, but then numbers with all their digits would take either way by chance.
  if (digits < 1'000'000'000'000'000 && places < static_cast<int>(std::size(kTens)))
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

// Stores number_in(row) for each row: as int64 while all are whole, and from then on as float64.
template <class Read>
Parsed store_numbers(size_t size, int64_t* values, uint8_t* states, Read&& number_in) {
  size_t row = 0;
  unsigned seen = 0;
  for (; row < size; ++row) {
    const Number number = number_in(row);
    if (!number.whole) break;
    values[row] = number.integer, states[row] = number.state, seen |= 1u << number.state;
  }
  if (row == size) return {seen, true};
  for (size_t i = 0; i < row; ++i) values[i] = std::bit_cast<int64_t>(static_cast<double>(values[i]));
  for (; row < size; ++row) {
    const Number number = number_in(row);
    values[row] = std::bit_cast<int64_t>(number.real), states[row] = number.state, seen |= 1u << number.state;
  }
  return {seen, false};
}

}  // namespace exactile::tables

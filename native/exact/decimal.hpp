// A float as it was typed: the shortest decimal that gives it back.
#pragma once

#include <bit>
#include <charconv>
#include <cstdint>

#include "exact/powers.hpp"
#include "runtime/system.hpp"

namespace exactile {

// digits * 10^exponent
struct Decimal {
  int64_t digits;
  int exponent;
};

template <class Float>
Decimal decimal_by_printing(Float finite) {
  char text[32];  // [-]d[.ddd]e±dd
  const char* end = std::to_chars(text, text + sizeof text, finite, std::chars_format::scientific).ptr;
  const char* at = text + (text[0] == '-');
  Decimal decimal{0, 1};
  for (; at < end && *at != 'e'; ++at) {
    if (*at == '.') continue;
    decimal.digits = decimal.digits * 10 + (*at - '0');
    --decimal.exponent;
  }
  int power = 0;
  if (at < end) std::from_chars(at + 1 + (at[1] == '+'), end, power);
  return {text[0] == '-' ? -decimal.digits : decimal.digits, decimal.exponent + power};
}

// The shortest decimal, perhaps with zeros at the end of its 17 digits.
//
// Scale by the power of ten that makes the gap between floats 1 to 10 wide. The decimals that round to
// this float then include at most one multiple of ten, which is the shortest; failing that, the nearest
// whole number is. For everyday magnitudes all of this is exact in 128 bits.
inline Decimal padded_decimal(double finite) {
  constexpr uint64_t kHiddenBit = uint64_t{1} << 52;
  if (finite == 0) return {0, 0};
  const auto bits = std::bit_cast<uint64_t>(finite);
  const int exponent = int(bits >> 52 & 0x7FF) - 1075;
  if (exponent > -2 || exponent < -84) return decimal_by_printing(finite);
  const uint64_t size = (bits & (kHiddenBit - 1)) | kHiddenBit;
  const int places = (-exponent * 1233 >> 12) + 1;  // 1233/4096 is log10(2), closely enough here
  const int shift = -exponent - places;             // from 1 to 58
  const uint64_t gap = kFives[places], one = uint64_t{1} << shift;
  const u128 scaled = static_cast<u128>(size) * gap;
  const auto whole = static_cast<uint64_t>(scaled >> shift);
  const uint64_t rest = static_cast<uint64_t>(scaled) & (one - 1);
  const uint64_t last = whole % 10, above_ten = last * one + rest;
  // The gap below a power of two is half as wide.
  if (size == kHiddenBit && above_ten) return decimal_by_printing(finite);
  // The gap is odd, so no multiple of ten lies exactly half of it away.
  uint64_t digits = whole + (2 * rest + (whole & 1) > one);
  // Masks, not branches: for full-precision data these two tests are coin flips.
  const uint64_t down = above_ten <= gap / 2, up = 10 * one - above_ten <= gap / 2;
  digits += (whole - last + 10 * up - digits) & (0 - (down | up));
  return {finite < 0 ? -static_cast<int64_t>(digits) : static_cast<int64_t>(digits), -places};
}

inline Decimal shortest_decimal(double finite) {
  Decimal decimal = padded_decimal(finite);
  const auto drop = [&](int zeros, int64_t power) {
    if (decimal.digits % power == 0) decimal = {decimal.digits / power, decimal.exponent + zeros};
  };
  if (decimal.digits == 0) return decimal;
  drop(8, 100'000'000), drop(8, 100'000'000), drop(4, 10'000), drop(2, 100), drop(1, 10);
  return decimal;
}

inline Decimal shortest_decimal(float finite) { return decimal_by_printing(finite); }

// value * base^times, or false where that passes 2^120, which leaves room to add a few such terms.
inline bool scale_up(i128& value, int base, int times) {
  constexpr i128 kRoom = i128(1) << 116;
  for (; times > 0 && value != 0; --times) {
    if (value > kRoom || value < -kRoom) return false;
    value *= base;
  }
  return true;
}

}  // namespace exactile

// `exactile.exact`'s interpolation and rounding, in 128-bit integers, for when there are millions of
// results. Each function returns the exact value rounded once, or nothing where it can't; it never
// approximates.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "exact/decimal.hpp"

namespace exactile {

// The way from the lower value to the upper one. The numerator lies in [-denominator,
// 2 * denominator], the ends being passed only by extrapolation.
struct Way {
  static constexpr int64_t kLargestDenominator = int64_t(1) << 61;
  int64_t numerator, denominator;

  bool valid() const {
    return denominator > 0 && denominator <= kLargestDenominator && numerator >= -denominator &&
           numerator <= 2 * denominator;
  }
};

// A result's ordinal, or nothing. GCC passes a std::optional through memory in two parts and reads it back as
// one, which stalls the processor for as long as the rounding takes.
struct Rounded {
  Rounded(std::nullopt_t = std::nullopt) {}
  Rounded(int64_t ordinal) : ordinal(ordinal), exists(true) {}

  explicit operator bool() const { return exists; }
  int64_t operator*() const { return ordinal; }
  bool operator==(const Rounded&) const = default;

  int64_t ordinal = 0;
  bool exists = false;
};

// An IEEE 754 binary format. A float is held as its ordinal: the bits of its magnitude, negated for
// a negative value, so that ordinals order as the values do and both zeros are 0.
struct FloatFormat {
  int fraction_bits;
  int least_exponent;  // of the smallest subnormal
  int64_t infinity;

  static constexpr FloatFormat of_size(size_t bytes) {
    if (bytes == 2) return {10, -24, 0x7c00};
    if (bytes == 4) return {23, -149, 0x7f800000};
    return {52, -1074, 0x7ff0000000000000};
  }
};

// The sign is used as a mask, since a branch on it can't be foreseen.
[[gnu::always_inline]] inline double double_of_ordinal(int64_t ordinal) {
  const uint64_t sign = uint64_t(ordinal >> 63);
  return std::bit_cast<double>(((uint64_t(ordinal) ^ sign) - sign) ^ sign << 63);
}

[[gnu::always_inline]] inline float float_of_ordinal(int64_t ordinal) {
  const uint32_t sign = uint32_t(ordinal >> 63);
  return std::bit_cast<float>(((uint32_t(ordinal) ^ sign) - sign) ^ sign << 31);
}

inline int64_t ordinal_of_double(double value) {
  const int64_t bits = std::bit_cast<int64_t>(value);
  return bits < 0 ? INT64_MIN - bits : bits;
}

inline int bit_length(u128 value) {
  const uint64_t high = uint64_t(value >> 64);
  return high ? 64 + std::bit_width(high) : std::bit_width(uint64_t(value));
}

inline u128 magnitude(i128 value) { return u128(value ^ value >> 127) - u128(value >> 127); }

// The ordinal nearest to (size + a little, if `inexact`) / denominator * 2^exponent. An inexact size
// must be at least 63 bits longer than the denominator.
[[gnu::always_inline]] inline Rounded round_ratio(bool negative, u128 size, bool inexact,
                                                  uint64_t denominator, int exponent, FloatFormat format) {
  if (size == 0) return 0;
  const int excess = bit_length(size) - int(std::bit_width(denominator)) - 63;
  if (excess > 0) inexact |= (size << (128 - excess)) != 0;
  size = excess > 0 ? size >> excess : size << -excess;
  exponent += excess;
  const uint64_t quotient = uint64_t(size / denominator);  // 63 or 64 bits long
  inexact |= uint64_t(size) != quotient * denominator;

  const int dropped =
      std::max(int(std::bit_width(quotient)) - format.fraction_bits - 1, format.least_exponent - exponent);
  if (dropped > 64) return 0;
  const uint64_t from_half = quotient >> (dropped - 1);
  inexact |= (quotient << (65 - dropped)) != 0;
  const uint64_t units = (from_half >> 1) + (from_half & (inexact | (from_half >> 1)) & 1);

  // The leading bit of `units` adds 1 to the exponent field, which also covers subnormals and a
  // rounding that carries.
  const u128 bits = (u128(exponent + dropped - format.least_exponent) << format.fraction_bits) + units;
  if (bits >= u128(format.infinity)) return std::nullopt;
  return negative ? -int64_t(bits) : int64_t(bits);
}

// For timestamps and durations, whose lowest int64 is not a time.
inline Rounded round_to_ticks(i128 sum, uint64_t divisor) {
  u128 ticks = magnitude(sum) / divisor;
  const uint64_t rest = uint64_t(magnitude(sum)) - uint64_t(ticks) * divisor;
  ticks += 2 * rest + uint64_t(ticks & 1) > divisor;
  if (ticks > INT64_MAX) return std::nullopt;
  return sum < 0 ? -int64_t(ticks) : int64_t(ticks);
}

// For two finite floats, each standing for its binary value.
inline Rounded between_floats(int64_t lower, int64_t upper, Way way, FloatFormat source, FloatFormat result) {
  struct Term {
    u128 size;  // 0, or 126 bits long with at least the lowest 10 clear
    int exponent;
    bool negative;
  };
  const auto term = [&](int64_t ordinal, int64_t weight) {
    const uint64_t bits = uint64_t(magnitude(ordinal));
    const int steps = std::max(int(bits >> source.fraction_bits) - 1, 0);
    const u128 size = u128(bits - (uint64_t(steps) << source.fraction_bits)) * uint64_t(magnitude(weight));
    if (size == 0) return Term{0, -10000, false};
    const int shift = 126 - bit_length(size);
    return Term{size << shift, source.least_exponent + steps - shift, (ordinal < 0) != (weight < 0)};
  };
  Term large = term(lower, way.denominator - way.numerator), small = term(upper, way.numerator);
  if (large.exponent < small.exponent || (large.exponent == small.exponent && large.size < small.size)) {
    std::swap(large, small);
  }

  // Bits are lost only past a gap of 10, and then the sum keeps 125 bits: too many for the lost ones
  // to do more than break a tie.
  const int gap = std::min(large.exponent - small.exponent, 127);
  const u128 aligned = small.size >> gap;
  const bool inexact = aligned << gap != small.size;
  const u128 size = large.negative == small.negative ? large.size + aligned : large.size - aligned - inexact;
  return round_ratio(large.negative, size, inexact, way.denominator, large.exponent, result);
}

// For two finite float64, each standing for its shortest decimal.
inline Rounded between_decimals(int64_t lower, int64_t upper, Way way, FloatFormat result) {
  const Decimal from = shortest_decimal(double_of_ordinal(lower));
  const Decimal to = shortest_decimal(double_of_ordinal(upper));
  const int exponent = std::min({from.exponent, to.exponent, 0});
  i128 first = i128(from.digits) * (way.denominator - way.numerator);
  i128 second = i128(to.digits) * way.numerator;
  i128 denominator = way.denominator;
  if (!scale_up(first, 10, from.exponent - exponent) || !scale_up(second, 10, to.exponent - exponent) ||
      !scale_up(denominator, 5, -exponent) || denominator > UINT64_MAX) {
    return std::nullopt;
  }
  const i128 sum = first + second;
  return round_ratio(sum < 0, magnitude(sum), false, uint64_t(denominator), exponent, result);
}

}  // namespace exactile

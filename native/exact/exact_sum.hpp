// A sum of float64 values with no rounding, and so the same in any order.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "exact/interpolate.hpp"

namespace exactile {

// A two's-complement integer in units of 2^-1074. A float64 spans 2098 bits of it, a count of up
// to 2^63 values adds 63, and the sign takes one.
struct ExactSum {
  static constexpr size_t size = 34;

  std::array<uint64_t, size> limbs{};

  // `value` is finite.
  void add(double value, uint64_t times) {
    const uint64_t bits = std::bit_cast<uint64_t>(value);
    add_float(bits >> 63, bits << 1 >> 1, FloatFormat::of_size(8), times);
  }

  // `magnitude` is the bits of a finite float, without its sign.
  void add_float(bool negative, uint64_t magnitude, FloatFormat format, uint64_t times) {
    const uint64_t field = magnitude >> format.fraction_bits, steps = field - (field != 0);
    add_scaled(negative, magnitude - (steps << format.fraction_bits), format.least_exponent + int(steps),
               times);
  }

  // Adds digits * 2^exponent * times.
  void add_scaled(bool negative, uint64_t digits, int exponent, uint64_t times) {
    const unsigned limb = unsigned(exponent - kUnitExponent) / 64,
                   offset = unsigned(exponent - kUnitExponent) % 64;
    const u128 product = u128{digits} * times;
    add_at(limb, u128{uint64_t(product)} << offset, negative);
    if (product >> 64) add_at(limb + 1, (product >> 64) << offset, negative);
  }

  void add(const ExactSum& other) {
    u128 carry = 0;
    for (size_t i = 0; i < size; ++i, carry >>= 64) {
      carry += u128{limbs[i]} + other.limbs[i];
      limbs[i] = uint64_t(carry);
    }
  }

  bool operator==(const ExactSum&) const = default;

  bool negative() const { return limbs.back() >> 63; }

  // The ordinal of the float nearest to the sum over `divisor`, or nothing if that is too large.
  Rounded over(uint64_t divisor, FloatFormat format) const {
    const uint64_t fill = negative() ? ~uint64_t{0} : 0;
    size_t bottom = 0, top = size - 1;
    while (bottom < size && !limbs[bottom]) ++bottom;
    if (bottom == size) return 0;
    while (top > bottom && limbs[top] == fill) --top;
    // A limb of the magnitude. Negating carries through the zeros below `bottom`, and no further.
    const auto limb = [&](size_t below_top) -> uint64_t {
      if (below_top > top - bottom) return 0;
      return (limbs[top - below_top] ^ fill) + (fill && top - below_top == bottom);
    };
    const int shift = std::countl_zero(limb(0));
    const u128 leading = (u128{limb(0)} << 64 | limb(1)) << shift | u128{limb(2)} << shift >> 64;
    const bool inexact = limb(2) << shift || top - bottom > 2;
    return round_ratio(negative(), leading, inexact, divisor, 64 * (int(top) - 1) - shift + kUnitExponent,
                       format);
  }

 private:
  static constexpr int kUnitExponent = -1074;

  void add_at(size_t limb, u128 amount, bool subtract) {
    const u128 before = u128{limbs[limb + 1]} << 64 | limbs[limb];
    const u128 after = subtract ? before - amount : before + amount;
    limbs[limb] = uint64_t(after);
    limbs[limb + 1] = uint64_t(after >> 64);
    bool carry = subtract ? after > before : after < before;
    for (size_t i = limb + 2; carry && i < size; ++i) {
      carry = subtract ? limbs[i]-- == 0 : ++limbs[i] == 0;
    }
  }
};

}  // namespace exactile

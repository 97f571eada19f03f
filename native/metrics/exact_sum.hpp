// A sum of float64 values with no rounding, and so the same in any order.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "exact/decimal.hpp"

namespace exactile {

// A two's-complement integer in units of 2^-1074. A float64 spans 2098 bits of it, a count of up
// to 2^63 values adds 63, and the sign takes one.
struct ExactSum {
  static constexpr size_t size = 34;

  std::array<uint64_t, size> limbs{};

  // `value` is finite.
  void add(double value, uint64_t times) {
    const uint64_t bits = std::bit_cast<uint64_t>(value);
    const unsigned exponent = (bits >> 52) & 0x7ff, normal = exponent != 0;
    const uint64_t mantissa = (bits & ((uint64_t{1} << 52) - 1)) | (uint64_t{normal} << 52);
    const unsigned limb = (exponent - normal) / 64, offset = (exponent - normal) % 64;
    const u128 product = u128{mantissa} * times;
    add_at(limb, u128{uint64_t(product)} << offset, bits >> 63);
    if (product >> 64) add_at(limb + 1, (product >> 64) << offset, bits >> 63);
  }

  void add(const ExactSum& other) {
    u128 carry = 0;
    for (size_t i = 0; i < size; ++i, carry >>= 64) {
      carry += u128{limbs[i]} + other.limbs[i];
      limbs[i] = uint64_t(carry);
    }
  }

  bool operator==(const ExactSum&) const = default;

 private:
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

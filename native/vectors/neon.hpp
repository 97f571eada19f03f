// The primitives in NEON, which every 64-bit Arm processor has.
#pragma once

#include <arm_neon.h>

#include "vectors/plain.hpp"

namespace exactile {
namespace {

constexpr Isa kIsa = Isa::neon;

struct Ops : PlainOps<VectorOf<double, 16>, VectorOf<float, 8>> {
  static Vector min(Vector a, Vector b) { return Vector(vminq_f64(float64x2_t(a), float64x2_t(b))); }
  static Vector max(Vector a, Vector b) { return Vector(vmaxq_f64(float64x2_t(a), float64x2_t(b))); }
  static uint64_t bits_of(Bits<Vector> mask) { return vaddvq_u64(uint64x2_t(mask) & uint64x2_t{1, 2}); }

  template <class V>
  static size_t count_at_most(V a, V b) {
    if constexpr (sizeof a[0] == 1) return vaddvq_u8(uint8x16_t(a <= b) >> 7);
    if constexpr (sizeof a[0] == 2) return vaddvq_u16(uint16x8_t(a <= b) >> 15);
    return vaddvq_u32(uint32x4_t(a <= b) >> 31);
  }

  // Three rounds of adding neighbours turn the counts of bytes into those of words.
  static uint64_t count_common_bits(const uint64_t* a, const uint64_t* b) {
    const auto of_two = [=](size_t at) {
      return vcntq_u8(uint8x16_t(vld1q_u64(a + at) & vld1q_u64(b + at)));
    };
    const uint8x16_t halves = vpaddq_u8(vpaddq_u8(of_two(0), of_two(2)), vpaddq_u8(of_two(4), of_two(6)));
    return uint64x2_t(vpaddq_u8(halves, halves))[0];
  }
};

// A vector is two registers, so that twice the lanes share the cost of moving a mask to a general register.
template <class Ordinal>
struct Ordinals {
  using T = Ordinal;
  using Half = PlainOrdinals<T, 16>;
  struct Vector {
    typename Half::Vector low, high;
  };
  using Mask = Vector;
  static constexpr size_t kWidth = 2 * Half::kWidth, kSmall = sizeof(T) == 8 ? 16 : 24;
  static constexpr bool kCompresses = false;
  static constexpr Permutations<kWidth, uint8_t> kSetFirst{1};

  template <auto kOfHalves, class... Vectors>
  static Vector each(Vectors... vectors) {
    return {kOfHalves(vectors.low...), kOfHalves(vectors.high...)};
  }

  static Vector load(const void* from) {
    return {Half::load(from), Half::load(static_cast<const char*>(from) + 16)};
  }
  static void store(T* to, Vector vector) {
    Half::store(to, vector.low), Half::store(to + Half::kWidth, vector.high);
  }
  static Vector splat(T value) { return {Half::splat(value), Half::splat(value)}; }
  static Mask less(Vector a, Vector b) { return each<Half::less>(a, b); }
  static Mask less_as_floats(Vector a, Vector b) { return each<Half::less_as_floats>(a, b); }
  static Mask equal(Vector a, Vector b) { return each<Half::equal>(a, b); }
  static Mask either(Mask a, Mask b) { return each<Half::either>(a, b); }
  static Mask both(Mask a, Mask b) { return each<Half::both>(a, b); }
  static Vector choose(Mask mask, Vector set, Vector clear) { return each<Half::choose>(mask, set, clear); }
  static Vector count(Vector counts, Mask mask) { return each<Half::count>(counts, mask); }
  static Vector flip_sign(Vector vector) { return each<Half::flip_sign>(vector); }
  static Vector from_float(Vector bits) { return each<Half::from_float>(bits); }
  static void order(Vector& a, Vector& b) { Half::order(a.low, b.low), Half::order(a.high, b.high); }

  // There is no masked load, so the lanes past the last repeat it.
  static Vector load_first(const void* from, size_t lanes) {
    T items[kWidth];
    for (size_t lane = 0; lane < kWidth; ++lane)
      std::memcpy(items + lane,
                  static_cast<const char*>(from) + (lane < lanes ? lane : lanes - 1) * sizeof(T), sizeof(T));
    return load(items);
  }

  static size_t bits_of(Mask mask) {
    if constexpr (sizeof(T) == 8)
      return vaddvq_u32(vuzp1q_u32(uint32x4_t(mask.low), uint32x4_t(mask.high)) & uint32x4_t{1, 2, 4, 8});
    const uint16x8_t narrow = vuzp1q_u16(uint16x8_t(mask.low), uint16x8_t(mask.high));
    return vaddvq_u16(narrow & uint16x8_t{1, 2, 4, 8, 16, 32, 64, 128});
  }

  static size_t store_unless(T* to, Vector vector, Mask unwanted) {
    const size_t kept = Half::store_unless(to, vector.low, unwanted.low);
    return kept + Half::store_unless(to + kept, vector.high, unwanted.high);
  }

  static size_t store_apart(T* left, T* right_end, Vector vector, Mask goes_left) {
    const size_t bits = bits_of(goes_left);
    const uint8x16x2_t bytes = {uint8x16_t(vector.low), uint8x16_t(vector.high)};
    const auto half = [&](size_t at) {
      return VectorOf<T, 16>(vqtbl2q_u8(bytes, vld1q_u8(kSetFirst.order[bits] + at)));
    };
    const Vector parted = {half(0), half(16)};
    store(left, parted);
    store(right_end - kWidth, parted);
    return kSetFirst.ahead[bits];
  }
};

template <class T>
using SievedOrdinals = Ordinals<T>;

}  // namespace
}  // namespace exactile

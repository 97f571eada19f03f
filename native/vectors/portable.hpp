// The primitives for any processor. Every 64-bit one has vectors of 16 bytes, but not all can rearrange their
// lanes, so selection works on one.
#pragma once

#include "vectors/plain.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace exactile {
namespace {

constexpr Isa kIsa = Isa::portable;

struct Ops : PlainOps<VectorOf<double, 16>, VectorOf<float, 8>> {
#ifdef __SSE2__
  // Compilers turn a minimum and a maximum of the same pair into one comparison and two slower blends.
  static Vector min(Vector a, Vector b) { return _mm_min_pd(a, b); }
  static Vector max(Vector a, Vector b) { return _mm_max_pd(a, b); }
  static uint64_t bits_of(Bits<Vector> mask) { return unsigned(_mm_movemask_pd(__m128d(mask))); }
  static uint64_t bits_of_bytes(auto mask) { return unsigned(_mm_movemask_epi8(__m128i(mask))); }
#endif

  // The number of unsigned lanes in which a doesn't exceed b.
  template <class V>
  static size_t count_at_most(V a, V b) {
    constexpr uint64_t kOnes = 0x0101010101010101;  // a product with this adds up the bytes in its top one
    const auto ones = VectorOf<uint64_t, 16>(a <= b) & kOnes;
    return ((ones[0] + ones[1]) * kOnes >> 56) / sizeof a[0];
  }
};

template <class T>
struct Ordinals : PlainOrdinals<T, sizeof(T)> {
  using Vector = VectorOf<T, sizeof(T)>;

  // Stores the lanes that go left from `left` on, and the others up to `right_end`. Returns how many go left.
  // It may write a whole vector on each side.
  static size_t store_apart(T* left, T* right_end, Vector vector, Vector goes_left) {
    *left = right_end[-1] = vector[0];
    return size_t(-goes_left[0]);
  }
};

// Those of the sieve, which rearranges nothing.
template <class T>
struct SievedOrdinals : PlainOrdinals<T, 16> {
#ifdef __SSE2__
  static uint64_t bits_of(VectorOf<T, 16> mask) {
    return unsigned(sizeof(T) == 8 ? _mm_movemask_pd(__m128d(mask)) : _mm_movemask_ps(__m128(mask)));
  }

  static auto less_as_floats(VectorOf<T, 16> a, VectorOf<T, 16> b) {
    auto mask = PlainOrdinals<T, 16>::less_as_floats(a, b);
    asm("" : "+x"(mask));  // or GCC would combine masks a lane at a time
    return mask;
  }
#endif
};

}  // namespace
}  // namespace exactile

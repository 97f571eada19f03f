// The primitives in AVX2.
#pragma once

#include <immintrin.h>

#include "vectors/plain.hpp"

namespace exactile {
namespace {

constexpr Isa kIsa = Isa::avx2;

struct Ops : PlainOps<VectorOf<double, 32>, VectorOf<float, 16>> {
  static Vector min(Vector a, Vector b) { return _mm256_min_pd(a, b); }
  static Vector max(Vector a, Vector b) { return _mm256_max_pd(a, b); }
  static uint64_t bits_of(Bits<Vector> mask) { return unsigned(_mm256_movemask_pd(__m256d(mask))); }
  static uint64_t bits_of_bytes(auto mask) { return uint32_t(_mm256_movemask_epi8(__m256i(mask))); }

  static Pair<Vector> product(Vector a, Vector b) { return {a * b, _mm256_fmsub_pd(a, b, a * b)}; }

  static Pair<Vector> pairs_at(auto address) {
    const __m256d even = _mm256_loadu2_m128d(address(2), address(0));
    const __m256d odd = _mm256_loadu2_m128d(address(3), address(1));
    return {_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd)};
  }
  static void scatter_two(Vector first, Vector second, double* items, size_t step) {
    _mm256_storeu2_m128d(items + 2 * step, items, _mm256_unpacklo_pd(first, second));
    _mm256_storeu2_m128d(items + 3 * step, items + step, _mm256_unpackhi_pd(first, second));
  }

  template <class V>
  static size_t count_at_most(V a, V b) {
    return count_bits(bits_of_bytes(a <= b)) / sizeof a[0];
  }
};

template <class T>
struct Ordinals : PlainOrdinals<T, 32> {
  using Vector = VectorOf<T, 32>;
  static constexpr size_t kWidth = 32 / sizeof(T), kSmall = sizeof(T) == 8 ? 24 : 32;
  static constexpr bool kCompresses = true;
  static constexpr Permutations<kWidth, int32_t> kSetFirst{1}, kClearFirst{0};

  static Vector load_first(const void* from, size_t lanes) {
    show_sanitizer(from, lanes * sizeof(T));
    const auto wanted = VectorOf<int32_t, 32>{0, 1, 2, 3, 4, 5, 6, 7} < int32_t(lanes * sizeof(T) / 4);
    return Vector(_mm256_maskload_epi32(static_cast<const int*>(from), __m256i(wanted)));
  }

  static Vector choose(Vector mask, Vector set, Vector clear) {
    return Vector(_mm256_blendv_ps(__m256(clear), __m256(set), __m256(mask)));
  }

  static unsigned bits_of(Vector mask) {
    return sizeof(T) == 8 ? _mm256_movemask_pd(__m256d(mask)) : _mm256_movemask_ps(__m256(mask));
  }

  static Vector permuted(Vector vector, const int32_t* order) {
    return Vector(_mm256_permutevar8x32_epi32(__m256i(vector), __m256i(Ordinals::load(order))));
  }

  static size_t store_unless(T* to, Vector vector, Vector unwanted) {
    const unsigned bits = bits_of(unwanted);
    Ordinals::store(to, permuted(vector, kClearFirst.order[bits]));
    return kWidth - count_bits(bits);
  }

  static size_t store_apart(T* left, T* right_end, Vector vector, Vector goes_left) {
    const unsigned bits = bits_of(goes_left);
    const Vector parted = permuted(vector, kSetFirst.order[bits]);
    Ordinals::store(left, parted);
    Ordinals::store(right_end - kWidth, parted);
    return count_bits(bits);
  }
};

template <class T>
using SievedOrdinals = Ordinals<T>;

}  // namespace
}  // namespace exactile

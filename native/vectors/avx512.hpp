// The primitives in AVX-512. They take the masked form of an instruction where GCC 12 warns of an
// uninitialised variable inside the plain one.
#pragma once

#include <immintrin.h>

#include "vectors/plain.hpp"

namespace exactile {
namespace {

constexpr Isa kIsa = Isa::avx512;

struct Ops : PlainOps<VectorOf<double, 64>, VectorOf<float, 32>> {
  static Vector min(Vector a, Vector b) { return _mm512_maskz_min_pd(0xff, a, b); }
  static Vector max(Vector a, Vector b) { return _mm512_maskz_max_pd(0xff, a, b); }
  static uint64_t bits_of(Bits<Vector> mask) { return _mm512_movepi64_mask(__m512i(mask)); }
  static uint64_t bits_of_bytes(auto mask) { return _mm512_movepi8_mask(__m512i(mask)); }
  static Pair<Vector> product(Vector a, Vector b) { return {a * b, _mm512_fmsub_pd(a, b, a * b)}; }

  // Loads and shuffles beat the gather instruction on most processors.
  static Pair<Vector> pairs_at(auto address) {
    const auto alternate = [&](size_t lane) -> Vector {
      const __m256d low = _mm256_loadu2_m128d(address(lane + 2), address(lane));
      const __m256d high = _mm256_loadu2_m128d(address(lane + 6), address(lane + 4));
      return _mm512_mask_broadcast_f64x4(_mm512_castpd256_pd512(low), 0xf0, high);
    };
    const Vector even = alternate(0), odd = alternate(1);
    return {_mm512_maskz_unpacklo_pd(0xff, even, odd), _mm512_maskz_unpackhi_pd(0xff, even, odd)};
  }

  template <class V>
  static size_t count_at_most(V a, V b) {
    if constexpr (sizeof a[0] == 1) return count_bits(_mm512_cmple_epu8_mask(__m512i(a), __m512i(b)));
    if constexpr (sizeof a[0] == 2) return count_bits(_mm512_cmple_epu16_mask(__m512i(a), __m512i(b)));
    return count_bits(_mm512_cmple_epu32_mask(__m512i(a), __m512i(b)));
  }

  // A table gives the count of each half byte.
  static uint64_t count_common_bits(const uint64_t* a, const uint64_t* b) {
    const __m512i table = _mm512_set4_epi32(0x04030302, 0x03020201, 0x03020201, 0x02010100);
    const __m512i both = _mm512_load_si512(a) & _mm512_load_si512(b), low = _mm512_set1_epi8(15);
    const __m512i bytes = _mm512_add_epi8(_mm512_shuffle_epi8(table, both & low),
                                          _mm512_shuffle_epi8(table, _mm512_srli_epi16(both, 4) & low));
    return uint64_t(_mm_cvtsi128_si64(_mm512_maskz_cvtepi64_epi8(0xff, _mm512_sad_epu8(bytes, __m512i{}))));
  }
};

// A mask has a bit for each lane, and keeps its own width: converting one would send it through a general
// register.
template <class Ordinal>
struct Ordinals {
  using T = Ordinal;
  using Plain = PlainOrdinals<T, 64>;
  static constexpr bool kWide = sizeof(T) == 8, kCompresses = true;
  static constexpr size_t kWidth = Plain::kWidth, kSmall = kWide ? 32 : 48;
  using Vector = __m512i;
  using Mask = std::conditional_t<kWide, __mmask8, __mmask16>;

  static Mask either(Mask a, Mask b) { return kWide ? Mask(_kor_mask8(a, b)) : Mask(_kor_mask16(a, b)); }
  static Mask both(Mask a, Mask b) { return kWide ? Mask(_kand_mask8(a, b)) : Mask(_kand_mask16(a, b)); }
  static Mask others(Mask mask) { return kWide ? Mask(_knot_mask8(mask)) : Mask(_knot_mask16(mask)); }
  static Mask less(Vector a, Vector b) {
    return kWide ? Mask(_mm512_cmpgt_epi64_mask(b, a)) : Mask(_mm512_cmpgt_epi32_mask(b, a));
  }
  static Mask less_as_floats(Vector a, Vector b) {
    return kWide ? Mask(_mm512_cmp_pd_mask(__m512d(a), __m512d(b), _CMP_LT_OQ))
                 : Mask(_mm512_cmp_ps_mask(__m512(a), __m512(b), _CMP_LT_OQ));
  }
  static Mask equal(Vector a, Vector b) {
    return kWide ? Mask(_mm512_cmpeq_epi64_mask(a, b)) : Mask(_mm512_cmpeq_epi32_mask(a, b));
  }
  static Vector choose(Mask mask, Vector set, Vector clear) {
    return kWide ? _mm512_mask_mov_epi64(clear, mask, set) : _mm512_mask_mov_epi32(clear, mask, set);
  }
  static Vector count(Vector counts, Mask mask) {
    return kWide ? _mm512_mask_sub_epi64(counts, mask, counts, splat(-1))
                 : _mm512_mask_sub_epi32(counts, mask, counts, splat(-1));
  }
  static Vector compress(Mask mask, Vector vector) {
    return kWide ? _mm512_mask_compress_epi64(vector, mask, vector)
                 : _mm512_mask_compress_epi32(vector, mask, vector);
  }

  static Vector splat(T value) { return Vector(Plain::splat(value)); }
  static __mmask16 first(size_t lanes) { return __mmask16((1u << lanes * sizeof(T) / 4) - 1); }
  static Vector load(const void* from) { return _mm512_loadu_si512(from); }
  static void store(T* to, Vector vector) { _mm512_storeu_si512(to, vector); }
  static Vector flip_sign(Vector vector) { return vector ^ splat(Plain::kSign); }
  static Vector from_float(Vector bits) { return Vector(Plain::from_float(VectorOf<T, 64>(bits))); }

  static Vector load_first(const void* from, size_t lanes) {
    show_sanitizer(from, lanes * sizeof(T));
    return _mm512_maskz_loadu_epi32(first(lanes), from);
  }

  // Some processors have one port for minima and maxima, so the other end comes from exclusive ors.
  static void order(Vector& low, Vector& high) {
    const Vector least =
        kWide ? _mm512_maskz_min_epi64(0xff, low, high) : _mm512_maskz_min_epi32(0xffff, low, high);
    high = _mm512_ternarylogic_epi32(low, high, least, 0x96);
    low = least;
  }

  // These compress in a register and then store: compressing straight to memory is microcoded, and many times
  // slower, on AMD's Zen 4.
  static size_t store_unless(T* to, Vector vector, Mask unwanted) {
    store(to, compress(others(unwanted), vector));
    return kWidth - size_t(__builtin_popcount(unwanted));
  }

  static size_t store_apart(T* left, T* right_end, Vector vector, Mask goes_left) {
    const size_t low = size_t(__builtin_popcount(goes_left)), high = kWidth - low;
    store(left, compress(goes_left, vector));
    show_sanitizer(right_end - high, high * sizeof(T));
    _mm512_mask_storeu_epi32(right_end - high, first(high), compress(others(goes_left), vector));
    return low;
  }
};

template <class T>
using SievedOrdinals = Ordinals<T>;

}  // namespace
}  // namespace exactile

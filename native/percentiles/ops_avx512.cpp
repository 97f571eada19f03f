// The primitives in AVX-512. They compress in a register and then store: compressing straight to
// memory is microcoded, and many times slower, on AMD's Zen 4.
#include <immintrin.h>

#include "percentiles/algorithm.hpp"

namespace exactile {
namespace {

template <class Ordinal, class Bits>
struct Avx512 {
  using T = Ordinal;
  using Vector = __m512i;
  using Mask = Bits;
  static constexpr bool kWide = sizeof(T) == 8;
  static constexpr size_t kWidth = 64 / sizeof(T), kSmall = kWide ? 32 : 48;
  static constexpr T kSign = T(T(1) << (8 * sizeof(T) - 1));
  static constexpr T kInfinity = T(kWide ? 0x7ff0000000000000 : 0x7f800000);

  static Vector load(const void* from) { return _mm512_loadu_si512(from); }
  static void store(T* to, Vector vector) { _mm512_storeu_si512(to, vector); }
  static Vector splat(T value) { return kWide ? _mm512_set1_epi64(value) : _mm512_set1_epi32(int(value)); }
  static __mmask16 first(size_t lanes) { return __mmask16((1u << lanes) - 1); }
  static Vector count(Vector counts, Mask mask) { return minus_where(mask, counts, counts, splat(-1)); }
  static Vector flip_sign(Vector vector) { return _mm512_xor_si512(vector, splat(kSign)); }

  // Masks keep their own width throughout: converting one would send it through a general register.
  static Mask either(Mask a, Mask b) {
    if constexpr (kWide)
      return _kor_mask8(a, b);
    else
      return _kor_mask16(a, b);
  }

  static Mask both(Mask a, Mask b) {
    if constexpr (kWide)
      return _kand_mask8(a, b);
    else
      return _kand_mask16(a, b);
  }

  static Mask others(Mask mask) {
    if constexpr (kWide)
      return _knot_mask8(mask);
    else
      return _knot_mask16(mask);
  }

  static Mask less(Vector a, Vector b) {
    if constexpr (kWide)
      return _mm512_cmpgt_epi64_mask(b, a);
    else
      return _mm512_cmpgt_epi32_mask(b, a);
  }

  static Mask less_as_floats(Vector a, Vector b) {
    if constexpr (kWide)
      return _mm512_cmp_pd_mask(__m512d(a), __m512d(b), _CMP_LT_OQ);
    else
      return _mm512_cmp_ps_mask(__m512(a), __m512(b), _CMP_LT_OQ);
  }

  static Mask equal(Vector a, Vector b) {
    if constexpr (kWide)
      return _mm512_cmpeq_epi64_mask(a, b);
    else
      return _mm512_cmpeq_epi32_mask(a, b);
  }

  static Vector minus_where(Mask mask, Vector otherwise, Vector a, Vector b) {
    if constexpr (kWide)
      return _mm512_mask_sub_epi64(otherwise, mask, a, b);
    else
      return _mm512_mask_sub_epi32(otherwise, mask, a, b);
  }

  static Vector compress(Mask mask, Vector vector) {
    if constexpr (kWide)
      return _mm512_mask_compress_epi64(vector, mask, vector);
    else
      return _mm512_mask_compress_epi32(vector, mask, vector);
  }

  static Vector load_first(const void* from, size_t lanes) {
    show_sanitizer(from, lanes * sizeof(T));
    return _mm512_maskz_loadu_epi32(first(lanes * sizeof(T) / 4), from);
  }

  static size_t sum(Vector counts) {
    T lanes[kWidth];
    store(lanes, counts);
    size_t total = 0;
    for (const T lane : lanes) total += size_t(lane);
    return total;
  }

  // Some processors have one port for minima and maxima, so the other end comes from exclusive ors.
  static void order(Vector& low, Vector& high) {
    const Vector least =
        kWide ? _mm512_maskz_min_epi64(0xff, low, high) : _mm512_maskz_min_epi32(0xffff, low, high);
    high = _mm512_ternarylogic_epi32(low, high, least, 0x96);
    low = least;
  }

  static Vector from_float(Vector bits) {
    const Vector size = _mm512_and_si512(bits, splat(~kSign));
    const Vector ordinal = minus_where(less(bits, splat(0)), bits, splat(0), size);
    return minus_where(less(splat(kInfinity), size), ordinal, splat(kSign), splat(0));
  }

  static size_t store_unless(T* to, Vector vector, Mask unwanted) {
    store(to, compress(others(unwanted), vector));
    return kWidth - size_t(__builtin_popcount(unwanted));
  }

  static size_t store_apart(T* left, T* right_end, Vector vector, Mask goes_left) {
    const size_t low = size_t(__builtin_popcount(goes_left)), high = kWidth - low;
    store(left, compress(goes_left, vector));
    show_sanitizer(right_end - high, high * sizeof(T));
    _mm512_mask_storeu_epi32(right_end - high, first(high * sizeof(T) / 4),
                             compress(others(goes_left), vector));
    return low;
  }
};

}  // namespace

const LoopSet kAvx512Loops = {Algorithm<Avx512<int32_t, __mmask16>>::kLoops,
                              Algorithm<Avx512<int64_t, __mmask8>>::kLoops};

}  // namespace exactile

// The primitives in AVX2, which has no compress: a table of permutations stands in for it.
#include <immintrin.h>

#include "percentiles/algorithm.hpp"

namespace exactile {
namespace {

// For each mask, the 32-bit positions that put the lanes whose bit equals `first` ahead of the rest.
template <size_t kLanes>
struct Permutations {
  alignas(32) int32_t order[1 << kLanes][8];

  constexpr explicit Permutations(size_t first) : order() {
    constexpr size_t kParts = 8 / kLanes;
    for (size_t mask = 0; mask < (1 << kLanes); ++mask) {
      size_t filled = 0;
      for (size_t turn = 0; turn < 2; ++turn) {
        for (size_t part = 0; part < 8; ++part) {
          if ((mask >> (part / kParts) & 1) == (first ^ turn)) order[mask][filled++] = int32_t(part);
        }
      }
    }
  }
};

template <class Ordinal>
struct Avx2 {
  using T = Ordinal;
  using Vector = __m256i;
  using Mask = __m256i;
  static constexpr bool kWide = sizeof(T) == 8;
  static constexpr size_t kWidth = 32 / sizeof(T), kSmall = kWide ? 24 : 32;
  static constexpr T kSign = T(T(1) << (8 * sizeof(T) - 1));
  static constexpr Permutations<kWidth> kSetFirst{1}, kClearFirst{0};

  static Vector load(const void* from) { return _mm256_loadu_si256(static_cast<const Vector*>(from)); }
  static void store(T* to, Vector vector) { _mm256_storeu_si256(reinterpret_cast<Vector*>(to), vector); }
  static Vector splat(T value) { return kWide ? _mm256_set1_epi64x(value) : _mm256_set1_epi32(int(value)); }
  static Mask less(Vector a, Vector b) { return kWide ? _mm256_cmpgt_epi64(b, a) : _mm256_cmpgt_epi32(b, a); }
  static Mask less_as_floats(Vector a, Vector b) {
    return kWide ? Mask(_mm256_cmp_pd(__m256d(a), __m256d(b), _CMP_LT_OQ))
                 : Mask(_mm256_cmp_ps(__m256(a), __m256(b), _CMP_LT_OQ));
  }
  static Mask equal(Vector a, Vector b) {
    return kWide ? _mm256_cmpeq_epi64(a, b) : _mm256_cmpeq_epi32(a, b);
  }
  static Mask either(Mask a, Mask b) { return _mm256_or_si256(a, b); }
  static Mask both(Mask a, Mask b) { return _mm256_and_si256(a, b); }
  static Vector minus(Vector a, Vector b) { return kWide ? _mm256_sub_epi64(a, b) : _mm256_sub_epi32(a, b); }
  static Vector count(Vector counts, Mask mask) { return minus(counts, mask); }
  static Vector flip_sign(Vector vector) { return _mm256_xor_si256(vector, splat(kSign)); }

  static Vector load_first(const void* from, size_t lanes) {
    show_sanitizer(from, lanes * sizeof(T));
    const Mask wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32(int(lanes * sizeof(T) / 4)),
                                           _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return _mm256_maskload_epi32(static_cast<const int*>(from), wanted);
  }

  static size_t sum(Vector counts) {
    T lanes[kWidth];
    store(lanes, counts);
    size_t total = 0;
    for (const T lane : lanes) total += size_t(lane);
    return total;
  }

  static void order(Vector& low, Vector& high) {
    const Vector a = low, b = high, swap = (a ^ b) & less(b, a);
    low = kWide ? a ^ swap : _mm256_min_epi32(a, b);
    high = kWide ? b ^ swap : _mm256_max_epi32(a, b);
  }

  static Vector from_float(Vector bits) {
    const Vector negated = minus(splat(kSign), bits);
    if constexpr (kWide) {
      const __m256d value = _mm256_castsi256_pd(bits), lowest = _mm256_castsi256_pd(splat(kSign));
      const __m256d ordinal = _mm256_blendv_pd(value, _mm256_castsi256_pd(negated), value);
      return _mm256_castpd_si256(
          _mm256_blendv_pd(ordinal, lowest, _mm256_cmp_pd(value, value, _CMP_UNORD_Q)));
    } else {
      const __m256 value = _mm256_castsi256_ps(bits), lowest = _mm256_castsi256_ps(splat(kSign));
      const __m256 ordinal = _mm256_blendv_ps(value, _mm256_castsi256_ps(negated), value);
      return _mm256_castps_si256(
          _mm256_blendv_ps(ordinal, lowest, _mm256_cmp_ps(value, value, _CMP_UNORD_Q)));
    }
  }

  static unsigned bits_of(Mask mask) {
    return kWide ? _mm256_movemask_pd(_mm256_castsi256_pd(mask))
                 : _mm256_movemask_ps(_mm256_castsi256_ps(mask));
  }

  static size_t store_unless(T* to, Vector vector, Mask unwanted) {
    const unsigned bits = bits_of(unwanted);
    store(to, _mm256_permutevar8x32_epi32(vector, load(kClearFirst.order[bits])));
    return kWidth - size_t(_mm_popcnt_u64(bits));
  }

  static size_t store_apart(T* left, T* right_end, Vector vector, Mask goes_left) {
    const unsigned bits = bits_of(goes_left);
    const Vector parted = _mm256_permutevar8x32_epi32(vector, load(kSetFirst.order[bits]));
    store(left, parted);
    store(right_end - kWidth, parted);
    return size_t(_mm_popcnt_u64(bits));
  }
};

}  // namespace

const LoopSet kAvx2Loops = {Algorithm<Avx2<int32_t>>::kLoops, Algorithm<Avx2<int64_t>>::kLoops};

}  // namespace exactile

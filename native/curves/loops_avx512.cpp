#include <immintrin.h>

#include "curves/loops.hpp"

namespace exactile::curves {
namespace {

struct Ops {
  using Lanes = double __attribute__((vector_size(64)));

  static constexpr auto product = [](Lanes a, Lanes b) {
    return Pair<Lanes>{a * b, _mm512_fmsub_pd(a, b, a * b)};
  };
  static bool all(Bits<Lanes> truths) { return _mm512_movepi64_mask(__m512i(truths)) == 0xff; }

  // Loads and shuffles beat the gather instruction on most processors.
  static Pair<Lanes> pairs_at(const double* column, const int64_t* index) {
    const auto alternate = [&](size_t lane) -> Lanes {
      const __m256d low = _mm256_loadu2_m128d(column + index[lane + 2], column + index[lane]);
      const __m256d high = _mm256_loadu2_m128d(column + index[lane + 6], column + index[lane + 4]);
      return _mm512_mask_broadcast_f64x4(_mm512_castpd256_pd512(low), 0xf0, high);
    };
    const Lanes even = alternate(0), odd = alternate(1);
    return {_mm512_maskz_unpacklo_pd(0xff, even, odd), _mm512_maskz_unpackhi_pd(0xff, even, odd)};
  }
};

}  // namespace

const CurveLoops kAvx512Loops = kLoops<Ops>;

}  // namespace exactile::curves

#include <immintrin.h>

#include "curves/loops.hpp"

namespace exactile::curves {
namespace {

struct Ops {
  using Lanes = double __attribute__((vector_size(32)));

  static constexpr auto product = [](Lanes a, Lanes b) {
    return Pair<Lanes>{a * b, _mm256_fmsub_pd(a, b, a * b)};
  };
  static bool all(Bits<Lanes> truths) { return _mm256_movemask_pd(Lanes(truths)) == 0b1111; }

  static Pair<Lanes> pairs_at(const double* column, const int64_t* index) {
    const Lanes even = _mm256_loadu2_m128d(column + index[2], column + index[0]);
    const Lanes odd = _mm256_loadu2_m128d(column + index[3], column + index[1]);
    return {_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd)};
  }
};

}  // namespace

const CurveLoops kAvx2Loops = kLoops<Ops>;

}  // namespace exactile::curves

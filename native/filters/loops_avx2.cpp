// The loops in AVX2.
#include <immintrin.h>

#include "filters/loop_table.hpp"

namespace exactile::filters {
namespace {

struct Avx2 : PlainOps {
  static constexpr size_t kBytes = 32;

  template <class V>
  static size_t count_at_most(V a, V b) {
    return rolling::count_bits(uint32_t(_mm256_movemask_epi8(__m256i(a <= b)))) / sizeof a[0];
  }
};

}  // namespace

const Loops kAvx2Loops = kLoopsOf<Avx2>;

}  // namespace exactile::filters

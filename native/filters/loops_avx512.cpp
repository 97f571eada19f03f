// The loops in AVX-512.
#include <immintrin.h>

#include "filters/loop_table.hpp"

namespace exactile::filters {
namespace {

struct Avx512 {
  static constexpr size_t kBytes = 64;

  template <class V>
  static size_t count_at_most(V a, V b) {
    if constexpr (sizeof a[0] == 1)
      return rolling::count_bits(_mm512_cmple_epu8_mask(__m512i(a), __m512i(b)));
    if constexpr (sizeof a[0] == 2)
      return rolling::count_bits(_mm512_cmple_epu16_mask(__m512i(a), __m512i(b)));
    return rolling::count_bits(_mm512_cmple_epu32_mask(__m512i(a), __m512i(b)));
  }
};

}  // namespace

const Loops kAvx512Loops = kLoopsOf<Avx512>;

}  // namespace exactile::filters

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

  // A table gives the count of each half byte. GCC 12 warns of an uninitialised variable in unmasked forms.
  static uint64_t count_common_bits(const Line& a, const Line& b) {
    const __m512i table = _mm512_set4_epi32(0x04030302, 0x03020201, 0x03020201, 0x02010100);
    const __m512i both = _mm512_load_si512(&a) & _mm512_load_si512(&b), low = _mm512_set1_epi8(15);
    const __m512i bytes = _mm512_add_epi8(_mm512_shuffle_epi8(table, both & low),
                                          _mm512_shuffle_epi8(table, _mm512_srli_epi16(both, 4) & low));
    return uint64_t(_mm_cvtsi128_si64(_mm512_maskz_cvtepi64_epi8(0xff, _mm512_sad_epu8(bytes, __m512i{}))));
  }
};

}  // namespace

const Loops kAvx512Loops = kLoopsOf<Avx512>;

}  // namespace exactile::filters

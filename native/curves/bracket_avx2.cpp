#include <immintrin.h>

#include "curves/bracket.hpp"

namespace exactile::curves {
namespace {

// __m256d without the attributes that a template argument would lose.
using Lanes = double __attribute__((vector_size(32)));

void span(const Block& block, double& least, double& greatest) {
  Lanes lows = _mm256_set1_pd(kInfinity), highs = -lows;
  for (size_t i = 0; i < block.size; i += Block::kLanes) {
    // Given a NaN, these instructions return their second operand.
    lows = _mm256_min_pd(_mm256_load_pd(block.hi + i), lows);
    highs = _mm256_max_pd(_mm256_load_pd(block.hi + i), highs);
  }
  least = lows[0], greatest = highs[0];
  for (size_t lane = 1; lane < Block::kLanes; ++lane) {
    least = lows[lane] < least ? lows[lane] : least;
    greatest = highs[lane] > greatest ? highs[lane] : greatest;
  }
}

// Four lines side by side. Loads and shuffles beat the gather instruction on most processors.
Line<Lanes> transpose(const Line<double>& a, const Line<double>& b, const Line<double>& c,
                      const Line<double>& d) {
  const auto field = [&](Wide Line<double>::* member) {
    const Lanes ac = _mm256_loadu2_m128d(&(c.*member).hi, &(a.*member).hi);
    const Lanes bd = _mm256_loadu2_m128d(&(d.*member).hi, &(b.*member).hi);
    return Pair<Lanes>{_mm256_unpacklo_pd(ac, bd), _mm256_unpackhi_pd(ac, bd)};
  };
  return {field(&Line<double>::x), field(&Line<double>::y), field(&Line<double>::slope),
          Lanes{a.error, b.error, c.error, d.error}};
}

template <class LinesAt>
bool bracket_each(Block& block, LinesAt lines_at) {
  const auto product = [](Lanes a, Lanes b) { return Pair<Lanes>{a * b, _mm256_fmsub_pd(a, b, a * b)}; };
  const size_t size = block.size;
  const bool wide = block.wide;
  Lanes unequal{};
  for (size_t i = 0; i < size; i += Block::kLanes) {
    const Line<Lanes> line = lines_at(i);
    const Lanes hi = _mm256_load_pd(block.hi + i);
    const Pair<Lanes> offset =
        wide ? difference<Lanes>({hi, _mm256_load_pd(block.lo + i)}, line.x) : exact_sum(hi, -line.x.hi);
    Lanes low, high;
    bracket(line, offset, product, low, high);
    _mm256_store_pd(block.low + i, low);
    _mm256_store_pd(block.high + i, high);
    unequal = _mm256_or_pd(unequal, _mm256_cmp_pd(low, high, _CMP_NEQ_UQ));
  }
  return _mm256_movemask_pd(unequal) == 0;
}

bool bracket_block(Block& block) {
  const Segment* const* const at = block.segment;
  if (block.one_segment) {
    const Line<double>& only = at[0]->line;
    return bracket_each(block, [line = transpose(only, only, only, only)](size_t) { return line; });
  }
  return bracket_each(block, [at](size_t i) {
    return transpose(at[i]->line, at[i + 1]->line, at[i + 2]->line, at[i + 3]->line);
  });
}

}  // namespace

const BlockLoops kAvx2Loops{span, bracket_block};

}  // namespace exactile::curves

#include <immintrin.h>

#include "curves/bracket.hpp"

namespace exactile::curves {
namespace {

// __m256d without the attributes that a template argument would lose.
using Lanes = double __attribute__((vector_size(32)));

constexpr auto product = [](Lanes a, Lanes b) { return Pair<Lanes>{a * b, _mm256_fmsub_pd(a, b, a * b)}; };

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

template <size_t kVectors>
void count_knots(const double* knots, size_t start, size_t count, const double* points, size_t* pieces) {
  Lanes loaded[kVectors];
  Bits<Lanes> found[kVectors];
  for (size_t v = 0; v < kVectors; ++v) {
    loaded[v] = _mm256_loadu_pd(points + v * Block::kLanes);
    found[v] = Bits<Lanes>{} + int64_t(start);
  }
  for (size_t knot = start; knot < start + count; ++knot) {
    for (size_t v = 0; v < kVectors; ++v) found[v] -= loaded[v] >= knots[knot];  // True is -1.
  }
  for (size_t v = 0; v < kVectors; ++v)
    __builtin_memcpy(pieces + v * Block::kLanes, found + v, sizeof found[v]);
}

// Comparing with every knot takes fewer instructions than a search does.
void search_few(const double* knots, size_t start, size_t count, const double* points, size_t size,
                size_t* pieces) {
  size_t i = 0;
  for (; i + 4 * Block::kLanes <= size; i += 4 * Block::kLanes)
    count_knots<4>(knots, start, count, points + i, pieces + i);
  for (; i < size; i += Block::kLanes) count_knots<1>(knots, start, count, points + i, pieces + i);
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

template <bool kWide>
void bracket_between(Block& block, const BinaryKnots& knots) {
  // Fetched in a loop of their own, so that the cache misses of a long table overlap.
  alignas(32) double x_hi[2][Block::kSize], x_lo[2][Block::kSize], y[2][Block::kSize];
  const auto [xs, xs_lo, ys, count, lows] = knots;
  const size_t size = block.size;
  for (size_t i = 0; i < size; ++i) {
    const size_t piece = block.piece[i], lower = piece - (piece > 0), upper = piece - (piece == count);
    x_hi[0][i] = xs[lower], x_hi[1][i] = xs[upper], y[0][i] = ys[lower], y[1][i] = ys[upper];
    if (kWide) x_lo[0][i] = lower < lows ? xs_lo[lower] : 0, x_lo[1][i] = upper < lows ? xs_lo[upper] : 0;
  }
  const Lanes zero{};
  for (size_t i = 0; i < size; i += Block::kLanes) {
    const auto load = [i](const double* from) -> Lanes { return _mm256_load_pd(from + i); };
    const auto position = [&](const double* hi, const double* lo) {
      return Pair<Lanes>{load(hi), kWide ? load(lo) : zero};
    };
    const auto x0 = position(x_hi[0], x_lo[0]), x1 = position(x_hi[1], x_lo[1]);
    const auto point = position(block.hi, block.lo);
    const Lanes y0 = load(y[0]) + 0.0, y1 = load(y[1]);
    const Line<Lanes> line = line_through<Lanes>(x0, x1, {y0, zero}, {y1, zero}, product);
    Lanes low, high;
    bracket(line, kWide ? difference(point, x0) : exact_sum(point.hi, -x0.hi), product, low, high);
    if (_mm256_movemask_pd(_mm256_cmp_pd(low, high, _CMP_NEQ_UQ))) {
      const Lanes width = kWide ? difference(x1, x0).hi : x1.hi - x0.hi;
      const Grains<Lanes> grains = grains_of(line.error, width, zero + 1, {lowest_bit(x0), lowest_bit(x1)},
                                             {lowest_bit(y0), lowest_bit(y1)});
      const auto tie = holds_tie(grains, lowest_bit(point), low, high);
      low = tie ? even_of(low, high) : low;
      high = tie ? low : high;
    }
    _mm256_store_pd(block.low + i, low);
    _mm256_store_pd(block.high + i, high);
  }
}

bool bracket_from_knots(Block& block, const BinaryKnots& knots) {
  (block.wide ? bracket_between<true> : bracket_between<false>)(block, knots);
  const size_t size = block.size;
  Lanes unequal{};
  for (size_t i = 0; i < size; i += Block::kLanes) {
    const Lanes low = _mm256_load_pd(block.low + i), high = _mm256_load_pd(block.high + i);
    unequal = _mm256_or_pd(unequal, _mm256_cmp_pd(low, high, _CMP_NEQ_UQ));
  }
  return _mm256_movemask_pd(unequal) == 0;
}

}  // namespace

const BlockLoops kAvx2Loops{span, search_few, bracket_block, bracket_from_knots};

}  // namespace exactile::curves

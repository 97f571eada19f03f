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

bool all(Bits<Lanes> truths) { return _mm256_movemask_pd(Lanes(truths)) == 0b1111; }

bool ascends(const Block& block) {
  const double* const points = block.hi;
  bool ordered = points[0] <= points[1] && points[1] <= points[2] && points[2] <= points[3];
  for (size_t i = Block::kLanes; ordered && i < block.size; i += Block::kLanes)
    ordered = all(_mm256_loadu_pd(points + i - 1) <= _mm256_load_pd(points + i));
  return ordered;
}

bool interleaves(const Block& block, const double* knots) {
  for (size_t i = 0; i < block.size; i += Block::kLanes) {
    const Lanes point = _mm256_load_pd(block.hi + i);
    if (!all((_mm256_loadu_pd(knots + i) <= point) & (point < _mm256_loadu_pd(knots + i + 1)))) return false;
  }
  return true;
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

struct Adjacent {
  Lanes first, second;
};

// The two doubles that start at each of four indices, moved by `shift`.
Adjacent pairs_at(const double* column, const size_t* index, int shift = 0) {
  const auto from = [&](size_t lane) { return column + index[lane] + shift; };
  const Lanes ac = _mm256_loadu2_m128d(from(2), from(0));
  const Lanes bd = _mm256_loadu2_m128d(from(3), from(1));
  return {_mm256_unpacklo_pd(ac, bd), _mm256_unpackhi_pd(ac, bd)};
}

// Guesses the knot nearest to each point. The guess is right if the knots on either side enclose the point.
bool search_even(Block& block, const double* knots, size_t start, size_t count, size_t total) {
  const double origin = knots[start], scale = double(count - 1) / (knots[start + count - 1] - origin);
  const size_t probes[] = {count / 3, count / 2};
  for (const size_t probe : probes) {
    if (!(absolute((knots[start + probe] - origin) * scale - double(probe)) < 0.25)) return false;
  }
  // Adding 2^52 rounds a double to a whole number, and leaves that in its low bits.
  const Lanes whole = Lanes{} + 0x1p52, second = Lanes{} + 1, last_but_one = Lanes{} + double(total - 2);
  const size_t size = block.size;
  for (size_t i = 0; i < size; i += Block::kLanes) {
    const Lanes guess = (_mm256_load_pd(block.hi + i) - origin) * scale + double(start);
    const Lanes inner = _mm256_min_pd(_mm256_max_pd(guess, second), last_but_one);
    const auto nearest = Bits<Lanes>(inner + whole) - Bits<Lanes>(whole);
    __builtin_memcpy(block.piece + i, &nearest, sizeof nearest);
  }
  auto right = ~Bits<Lanes>{};
  for (size_t i = 0; i < size; i += Block::kLanes) {
    const Lanes point = _mm256_load_pd(block.hi + i), before = pairs_at(knots, block.piece + i, -1).first;
    const auto [at, after] = pairs_at(knots, block.piece + i);
    Bits<Lanes> nearest;
    __builtin_memcpy(&nearest, block.piece + i, sizeof nearest);
    right &= (~(point < before) | (nearest == 1)) & (~(point >= after) | (nearest == int64_t(total - 2)));
    const auto piece = nearest - 1 - (point >= before) - (point >= at) - (point >= after);  // True is -1.
    __builtin_memcpy(block.piece + i, &piece, sizeof piece);
  }
  return all(right);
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

// Asks for the memory `offset` doubles past `base`, which need not exist.
void prefetch(const void* base, size_t offset) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + offset * sizeof(double)));
}

template <class LinesAt>
bool bracket_each(Block& block, LinesAt lines_at) {
  const size_t size = block.size;
  const bool wide = block.wide;
  Lanes unequal{};
  for (size_t i = 0; i < size; i += Block::kLanes) {
    prefetch(block.next_points, i), prefetch(block.next_values, i);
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

// The knots before and after each point of a block. Outside the knots, both are the nearest.
struct Neighbours {
  alignas(32) double before[Block::kSize], after[Block::kSize];
};

// In a loop of its own, so that the cache misses of a long table overlap. Past `known`, the column is 0.
void fetch(const Block& block, const double* column, size_t count, size_t known, Neighbours& found) {
  const size_t size = block.size;
  for (size_t i = 0; i < size; i += Block::kLanes) {
    const size_t* const piece = block.piece + i;
    Bits<Lanes> pieces;
    __builtin_memcpy(&pieces, piece, sizeof pieces);
    if (all((pieces > 0) & (pieces < int64_t(known)))) {
      const auto [before, after] = pairs_at(column, piece, -1);
      _mm256_store_pd(found.before + i, before);
      _mm256_store_pd(found.after + i, after);
      continue;
    }
    for (size_t lane = 0; lane < Block::kLanes; ++lane) {
      const size_t lower = piece[lane] - (piece[lane] > 0), upper = piece[lane] - (piece[lane] == count);
      found.before[i + lane] = lower < known ? column[lower] : 0;
      found.after[i + lane] = upper < known ? column[upper] : 0;
    }
  }
}

// Closes the brackets that provably hold a tie, and says whether all four are closed.
[[gnu::always_inline]] inline bool close_ties(Pair<Lanes> point, Pair<Lanes> x0, Pair<Lanes> x1, Lanes width,
                                              Lanes y0, Lanes y1, Lanes error, Lanes& low, Lanes& high) {
  if (all(low == high)) return true;
  const Grains<Lanes> grains = grains_of(error, width, Lanes{} + 1, {lowest_bit(x0), lowest_bit(x1)},
                                         {lowest_bit(y0), lowest_bit(y1)});
  const auto tie = holds_tie(grains, lowest_bit(point), low, high);
  low = tie ? even_of(low, high) : low;
  high = tie ? low : high;
  return all(low == high);
}

bool bracket_wide(Block& block, const BinaryKnots& knots) {
  Neighbours x_hi, x_lo, y;
  fetch(block, knots.xs, knots.count, knots.count, x_hi);
  fetch(block, knots.xs_lo, knots.count, knots.lows, x_lo);
  fetch(block, knots.ys, knots.count, knots.count, y);
  bool closed = true;
  for (size_t i = 0; i < block.size; i += Block::kLanes) {
    const auto load = [i](const double* from) -> Lanes { return _mm256_load_pd(from + i); };
    const Pair<Lanes> x0{load(x_hi.before), load(x_lo.before)}, x1{load(x_hi.after), load(x_lo.after)};
    const Pair<Lanes> point{load(block.hi), load(block.lo)};
    const Lanes y0 = load(y.before) + 0.0, y1 = load(y.after);
    const Line<Lanes> line = line_through<Lanes>(x0, x1, {y0, Lanes{}}, {y1, Lanes{}}, product);
    Lanes low, high;
    bracket(line, difference(point, x0), product, low, high);
    closed &= close_ties(point, x0, x1, difference(x1, x0).hi, y0, y1, line.error, low, high);
    _mm256_store_pd(block.low + i, low);
    _mm256_store_pd(block.high + i, high);
  }
  return closed;
}

// How far along its segment each point lies, as the sum of two doubles, to within 2^-101. It is NaN where
// the segment is so narrow or so wide that a term could underflow.
struct Shares {
  alignas(32) double hi[Block::kSize], lo[Block::kSize];
  Bits<Lanes> midway[Block::kSize / Block::kLanes];
};

void find_shares(const Block& block, const double* before, const double* after, Shares& shares) {
  const size_t size = block.size;
  for (size_t i = 0; i < size; i += Block::kLanes) {
    const Lanes x0 = _mm256_loadu_pd(before + i);
    const Pair<Lanes> width = exact_sum<Lanes>(_mm256_loadu_pd(after + i), -x0);
    const Pair<Lanes> offset = exact_sum<Lanes>(_mm256_load_pd(block.hi + i), -x0);
    const Lanes inverse = 1 / width.hi, share = offset.hi * inverse;
    const Lanes rest =
        _mm256_fnmadd_pd(share, width.hi, offset.hi) + _mm256_fnmadd_pd(share, width.lo, offset.lo);
    const auto unsafe = (width.hi < 0x1p-900) | (width.hi > 0x1p900);
    _mm256_store_pd(shares.hi + i, share);
    _mm256_store_pd(shares.lo + i, _mm256_or_pd(rest * inverse, Lanes(unsafe)));  // All ones is a NaN.
    shares.midway[i / Block::kLanes] = (2 * offset.hi == width.hi) & (2 * offset.lo == width.lo);
  }
}

// For plain doubles, y0 + (y1 - y0) * share takes half the operations of making a line and following it.
// With Y = |y0| + |y1|, the share's error, three roundings and one dropped term come to under 2^-100 Y.
// Two short loops overlap more of their turns than one long loop would.
bool bracket_plain(Block& block, const BinaryKnots& knots) {
  Neighbours x, y;
  const double *x_before = x.before, *x_after = x.after, *y_before = y.before, *y_after = y.after;
  if (block.consecutive) {
    x_after = knots.xs + block.piece[0], x_before = x_after - 1;
    y_after = knots.ys + block.piece[0], y_before = y_after - 1;
  } else {
    fetch(block, knots.xs, knots.count, knots.count, x);
    fetch(block, knots.ys, knots.count, knots.count, y);
  }
  Shares shares;
  find_shares(block, x_before, x_after, shares);

  bool closed = true;
  const size_t size = block.size, first = block.piece[0], last = block.piece[size - 1];
  // This loop leaves memory idle, so it sends for what the next block will need if the points are sorted.
  const size_t stride = last - first <= 2 * Block::kSize ? last - first + 1 : 0;
  for (size_t i = 0; i < size; i += Block::kLanes) {
    prefetch(block.next_points, i), prefetch(block.next_values, i);
    prefetch(knots.xs, last + i * stride / Block::kSize),
        prefetch(knots.ys, last + i * stride / Block::kSize);
    const auto load = [i](const double* from) -> Lanes { return _mm256_loadu_pd(from + i); };
    const Lanes y0 = load(y_before), y1 = load(y_after), share = load(shares.hi), point = load(block.hi);
    const Pair<Lanes> rise = exact_sum(y1, -y0), risen = product(rise.hi, share),
                      sum = exact_sum(y0, risen.hi);
    const Lanes rest =
        sum.lo + _mm256_fmadd_pd(rise.hi, load(shares.lo), _mm256_fmadd_pd(rise.lo, share, risen.lo));
    const Lanes magnitude = absolute(y0) + absolute(y1);
    const auto safe = magnitude < 0x1p1020;
    const Lanes error = _mm256_or_pd(magnitude * 0x1p-96 + 0x1p-1000, Lanes(~safe));
    // Half of all midpoints are ties. Their sum is rounded once: if halving it rounds, it was exact.
    const auto is_mean = safe & (shares.midway[i / Block::kLanes] | ((y0 == y1) & (point == point)));
    const Lanes mean = (y0 + y1) * 0.5 + 0.0;
    Lanes low = is_mean ? mean : sum.hi + (rest - error), high = is_mean ? mean : sum.hi + (rest + error);
    if (!all(low == high)) {
      const Lanes x0 = load(x_before), x1 = load(x_after), zero{};
      closed &= close_ties({point, zero}, {x0, zero}, {x1, zero}, x1 - x0, y0, y1, error, low, high);
    }
    _mm256_store_pd(block.low + i, low);
    _mm256_store_pd(block.high + i, high);
  }
  return closed;
}

bool bracket_from_knots(Block& block, const BinaryKnots& knots) {
  return block.wide ? bracket_wide(block, knots) : bracket_plain(block, knots);
}

}  // namespace

const BlockLoops kAvx2Loops{span,        ascends,       interleaves,       search_few,
                            search_even, bracket_block, bracket_from_knots};

}  // namespace exactile::curves

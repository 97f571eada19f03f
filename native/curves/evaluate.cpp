// Many points of a polyline, a block at a time, on several threads.
#include <algorithm>
#include <numeric>
#include <type_traits>

#include "curves/polyline.hpp"
#include "runtime/threads.hpp"

namespace exactile::curves {
namespace {

constexpr size_t kPointsPerThread = 1 << 16;
// Sorted points seldom pass more knots than this in a block, and a search of all would miss the cache.
constexpr size_t kKnotsAhead = 2 * Block::kSize;
// A table of every segment pays once each would otherwise be made a few times over.
constexpr size_t kPointsPerTabledSegment = 4;
// Where segments can be made four at a time it pays later, and only while it stays in the cache.
constexpr size_t kPointsPerTabledPlainSegment = 32, kMostTabledPlainSegments = 2048;

// Copies `count` points in, repeating the last as padding.
template <class Point>
void load(Block& block, const Point* points, size_t count, bool wide_knots) {
  block.size = padded(count);
  block.wide = wide_knots;
  if constexpr (std::is_same_v<Point, double>) {
    if (wide_knots) std::fill_n(block.lo, count, 0.0);
    std::copy_n(points, count, block.hi);
  } else {
    uint64_t sizes = 0;
    for (size_t i = 0; i < count; ++i) {
      const Wide point = widen_in_lanes(points[i]);
      block.hi[i] = point.hi, block.lo[i] = point.lo;
      sizes |= uint64_t(points[i]) + (uint64_t{1} << 53);
    }
    block.wide |= (sizes >> 54) != 0;
  }
  std::fill(block.hi + count, block.hi + block.size, block.hi[count - 1]);
  if (block.wide) std::fill(block.lo + count, block.lo + block.size, block.lo[count - 1]);
}

Wide point_at(const Block& block, size_t i) { return {block.hi[i], block.wide ? block.lo[i] : 0}; }

// The last of each few points is found first, which leaves the others only the knots between.
void search_ascending(const double* knots, size_t start, size_t count, Block& block,
                      const BlockLoops& loops) {
  constexpr size_t kFew = 16;
  double lasts[Block::kSize / kFew];
  size_t ends[Block::kSize / kFew];
  const size_t groups = (block.size + kFew - 1) / kFew;
  for (size_t group = 0; group < groups; ++group)
    lasts[group] = block.hi[std::min(kFew * (group + 1), block.size) - 1];
  search(knots, start, count, lasts, groups, ends);
  for (size_t at = 0; at < block.size; at += kFew) {
    const size_t end = std::max(start, ends[at / kFew]);
    (end - start <= kFewKnots ? loops.search_few : search<double>)(knots, start, end - start, block.hi + at,
                                                                   std::min(kFew, block.size - at),
                                                                   block.piece + at);
    start = end;
  }
}

// The knots that are worth trying first for points from `least` to `greatest`: those just after `expected`.
std::span<const double> knots_around(std::span<const double> knots, size_t expected, double least,
                                     double greatest) {
  const size_t first = expected - std::min<size_t>(expected, 2), last = expected + kKnotsAhead;
  if (last >= knots.size() || !(knots[first] < least && greatest < knots[last])) return knots;
  return knots.subspan(first, last - first);
}

}  // namespace

// Only the knots within the block's span are searched, which for sorted points is seldom any. `expected` is
// the piece after the last block's last: points on a shifted or staggered grid go on from there, one a piece.
void Polyline::locate(Block& block, size_t expected, const BlockLoops& loops) const {
  const double* const knots = xs_.rounded();
  block.consecutive = !block.wide && expected > 0 && expected + block.size <= xs_.size() &&
                      loops.interleaves(block, knots + expected - 1);
  if (block.consecutive) {
    block.one_segment = false;
    std::iota(block.piece, block.piece + block.size, expected);
    return;
  }

  double &least = block.least, greatest;
  loops.span(block, least, greatest);
  const auto likely = knots_around({knots, xs_.size()}, expected, least, greatest);
  const double* const end = likely.data() + likely.size();
  const double* const first = std::lower_bound(likely.data(), end, least);
  const size_t start = first - knots, count = std::upper_bound(first, end, greatest) - first;
  block.one_segment = count == 0;
  block.piece[0] = start;
  if (block.one_segment) return;

  if (count <= kFewKnots) {
    loops.search_few(knots, start, count, block.hi, block.size, block.piece);
  } else if (!loops.search_even || !loops.search_even(block, knots, start, count, xs_.size())) {
    if (loops.ascends(block)) {
      search_ascending(knots, start, count, block, loops);
    } else {
      search(knots, start, count, block.hi, block.size, block.piece);
    }
  }
  for (size_t i = 0, size = block.wide ? block.size : 0; i < size; ++i) {
    size_t& piece = block.piece[i];
    if (piece > 0 && knots[piece - 1] == block.hi[i]) piece = piece_of(point_at(block, i));
  }
}

void Polyline::attach_segments(Block& block, const std::vector<Segment>& table, Segment* scratch) const {
  const size_t count = block.one_segment ? 1 : block.size;
  if (!table.empty()) {
    const Segment* const segments = table.data();
    for (size_t i = 0; i < count; ++i) block.segment[i] = segments + block.piece[i];
    return;
  }
  for (size_t i = 0; i < count; ++i) {
    if (i == 0 || block.piece[i] != block.piece[i - 1]) *scratch++ = segment_of(block.piece[i]);
    block.segment[i] = scratch - 1;
  }
}

void Polyline::settle_block(Block& block, size_t first_index, size_t count, bool has_segments,
                            std::vector<size_t>& undecided) const {
  // Listing the open brackets first avoids a branch that ties would make unpredictable.
  size_t open[Block::kSize], open_count = 0;
  for (size_t i = 0; i < count; ++i) {
    open[open_count] = i;
    open_count += block.low[i] != block.high[i];
  }
  for (const size_t i : std::span(open, open_count)) {
    const size_t slot = block.one_segment ? 0 : i;
    const Wide point = point_at(block, i);
    if (has_segments &&
        holds_tie(block.segment[slot]->grains, lowest_bit(point), block.low[i], block.high[i])) {
      block.low[i] = even_of(block.low[i], block.high[i]);
    } else if (const auto value = settle(point, block.piece[slot])) {
      block.low[i] = *value;
    } else {
      undecided.push_back(first_index + i);
    }
  }
}

template <class Point>
std::vector<size_t> Polyline::evaluate(std::span<const Point> points, double* values) const {
  const BlockLoops& loops = active_loops();
  const bool direct = loops.bracket_from_knots && xs_.binary() && ys_.plain();
  const BinaryKnots knots{xs_.rounded(), xs_.rests().data(), ys_.rounded(), xs_.size(), xs_.rests().size()};
  std::vector<Segment> table;
  if (xs_.size() < (direct ? std::min(points.size() / kPointsPerTabledPlainSegment, kMostTabledPlainSegments)
                           : points.size() / kPointsPerTabledSegment)) {
    table.reserve(xs_.size() + 1);
    for (size_t piece = 0; piece <= xs_.size(); ++piece) table.push_back(segment_of(piece));
  }

  const size_t workers = threads_for(points.size(), kPointsPerThread);
  // Chunks as large as a huge page keep two threads from waiting on the same page fault.
  const size_t chunk = std::clamp<size_t>(points.size() / workers / 4, Block::kSize, 1 << 19);
  std::vector<std::vector<size_t>> undecided(workers);
  for_chunks(points.size(), chunk, workers, [&](size_t worker, size_t begin, size_t end) {
    Block block;
    block.least = 0;
    Segment scratch[Block::kSize];
    size_t expected = 0;
    for (; begin < end; begin += Block::kSize) {
      const size_t count = std::min(Block::kSize, end - begin);
      load(block, points.data() + begin, count, !xs_.plain());
      block.next_points = points.data() + begin + count, block.next_values = values + begin + count;
      locate(block, expected, loops);
      expected = block.piece[block.one_segment ? 0 : count - 1] + 1;
      const bool has_segments = !direct || !table.empty() || block.one_segment;
      if (has_segments) attach_segments(block, table, scratch);
      const bool closed = has_segments ? loops.bracket(block) : loops.bracket_from_knots(block, knots);
      // The least int64 may stand for NaT, which only the caller knows.
      for (size_t i = 0; std::is_integral_v<Point> && block.least == -0x1p63 && i < count; ++i) {
        if (points[begin + i] == INT64_MIN) undecided[worker].push_back(begin + i);
      }
      if (!closed) settle_block(block, begin, count, has_segments, undecided[worker]);
      for (size_t i = 0; (left_ || right_) && i < count; ++i) {
        block.low[i] = outside(point_at(block, i)).value_or(block.low[i]);
      }
      std::copy_n(block.low, count, values + begin);
    }
  });
  for (size_t worker = 1; worker < workers; ++worker) {
    undecided[0].insert(undecided[0].end(), undecided[worker].begin(), undecided[worker].end());
  }
  return std::move(undecided[0]);
}

template std::vector<size_t> Polyline::evaluate(std::span<const double>, double*) const;
template std::vector<size_t> Polyline::evaluate(std::span<const int64_t>, double*) const;

}  // namespace exactile::curves

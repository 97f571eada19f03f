// Many points of a polyline, a block at a time, on several threads.
#include <algorithm>
#include <type_traits>

#include "curves/polyline.hpp"
#include "runtime/isa.hpp"
#include "runtime/threads.hpp"

namespace exactile::curves {
namespace {

constexpr size_t kPointsPerThread = 1 << 16;
// A table of every segment pays once each would otherwise be made a few times over.
constexpr size_t kPointsPerTabledSegment = 4;

const BlockLoops& active_loops() {
#ifdef EXACTILE_X86
  if (active_isa() != Isa::portable) return kAvx2Loops;
#endif
  return kPortableLoops;
}

// Copies `count` points in, repeating the last as padding.
template <class Point>
void load(Block& block, const Point* points, size_t count, bool wide_knots) {
  block.size = (count + Block::kLanes - 1) / Block::kLanes * Block::kLanes;
  block.wide = wide_knots;
  if (wide_knots) std::fill_n(block.lo, count, 0.0);
  if constexpr (std::is_same_v<Point, double>) {
    std::copy_n(points, count, block.hi);
  } else {
    uint64_t sizes = 0;
    for (size_t i = 0; i < count; ++i) {
      const int64_t point = points[i];
      block.hi[i] = double(point);
      sizes |= uint64_t(point) + (uint64_t{1} << 53);
    }
    if (sizes >> 54) {
      block.wide = true;
      for (size_t i = 0; i < count; ++i) {
        const Wide point = widen(points[i]);
        block.hi[i] = point.hi, block.lo[i] = point.lo;
      }
    }
  }
  std::fill(block.hi + count, block.hi + block.size, block.hi[count - 1]);
  if (block.wide) std::fill(block.lo + count, block.lo + block.size, block.lo[count - 1]);
}

Wide point_at(const Block& block, size_t i) { return {block.hi[i], block.wide ? block.lo[i] : 0}; }

}  // namespace

// Only the knots within the block's span are searched, which for sorted points is seldom any.
void Polyline::locate(Block& block, const BlockLoops& loops) const {
  double least, greatest;
  loops.span(block, least, greatest);
  const double *const knots = xs_.rounded(), *const end = knots + xs_.size();
  const double* const first = std::lower_bound(knots, end, least);
  const size_t start = first - knots, count = std::upper_bound(first, end, greatest) - first;
  block.one_segment = count == 0;
  block.piece[0] = start;
  if (block.one_segment) return;

  // Several searches go in step, without branches, so that their loads overlap.
  for (size_t i = 0; i < block.size; i += Block::kLanes) {
    const double* const points = block.hi + i;
    size_t found[Block::kLanes];
    std::ranges::fill(found, start);
    for (size_t left = count; left > 1; left -= left / 2) {
      for (size_t lane = 0; lane < Block::kLanes; ++lane) {
        const size_t probe = found[lane] + left / 2;
        found[lane] = points[lane] >= knots[probe] ? probe : found[lane];
      }
    }
    for (size_t lane = 0; lane < Block::kLanes; ++lane) {
      block.piece[i + lane] = found[lane] + (points[lane] >= knots[found[lane]]);
    }
  }
  for (size_t i = 0; block.wide && i < block.size; ++i) {
    size_t& piece = block.piece[i];
    if (piece > 0 && precedes(point_at(block, i), xs_.near(piece - 1))) piece = piece_of(point_at(block, i));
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

void Polyline::settle_block(Block& block, size_t first_index, size_t count,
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
    if (holds_tie(*block.segment[slot], point, block.low[i], block.high[i])) {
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
  std::vector<Segment> table;
  if (xs_.size() < points.size() / kPointsPerTabledSegment) {
    table.reserve(xs_.size() + 1);
    for (size_t piece = 0; piece <= xs_.size(); ++piece) table.push_back(segment_of(piece));
  }

  const BlockLoops& loops = active_loops();
  const size_t workers = threads_for(points.size(), kPointsPerThread);
  // Chunks as large as a huge page keep two threads from waiting on the same page fault.
  const size_t chunk = std::clamp<size_t>(points.size() / workers / 4, Block::kSize, 1 << 19);
  std::vector<std::vector<size_t>> undecided(workers);
  for_chunks(points.size(), chunk, workers, [&](size_t worker, size_t begin, size_t end) {
    Block block;
    Segment scratch[Block::kSize];
    for (; begin < end; begin += Block::kSize) {
      const size_t count = std::min(Block::kSize, end - begin);
      load(block, points.data() + begin, count, !xs_.plain());
      locate(block, loops);
      attach_segments(block, table, scratch);
      if (!loops.bracket(block)) settle_block(block, begin, count, undecided[worker]);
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

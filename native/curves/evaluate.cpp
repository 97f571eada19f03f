// Many points of a polyline, a block at a time, on several threads.
#include "curves/locate.hpp"
#include "curves/polyline.hpp"
#include "runtime/threads.hpp"

namespace exactile::curves {
namespace {

constexpr size_t kPointsPerThread = 40000, kKnotsInCache = 1 << 16;

// Copies `count` points in, repeating the last as padding.
template <class Position, class Point>
void load(Block<Position>& block, const Point* points, size_t count, bool wide_knots) {
  block.size = padded(count);
  block.wide = wide_knots;
  if constexpr (std::is_same_v<Position, Point>) {
    if (wide_knots) std::fill_n(block.point_rests, count, 0.0);
    std::copy_n(points, count, block.points);
  } else {
    uint64_t sizes = 0;
    for (size_t i = 0; i < count; ++i) {
      const Wide point = widen_in_lanes(points[i]);
      block.points[i] = point.hi, block.point_rests[i] = point.lo;
      sizes |= uint64_t(points[i]) + (uint64_t{1} << 53);
    }
    block.wide |= (sizes >> 54) != 0;
  }
  for (size_t i = count; i < block.size; ++i) {
    block.points[i] = block.points[count - 1];
    if (block.wide) block.point_rests[i] = block.point_rests[count - 1];
  }
}

}  // namespace

template <class Position, class Point>
std::vector<size_t> Polyline::evaluate_among(const Position* xs, std::span<const Point> points,
                                             double* values, bool are_times) const {
  const size_t last = xs_.size() - 1;
  const Knots<Position> knots{xs,
                              xs_.rests(),
                              ys_.rounded(),
                              ys_.rests(),
                              last + 1,
                              ys_.plain(),
                              xs[0],
                              xs[last],
                              left_.value_or(value_of(0)),
                              right_.value_or(value_of(last))};
  const BlockLoops<Position>& loops = active<BlockLoops<Position>>();

  const size_t workers = threads_for(points.size(), kPointsPerThread);
  // Chunks as large as a huge page keep two threads from waiting on the same page fault.
  const size_t chunk = workers == 1 ? 1 << 19 : std::min<size_t>(points.size() / workers / 4, 1 << 19);
  std::vector<std::vector<size_t>> undecided(workers);
  for_chunks(points.size(), chunk, workers, [&](size_t worker, size_t begin, size_t end) {
    Block<Position> block;
    Locator<Position> locator({xs, last + 1}, end - begin);
    for (; begin < end; begin += kBlockSize) {
      const size_t count = std::min(kBlockSize, end - begin);
      load(block, points.data() + begin, count, xs_.rests() != nullptr);
      block.next_points = points.data() + begin + count, block.next_values = values + begin + count;
      const Extent<Position> extent = loops.survey(block);
      bool closed = extent.ascends && (extent.greatest < knots.low || extent.least > knots.high);
      if (closed) {
        std::fill_n(block.values, count, extent.greatest < knots.low ? knots.left : knots.right);
      } else {
        locator.locate(block, extent);
        block.overhangs = extent.least < knots.low || extent.greatest > knots.high;
        if (last > kKnotsInCache && !extent.ascends && block.pieces == Pieces::any) {
          for (size_t i = 0; i < count; ++i) __builtin_prefetch(knots.ys + block.piece[i]);
        }
        closed = last > 0 && loops.round(block, knots);
      }
      for (size_t i = 0; !closed && i < count; ++i) {
        if (last > 0 && !is_open(block.values[i])) continue;
        const Wide point =
            block.wide ? Wide{double(block.points[i]), block.point_rests[i]} : widen(block.points[i]);
        const auto value = at(point, block.piece[block.pieces == Pieces::same ? 0 : i]);
        if (!value) undecided[worker].push_back(begin + i);
        block.values[i] = value.value_or(kNan);
      }
      for (size_t i = 0; are_times && extent.least == Position(kNotATime) && i < count; ++i) {
        if (points[begin + i] == Point(kNotATime)) block.values[i] = kNan;
      }
      std::copy_n(block.values, count, values + begin);
    }
  });
  for (size_t worker = 1; worker < workers; ++worker)
    undecided[0].insert(undecided[0].end(), undecided[worker].begin(), undecided[worker].end());
  return std::move(undecided[0]);
}

std::vector<size_t> Polyline::evaluate(std::span<const double> points, double* values) const {
  return evaluate_among(xs_.rounded(), points, values, false);
}

std::vector<size_t> Polyline::evaluate(std::span<const int64_t> points, double* values,
                                       bool are_times) const {
  if (xs_.integers()) return evaluate_among(xs_.integers(), points, values, are_times);
  return evaluate_among(xs_.rounded(), points, values, are_times);
}

}  // namespace exactile::curves

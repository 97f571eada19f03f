// Finding the pieces of a block's points, in the way that suits their order.
#pragma once

#include <cmath>
#include <numeric>
#include <optional>
#include <span>

#include "curves/block.hpp"

namespace exactile::curves {

template <class Position>
class Locator {
 public:
  // It pays to look for even spacing only if there are many `points`.
  Locator(std::span<const Position> knots, size_t points) : knots_(knots) {
    if (points < knots.size() / 8) is_even_ = false;
    scale_ = double(knots.size() - 1) / (double(knots.back()) - double(knots[0]));
  }

  // Only the knots within the block's extent are searched, which for sorted points is seldom any.
  void locate(Block<Position>& block, const Extent<Position>& extent) {
    // Points on a shifted or staggered grid go on from the last block's, one in each piece.
    if (previous_ + block.size < knots_.size() &&
        active<BlockLoops<Position>>().interleaves(block, &knots_[previous_])) {
      block.pieces = Pieces::consecutive;
      std::iota(block.piece, block.piece + block.size, previous_ + 1);
      previous_ += block.size;
      return;
    }
    const auto likely = knots_around(extent);
    const auto first = std::lower_bound(likely.begin(), likely.end(), extent.least);
    const size_t start = size_t(likely.data() - knots_.data()) + size_t(first - likely.begin());
    const size_t count = size_t(std::upper_bound(first, likely.end(), extent.greatest) - first);
    previous_ = start + count;
    block.pieces = count == 0 ? Pieces::same : Pieces::any;
    block.piece[0] = start;
    if (count == 0) return;
    if (extent.ascends && count > kPointsPerStart / 2 && locate_ascending(block, start, count)) return;
    if (count > kFewKnots && is_even()) return locate_by_spacing(block);
    find_pieces(knots_.data(), start, count, block.points, block.size, block.piece);
  }

 private:
  // Sorted points seldom pass more knots than this in a block, and a search of all would miss the cache.
  static constexpr size_t kKnotsAhead = 2 * kBlockSize;

  // The knots just after the last block's, if they enclose this one's points; or else all.
  std::span<const Position> knots_around(const Extent<Position>& extent) const {
    const size_t first = previous_ - std::min<size_t>(previous_, 2), last = previous_ + kKnotsAhead;
    if (last >= knots_.size() || !(knots_[first] < extent.least && extent.greatest < knots_[last]))
      return knots_;
    return knots_.subspan(first, last - first);
  }

  // The first of each few points is found first, which leaves the others only the knots between. Every few
  // then meet as many knots as any needs, so that the loop's length can be foreseen.
  bool locate_ascending(Block<Position>& block, size_t start, size_t count) const {
    const size_t groups = (block.size + kPointsPerStart - 1) / kPointsPerStart;
    Position firsts[kBlockSize / kPointsPerStart];
    size_t starts[kBlockSize / kPointsPerStart + 1], most = 0;
    for (size_t group = 0; group < groups; ++group) {
      firsts[group] = block.points[group * kPointsPerStart];
      starts[group] = start;
    }
    search(knots_.data(), count, firsts, groups, starts);
    starts[groups] = start + count;
    for (size_t group = 0; group < groups; ++group) most = std::max(most, starts[group + 1] - starts[group]);
    if (most > kFewKnots) return false;
    for (size_t group = 0; group < groups; ++group)
      starts[group] = std::min(starts[group], knots_.size() - most);
    active<BlockLoops<Position>>().count_knots(knots_.data(), starts, most, block.points, block.size,
                                               block.piece);
    return true;
  }

  // `cell` never falls, and is within 1 of each knot's index. So it leaves three knots to compare with.
  void locate_by_spacing(Block<Position>& block) const {
    const double last = double(knots_.size() - 3);
    for (size_t i = 0, size = block.size; i < size; ++i) {
      block.piece[i] = size_t(int64_t(std::min(last, std::max(0.0, cell(block.points[i]) - 1))));
      __builtin_prefetch(&knots_[block.piece[i] + 1]);
    }
    search(knots_.data(), 3, block.points, block.size, block.piece);
  }

  bool is_even() {
    if (is_even_) return *is_even_;
    size_t i = 0;
    while (i < knots_.size() && std::abs(cell(knots_[i]) - double(int64_t(i))) < 1) ++i;
    return is_even_.emplace(i == knots_.size());
  }

  double cell(Position position) const { return (double(position) - double(knots_[0])) * scale_; }

  std::span<const Position> knots_;
  double scale_;
  std::optional<bool> is_even_;
  size_t previous_ = 0;  // the last piece of the block before
};

}  // namespace exactile::curves

#include "curves/bracket.hpp"

#include "runtime/isa.hpp"

namespace exactile::curves {
namespace {

void span(const Block& block, double& least, double& greatest) {
  double lows[Block::kLanes], highs[Block::kLanes];
  std::ranges::fill(lows, kInfinity);
  std::ranges::fill(highs, -kInfinity);
  for (size_t i = 0; i < block.size; i += Block::kLanes) {
    for (size_t lane = 0; lane < Block::kLanes; ++lane) {
      lows[lane] = std::min(lows[lane], block.hi[i + lane]);
      highs[lane] = std::max(highs[lane], block.hi[i + lane]);
    }
  }
  least = std::ranges::min(lows);
  greatest = std::ranges::max(highs);
}

// Not `std::is_sorted`, for which a NaN is in order anywhere.
bool ascends(const Block& block) {
  return std::adjacent_find(block.hi, block.hi + block.size, [](double a, double b) { return !(a <= b); }) ==
         block.hi + block.size;
}

bool interleaves(const Block& block, const double* knots) {
  for (size_t i = 0; i < block.size; ++i) {
    if (!(knots[i] <= block.hi[i] && block.hi[i] < knots[i + 1])) return false;
  }
  return true;
}

// Several binary searches go in step, without branches, so that their loads overlap.
void search_few(const double* knots, size_t start, size_t count, const double* points, size_t size,
                size_t* pieces) {
  for (size_t i = 0; i < size; i += Block::kLanes) {
    size_t found[Block::kLanes];
    std::ranges::fill(found, start);
    for (size_t left = count + 1; left > 1; left -= left / 2) {
      for (size_t lane = 0; lane < Block::kLanes; ++lane) {
        const size_t probe = found[lane] + left / 2;
        found[lane] = points[i + lane] >= knots[probe - 1] ? probe : found[lane];
      }
    }
    std::ranges::copy(found, pieces + i);
  }
}

template <class LineAt>
void bracket_each(Block& block, LineAt line_at) {
  if (!block.wide) std::fill_n(block.lo, block.size, 0.0);
  for (size_t i = 0; i < block.size; ++i) {
    const Line<double>& line = line_at(i);
    bracket(line, difference({block.hi[i], block.lo[i]}, line.x), exact_product, block.low[i], block.high[i]);
  }
}

bool bracket_block(Block& block) {
  if (block.one_segment) {
    bracket_each(block, [line = block.segment[0]->line](size_t) { return line; });
  } else {
    bracket_each(block, [&](size_t i) { return block.segment[i]->line; });
  }
  return std::equal(block.low, block.low + block.size, block.high);
}

}  // namespace

const BlockLoops kPortableLoops{span, ascends, interleaves, search_few, nullptr, bracket_block, nullptr};

const BlockLoops& active_loops() {
#ifdef EXACTILE_X86
  if (active_isa() != Isa::portable) return kAvx2Loops;
#endif
  return kPortableLoops;
}

}  // namespace exactile::curves

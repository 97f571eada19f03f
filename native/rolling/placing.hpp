// The place of one quantile in each of some windows, whose counts of values are mostly close together.
#pragma once

#include <cmath>
#include <vector>

#include "percentiles/definition.hpp"

namespace exactile::rolling {

// Some neighbouring windows.
struct Block {
  size_t index;  // of the first one's result, in a plane
  size_t size;
  const int32_t* counts;  // of each one's values, or kTooFew or kHoldsNan
  bool complete;          // whether every one is known to have an answer
};

class Placing {
 public:
  // `rows` is the most values that a window may have.
  Placing(const Definition& definition, const Quantile& quantile, size_t rows)
      : definition_(definition), quantile_(quantile) {
    // Twice the denominator, since some definitions round to even.
    if (quantile.denominator <= kLongestPeriod / 2) {
      period_ = 2 * int32_t(quantile.denominator);
      rise_ = 2 * int32_t(quantile.numerator);
    }
    remembered_.resize(std::bit_ceil(std::min(std::max(kRemembered, size_t(period_) + 1), rows + 3)));
    mask_ = remembered_.size() - 1;
  }

  // The rank for any count, even where the definition is undefined. It rises by 0 or 1 with each value,
  // unless the definition extends the end segments.
  int32_t rank(int32_t count) { return at(count).rank; }

  // Fills the tops of a `Found`, and `ranks`, which are negative where a window has no answer.
  // Returns whether any answer needs the next rank too.
  bool fill(Block& block, int32_t* ranks, double* tops) {
    const size_t size = block.size;
    const int32_t* const counts = block.counts;
    int32_t differences = 0;
    for (size_t row = 0; row < size; ++row) differences |= counts[row] ^ counts[0];

    const size_t placed_rows = differences ? size : 1;
    uint64_t pairs = 0;
    int32_t signs = 0;
    for (size_t row = 0; row < placed_rows; ++row) {
      const Placed placed = at(counts[row]);
      const int32_t undefined = -int32_t(placed.top != placed.top);
      ranks[row] = placed.rank | undefined;
      tops[row] = placed.top;
      pairs |= std::bit_cast<uint64_t>(placed.top) & ~uint64_t(int64_t(undefined));
      signs |= undefined;
    }
    std::fill(ranks + placed_rows, ranks + size, int32_t(ranks[0]));
    std::fill(tops + placed_rows, tops + size, double(tops[0]));
    block.complete &= signs == 0;
    return pairs;
  }

 private:
  static constexpr size_t kRemembered = 256, kLongestPeriod = 2000;

  struct Placed {
    int32_t count = INT32_MIN, rank = 0;
    double top = 0;
  };

  const Placed& at(int32_t count) {
    Placed& placed = remembered_[size_t(count) & mask_];
    if (placed.count != count) placed = work_out(count);
    return placed;
  }

  // A growing window meets each count only once, so it builds on the count one period earlier. That holds
  // unless an end of the values moved that one's place.
  Placed work_out(int32_t count) const {
    const Placed& earlier = remembered_[size_t(count - period_) & mask_];
    if (earlier.count == count - period_ && earlier.count > 2) {
      const bool inside = earlier.rank > 0 && earlier.rank + 2 < earlier.count;
      if (inside || rise_ == 0 || rise_ == period_) return {count, earlier.rank + rise_, earlier.top};
    }
    const Place at = place(definition_, uint64_t(std::max(count, 0)), quantile_);
    const double top = at.is_short() ? double(int64_t(at.numerator)) : at.numerator != 0;
    return {count, int32_t(at.rank), at.defined ? top : std::nan("")};
  }

  const Definition& definition_;
  const Quantile& quantile_;
  int32_t period_ = 0, rise_ = 0;  // with `period_` more values, the rank is `rise_` higher
  size_t mask_;
  std::vector<Placed> remembered_;
};

}  // namespace exactile::rolling

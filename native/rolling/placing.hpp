// The place of one quantile in each of some windows, whose counts of values are mostly close together.
#pragma once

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
  Placing(const Definition& definition, const Quantile& quantile, size_t rows);

  // The rank for any count, even where the definition is undefined. It rises by 0 or 1 with each value,
  // unless the definition extends the end segments.
  int32_t rank(int32_t count) { return at(count).rank; }

  // Fills the tops of a `Found`, and `ranks`, which are negative where a window has no answer.
  // Returns whether any answer needs the next rank too.
  bool fill(Block& block, int32_t* ranks, double* tops);

 private:
  struct Placed {
    int32_t count = INT32_MIN, rank = 0;
    double top = 0;
  };

  const Placed& at(int32_t count) {
    Placed& placed = remembered_[size_t(count) & mask_];
    if (placed.count != count) placed = work_out(count);
    return placed;
  }
  Placed work_out(int32_t count) const;

  const Definition& definition_;
  const Quantile& quantile_;
  int32_t period_ = 0, rise_ = 0;  // with `period_` more values, the rank is `rise_` higher
  size_t mask_;
  std::vector<Placed> remembered_;
};

}  // namespace exactile::rolling

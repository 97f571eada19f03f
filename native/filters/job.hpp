// Percentiles of windows that move along several axes at once: what a caller describes, and the one function
// that answers it. The questions and the results are those of windows in one dimension.
#pragma once

#include <vector>

#include "rolling/job.hpp"

namespace exactile::filters {

using rolling::Job;
using rolling::Mode;

// The most cells in the box around a window. A tile then has fewer than 2^31 items.
constexpr size_t kMostCells = 100'000'000;

// Along one axis, the window of index i is `size` indices from i - before.
struct Extent {
  size_t size;
  int64_t before;
};

struct Footprint {
  std::vector<Extent> axes;       // one for each axis of the values, which have two or more
  const uint8_t* mask = nullptr;  // which cells of the box belong to a window, in C order; null for all
  size_t cells = 0;               // how many do
  Mode mode;
  uint64_t constant = 0;  // the bits of the item that Mode::constant puts past the ends
  size_t channels = 1;    // that take turns along the last axis. A window holds only the items of its own

  size_t tall() const { return axes[axes.size() - 2].size; }
  size_t wide() const { return axes.back().size; }
};

// The job's `offsets` and `window` are not used.
rolling::Outcome filter(const Job& job, const Footprint& footprint);

}  // namespace exactile::filters

// `interp` for every column of an array, each with knots of its own.
#pragma once

#include <optional>
#include <vector>

#include "runtime/view.hpp"

namespace exactile::curves {

// Arrays in native byte order with any strides. Their columns run along the last axis, and their other axes
// agree. `x` and `xp` both hold floats, or both int64 with the least as NaT. `fp` and `results` hold floats.
struct Tables {
  // Without `x` the points are the positions, which strictly ascend, so only the NaNs of `fp` are replaced.
  View x, xp, fp, results;
  std::optional<double> left, right;
  bool omit_nan_values;
  bool for_narrowing;  // whether the results end in a narrower float, and must be rounded only once
};

// Returns the columns, counted in C order, that it left to the caller: those whose positions are infinite or
// out of order, or that have a value whose rounding it can't prove.
std::vector<size_t> interp_columns(const Tables& tables);

}  // namespace exactile::curves

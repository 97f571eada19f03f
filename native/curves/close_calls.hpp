// The exact rounding of the few points that no error bound decides.
#pragma once

#include <optional>

#include "curves/column.hpp"

namespace exactile::curves {

// The value at `point`, strictly between the positions of two finite knots.
std::optional<double> round_exactly(Wide point, const Ratio& x0, const Ratio& x1, const Ratio& y0,
                                    const Ratio& y1);

}  // namespace exactile::curves

// A period: points and knots brought to within one period of 0, without rounding.
//
// Adding the period to a negative point would round, so such a point stays negative (`fmod` is exact),
// and the knots are repeated below 0 to meet it.
#pragma once

#include <optional>

#include "curves/polyline.hpp"

namespace exactile::curves {

inline double wrap(double point, double period) {
  return std::abs(point) < period ? point : std::fmod(point, period);
}

// The line that spans all that `wrap` gives, through knots in any order. There is none unless the
// positions are finite plain doubles, each with a value, and twice the period is finite and above 0.
std::optional<Polyline> periodic_line(const Column& xs, const Column& ys, double period);

}  // namespace exactile::curves

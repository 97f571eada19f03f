// A curved segment's rates in float64. `curves/shapes.py` derives the formulas, for frameworks' tensors.
#pragma once

#include <cstddef>
#include <span>

namespace exactile::curves {

enum class Shape { cosine, sqrt, inverse_sqrt, exponential, power };

struct Arc {
  Shape shape;
  bool rises;
  double start, end;  // The steps of its ends, rounded.
  double low, high, height, width, ratio, power;

  // The rate at a step that is `done` past the start and `left` before the end.
  double rate(double done, double left) const;
};

// Replaces the rate of each step that lies inside one of `arcs`, which are in order. Step i is inside arc j
// if bounds[2j] <= steps[i] < bounds[2j + 1]. `Step` is double or int64_t.
template <class Step>
void bend(std::span<const Arc> arcs, const double* bounds, std::span<const Step> steps, double* rates);

}  // namespace exactile::curves

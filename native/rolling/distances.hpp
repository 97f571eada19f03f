// The median distance from the median, in short windows. No branch depends on the data.
#pragma once

#include "rolling/distance_sum.hpp"
#include "rolling/loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile::rolling {
namespace {

using Doubles = Ops::Vector;

// Each distance is one subtraction, whose rounding keeps their order, so every stretch is tried as it is.
inline Doubles distance_of_odd(const Doubles* sorted, size_t half) {
  const Doubles median = sorted[half];
  Doubles least = Doubles{} + kInfinity;
  for (size_t at = 0; at <= half; ++at)
    least = Ops::min(least, Ops::max(median - sorted[at], sorted[at + half] - median));
  return least + (median - median);
}

// Each value lies some way past the nearer of the middle two. Pairing the farthest on the left with the
// nearest on the right, and so on, puts the lesser of each pair in the nearest half. All this is exact in two
// float64.
inline Doubles distance_of_even(const Doubles* sorted, size_t half, bool narrow) {
  const auto is_less = [](Pair<Doubles> a, Pair<Doubles> b) {
    return (a.hi < b.hi) | ((a.hi == b.hi) & (a.lo < b.lo));
  };
  const auto choose = [](Bits<Doubles> mask, Pair<Doubles> a, Pair<Doubles> b) {
    return Pair<Doubles>{mask ? a.hi : b.hi, mask ? a.lo : b.lo};
  };
  const Doubles lower = sorted[half - 1], upper = sorted[half];
  Pair<Doubles> near = {}, far = {Doubles{} + kInfinity, Doubles{}};
  for (size_t at = 0; at < half; ++at) {
    const Pair<Doubles> left = exact_sum(lower, -sorted[at]), right = exact_sum(sorted[half + at], -upper);
    const Bits<Doubles> leans_right = is_less(left, right);
    const Pair<Doubles> lesser = choose(leans_right, left, right), greater = choose(leans_right, right, left);
    near = choose(is_less(near, lesser), lesser, near), far = choose(is_less(greater, far), greater, far);
  }
  return half_of_sum<Doubles>({exact_sum(upper, -lower), near, far}, narrow);
}

// Each lane keeps its own window sorted.
inline void sorted_distances(const Stretch& stretch, bool narrow, double* distances) {
  const size_t width = stretch.width, half = width / 2, windows = stretch.tiles * (width + 1);
  const Doubles top = Doubles{} + kInfinity;
  Doubles* const sorted = static_cast<Doubles*>(stretch.scratch);
  const auto replace = [=](Doubles leaving, Doubles entering) {
    Doubles below = -top;
    for (size_t at = 0; at < width; ++at) {
      const Doubles kept = sorted[at] < leaving ? sorted[at] : sorted[at + 1];
      sorted[at] = Ops::max(below, Ops::min(kept, entering));
      below = kept;
    }
  };
  const auto distance = [=] {
    return width % 2 ? distance_of_odd(sorted, half) : distance_of_even(sorted, half, narrow);
  };
  for (size_t at = 0; at <= width; ++at) sorted[at] = top;
  Doubles leaving[2], entering[2], found[2];
  for (size_t at = 0; at < width; at += 2) {
    gather_two(stretch.keys + at, windows, entering[0], entering[1]);
    replace(top, entering[0]);
    if (at + 1 < width) replace(top, entering[1]);
  }
  for (size_t at = 0; at < windows; at += 2) {
    gather_two(stretch.keys + at, windows, leaving[0], leaving[1]);
    gather_two(stretch.keys + at + width, windows, entering[0], entering[1]);
    for (size_t step = 0; step < 2; ++step) replace(leaving[step], entering[step]), found[step] = distance();
    Ops::scatter_two(found[0], found[1], distances + at, windows);
  }
}

}  // namespace
}  // namespace exactile::rolling

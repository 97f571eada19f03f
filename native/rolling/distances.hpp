// The median distance from the median, in short windows of an odd width.
#pragma once

#include "rolling/loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile::rolling {
namespace {

// Each lane keeps its own window sorted, and tries every stretch. No branch depends on the data.
inline void sorted_distances(const Stretch& stretch, double* distances) {
  using V = Ops::Vector;
  const size_t width = stretch.width, half = width / 2, windows = stretch.tiles * (width + 1);
  const V top = V{} + kInfinity;
  V* const sorted = static_cast<V*>(stretch.scratch);
  const auto replace = [=](V leaving, V entering) {
    V below = -top;
    for (size_t at = 0; at < width; ++at) {
      const V kept = sorted[at] < leaving ? sorted[at] : sorted[at + 1];
      sorted[at] = Ops::max(below, Ops::min(kept, entering));
      below = kept;
    }
  };
  const auto distance = [=] {
    const V median = sorted[half];
    V least = top;
    for (size_t at = 0; at <= half; ++at)
      least = Ops::min(least, Ops::max(median - sorted[at], sorted[at + half] - median));
    return least + (median - median);
  };
  for (size_t at = 0; at <= width; ++at) sorted[at] = top;
  V leaving[2], entering[2], found[2];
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

// The median distance from the median, in one window after another.
//
// The half of the values that lie nearest to the median are one stretch of the sorted values. Where that
// stretch starts is searched for from where it last did, by comparing exact sums, so no distance is rounded.
#pragma once

#include "exact/wide.hpp"
#include "rolling/members.hpp"
#include "runtime/system.hpp"

namespace exactile::rolling {
namespace {

// Whether left + right >= lower + upper. Opposite infinities are equally far from a finite median.
inline bool right_is_as_far(int64_t left, int64_t right, int64_t lower, int64_t upper) {
  return i128(left) + right >= i128(lower) + upper;
}

inline bool right_is_as_far(double left, double right, double lower, double upper) {
  const double ends = left + right, middles = lower + upper;
  if (ends != middles) [[likely]]
    return !(ends < middles);
  // Halving keeps sums that overflow finite, and is exact for numbers that large.
  const double scale = __builtin_isinf(ends) ? 0.5 : 1;
  const Wide outer = exact_sum(left * scale, right * scale), inner = exact_sum(lower * scale, upper * scale);
  return outer.hi != inner.hi ? outer.hi > inner.hi : !(outer.lo < inner.lo);
}

// `Set` gives the place of a window's member by its rank, for each of three fingers.
template <class Key, class Set>
class NearestHalf {
 public:
  NearestHalf(Set set, const Distances& distances) : members(set), wanted_(distances) {}

  void find(size_t window) {
    if (wanted_.ranks[window] < 0) return;
    const int64_t rank = wanted_.ranks[window], starts = wanted_.counts[window] - rank;
    const bool halfway = wanted_.tops[window] != 0;
    const Key lower = at<0>(rank), upper = halfway ? at<0>(rank + 1) : lower;
    const auto right_is_farther = [&](int64_t left, int64_t right) {
      return right_is_as_far(at<1>(left), at<2>(right), lower, upper);
    };

    // Stretch s is ranks s to s + rank. Those from `begin` lean right, and those before lean left.
    int64_t begin = 0, end = starts, probe = start_ < starts ? start_ : starts - 1;
    for (int64_t step = 1, probes = 0; begin < end; step *= 1 + (++probes > 1)) {
      const bool leans_right = right_is_farther(probe, probe + rank);
      leans_right ? end = probe : begin = probe + 1;
      probe += leans_right ? -step : step;
      if (probe < begin || probe >= end) probe = begin + (end - begin) / 2, step = 0;
    }
    start_ = begin;

    // The farthest of the nearest half, and the next farther value.
    const bool from_left = begin == starts || (begin > 0 && right_is_farther(begin - 1, begin + rank));
    const int64_t first = begin - from_left;
    const Key farthest = from_left ? at<1>(first) : at<2>(first + rank);
    Key next = farthest;
    if (halfway) {
      const bool leftward =
          first + 1 == starts || (first > 0 && right_is_farther(first - 1, first + rank + 1));
      next = leftward ? at<1>(first - 1) : at<2>(first + rank + 1);
    }
    const Key found[] = {lower, upper, farthest, next};
    for (size_t at = 0; at < 4; ++at) static_cast<Key*>(wanted_.found[at])[window] = found[at];
  }

  Set members;

 private:
  template <size_t kFinger>
  Key at(int64_t rank) {
    return static_cast<const Key*>(wanted_.sorted)[members.template at<kFinger>(size_t(rank))];
  }

  const Distances wanted_;
  int64_t start_ = 0;
};

// Calls body(half) with a NearestHalf for the type of the keys.
template <class Set, class Body>
void with_nearest_half(Set set, const Distances& distances, Body body) {
  if (distances.integers) return body(NearestHalf<int64_t, Set>(set, distances));
  body(NearestHalf<double, Set>(set, distances));
}

// For short windows: each lane keeps its own sorted, and tries every stretch. No branch depends on the data.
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
    Ops::gather_two(stretch.keys + at, windows, entering[0], entering[1]);
    replace(top, entering[0]);
    if (at + 1 < width) replace(top, entering[1]);
  }
  for (size_t at = 0; at < windows; at += 2) {
    Ops::gather_two(stretch.keys + at, windows, leaving[0], leaving[1]);
    Ops::gather_two(stretch.keys + at + width, windows, entering[0], entering[1]);
    for (size_t step = 0; step < 2; ++step) replace(leaving[step], entering[step]), found[step] = distance();
    Ops::scatter_two(found[0], found[1], distances + at, windows);
  }
}

}  // namespace
}  // namespace exactile::rolling

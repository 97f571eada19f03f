// The median distance from the median, without rounding any distance.
//
// The values nearest to the median are one stretch of the sorted values. Stretch s is ranks s to s + rank,
// where `rank` is the median's. It leans right if its last value is as far from the median as its first,
// which exact sums decide. Later stretches lean further right, so a binary search finds the first that does.
#pragma once

#include <cstdint>

namespace exactile {

struct MiddleDistances {
  int64_t first, second;  // the ranks of the values that lie at them
};

// `balanced` is that stretch, or the number of `starts` if there is none. right_is_as_far(left, right) takes
// ranks. The two distances are one, unless the median lies `halfway` to the next rank.
template <class Test>
[[gnu::always_inline]] inline MiddleDistances middle_distances(int64_t balanced, int64_t starts, int64_t rank,
                                                               bool halfway, Test right_is_as_far) {
  // Masks stand for the choices, since a branch on them can't be foreseen.
  const int64_t from_left =
      -int64_t(balanced == starts || (balanced > 0 && right_is_as_far(balanced - 1, balanced + rank)));
  const int64_t start = balanced + from_left, farthest = start + (rank & ~from_left);
  if (!halfway) return {farthest, farthest};
  const int64_t leftward =
      -int64_t(start + 1 == starts || (start > 0 && right_is_as_far(start - 1, start + rank + 1)));
  return {farthest, start - 1 + ((rank + 2) & ~leftward)};
}

}  // namespace exactile

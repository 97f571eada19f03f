// Finding what is sought in one window after another, however they move.
#pragma once

#include "percentiles/nearest_half.hpp"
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

// Searches for the balanced stretch from where the last window had it, which is `balanced`.
template <class Key, class Set>
void find_distances(Set& members, const Sought& sought, size_t window, int64_t& balanced) {
  const Key* const sorted = static_cast<const Key*>(sought.sorted);
  const int64_t rank = sought.ranks[window], starts = sought.counts[window] - rank;
  const bool halfway = sought.tops[window] != 0;
  const size_t middle = members.at(size_t(rank));
  const Key lower = sorted[middle], upper = halfway ? sorted[members.after(middle, size_t(rank))] : lower;
  const auto on_left = [&](int64_t at) { return sorted[members.template at<1>(size_t(at))]; };
  const auto on_right = [&](int64_t at) { return sorted[members.template at<2>(size_t(at))]; };
  const auto leans_right = [&](int64_t left, int64_t right) {
    return right_is_as_far(on_left(left), on_right(right), lower, upper);
  };

  int64_t begin = 0, end = starts, probe = balanced < starts ? balanced : starts - 1;
  for (int64_t step = 1, probes = 0; begin < end; step *= 1 + (++probes > 1)) {
    const bool leans = leans_right(probe, probe + rank);
    leans ? end = probe : begin = probe + 1;
    probe += leans ? -step : step;
    if (probe < begin || probe >= end) probe = begin + (end - begin) / 2, step = 0;
  }
  const auto [first, second] = middle_distances(balanced = begin, starts, rank, halfway, leans_right);
  const auto far = [&](int64_t at) { return at < rank ? on_left(at) : on_right(at); };
  const Key farthest = far(first), found[] = {lower, upper, farthest, halfway ? far(second) : farthest};
  for (size_t at = 0; at < 4; ++at) static_cast<Key*>(sought.found[at])[window] = found[at];
}

// move<Set>(visit) calls visit(members, index of the window) with a `Set` that holds each window in turn.
// The two kinds of set follow one rank and three.
template <class One, class Three, class Move>
void seek(const Sought& sought, Move move) {
  const auto ranks = [&]<bool kPairs>() {
    move.template operator()<One>([sought](One& members, size_t window) {
      if (sought.ranks[window] < 0) [[unlikely]]
        return;
      const size_t rank = size_t(sought.ranks[window]), place = members.at(rank);
      copy_key(sought.sorted, place, sought.found[0], window);
      if (kPairs) copy_key(sought.sorted, members.after(place, rank), sought.found[1], window);
    });
  };
  const auto distances = [&]<class Key>(Key) {
    move.template operator()<Three>([sought, balanced = int64_t(0)](Three& members, size_t window) mutable {
      if (sought.ranks[window] >= 0) find_distances<Key>(members, sought, window, balanced);
    });
  };
  if (sought.found[2]) return sought.integers ? distances(int64_t()) : distances(double());
  if (sought.found[1]) return ranks.template operator()<true>();
  if (sought.found[0]) return ranks.template operator()<false>();
  move.template operator()<One>([sought](One& members, size_t window) {
    const uint32_t* const limits = sought.limits + 2 * size_t(sought.halves[window]);
    const size_t under = members.under(limits[0]);
    sought.halves[window] = uint32_t(under + (limits[1] == limits[0] ? under : members.under(limits[1])));
  });
}

// The same with fingers, which find a bit in the quickest way that the processor has.
template <class Move>
void seek_with_fingers(const Sought& sought, Move move) {
  with_nth_bit([&]<NthBit kNthBit>() { seek<Members<kNthBit, 1>, Members<kNthBit, 3>>(sought, move); });
}

}  // namespace
}  // namespace exactile::rolling

// The loops, put together over `Ops`, an instruction set's primitives.
//
// Each instruction set's file includes this with its own compiler flags. Everything has internal linkage
// or is always inlined, so the linker can't hand AVX code to the portable path.
#pragma once

#include "rolling/blend.hpp"
#include "rolling/marking.hpp"
#include "rolling/network.hpp"
#include "rolling/walk.hpp"

namespace exactile::rolling {
namespace {

// Primitives for any vector of float64, which an instruction set overrides where it does better.
template <class V, class Narrow>
struct PlainOps {
  using Vector = V;
  using Floats = Narrow;  // as many float32
  static constexpr size_t kLanes = sizeof(V) / sizeof(double);

  static V min(V a, V b) { return a < b ? a : b; }
  static V max(V a, V b) { return a > b ? a : b; }

  // A bit for each lane of a comparison.
  static uint64_t bits_of(Bits<V> mask) {
    uint64_t bits = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) bits |= uint64_t(mask[lane] & 1 << lane);
    return bits;
  }

  // Two neighbouring items of each lane, the lanes being `step` items apart.
  static void gather_two(const double* items, size_t step, V& first, V& second) {
    V own{}, next{};
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kLanes; ++lane) {
      own[lane] = items[lane * step], next[lane] = items[lane * step + 1];
    }
    first = own, second = next;
  }
  static void scatter_two(V first, V second, double* items, size_t step) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kLanes; ++lane) {
      items[lane * step] = first[lane], items[lane * step + 1] = second[lane];
    }
  }
};

bool walk(const Walk& rows, Cursor& cursor) {
  return with_nth_bit([&]<NthBit kNthBit>() { return walk_with<kNthBit>(rows, cursor); });
}

template <class Ops>
constexpr Loops kLoopsOf = {
    .lanes = Ops::kLanes,
    .copy_floats = Blend<Ops>::copy_floats,
    .mark_nans = Marking<Ops>::mark_nans,
    .compare_floats = Marking<Ops>::template compare<double, typename Ops::Vector>,
    .compare_integers = Marking<Ops>::template compare<int64_t, Bits<typename Ops::Vector>>,
    .count_marks = count_marks,
    .network = Network<Ops>::run,
    .sorted_distances = sorted_distances<Ops>,
    .walk = walk,
    .walk_counted = walk_counted,
    .count_under = count_under,
    .walk_distances = walk_distances,
    .rank_by_comparing = Blend<Ops>::rank_by_comparing,
    .blend_doubles = Blend<Ops>::blend_doubles,
    .blend_floats = Blend<Ops>::blend_floats,
};

}  // namespace
}  // namespace exactile::rolling

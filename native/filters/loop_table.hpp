// The loops, put together over `Ops`, an instruction set's primitives: `kBytes`, the size of a vector, and
// `count_at_most(a, b)`, the number of unsigned lanes in which a doesn't exceed b.
//
// Each instruction set's file includes this with its own compiler flags. Everything has internal linkage and
// uses no library template, so the linker can't hand AVX code to the portable path.
#pragma once

#include "filters/refine.hpp"
#include "filters/squares.hpp"
#include "filters/sweep.hpp"
#include "filters/walk.hpp"

namespace exactile::filters {
namespace {

struct PlainOps {
  // In each byte, how many bits that word of both lines has set.
  static uint64_t count_common_bits(const Line& a, const Line& b) {
    uint64_t counts = 0;
    for (size_t at = 0; at < 8; ++at) counts |= rolling::count_bits(a.words[at] & b.words[at]) << 8 * at;
    return counts;
  }
};

template <class Ops>
constexpr Loops kLoopsOf = {sweep<Ops>, refine<Ops>, walk_ranks, walk_limits, walk_distances, squares<Ops>};

}  // namespace
}  // namespace exactile::filters

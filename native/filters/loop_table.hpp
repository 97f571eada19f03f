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

template <class Ops>
constexpr Loops kLoopsOf = {sweep<Ops>, refine<Ops>, walk_ranks, walk_limits, walk_distances, squares<Ops>};

}  // namespace
}  // namespace exactile::filters

// The primitives of the instruction set that this file is being compiled for: `kIsa`, `Ops` and `Ordinals`.
//
// Each folder's vector_loops.cpp is compiled once for each set, with that set's flags. All that it includes
// has internal linkage or is always inlined, so the linker can't hand AVX code to the portable path.
#pragma once

#include EXACTILE_PRIMITIVES

namespace exactile {
namespace {

// Two neighbouring items of each lane, the lanes being `step` items apart.
inline void gather_two(const double* items, size_t step, Ops::Vector& first, Ops::Vector& second) {
  const auto [own, next] = Ops::pairs_at([=](size_t lane) { return items + lane * step; });
  first = own, second = next;
}

}  // namespace
}  // namespace exactile

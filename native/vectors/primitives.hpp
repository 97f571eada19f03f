// The primitives of the instruction set that this file is being compiled for: `kIsa`, `Ops` and `Ordinals`.
//
// Each folder's vector_loops.cpp is compiled once for each set, with that set's flags. All that it includes
// has internal linkage or is always inlined, so the linker can't hand AVX code to the portable path.
#pragma once

#include EXACTILE_PRIMITIVES

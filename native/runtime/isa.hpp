// Which instruction set the loops use: the best that the processor has, unless overridden.
#pragma once

#include <cstddef>
#include <iterator>

namespace exactile {

// A processor that has one of these has those before it.
#if defined(EXACTILE_X86)
enum class Isa { portable, avx2, avx512 };
constexpr const char* kIsaNames[] = {"portable", "avx2", "avx512"};
#elif defined(EXACTILE_ARM)
enum class Isa { portable, neon };
constexpr const char* kIsaNames[] = {"portable", "neon"};
#else
enum class Isa { portable };
constexpr const char* kIsaNames[] = {"portable"};
#endif

Isa best_isa();
Isa active_isa();
void set_active_isa(Isa isa);

// The active set's table of loops. `Table::of<isa>` is defined in the vector_loops.cpp of the table's folder.
template <class Table, size_t kTried = std::size(kIsaNames) - 1>
const Table& active() {
  if constexpr (kTried > 0) {
    if (active_isa() != Isa(kTried)) return active<Table, kTried - 1>();
  }
  return Table::template of<Isa(kTried)>();
}

// Whether the processor's `pdep` is a single quick step. AMD's took hundreds of cycles before Zen 3.
bool has_quick_deposit();

}  // namespace exactile

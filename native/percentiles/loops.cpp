#include "percentiles/loops.hpp"

#include <algorithm>

#include "runtime/isa.hpp"

namespace exactile {
namespace {

const LoopSet& active_set() {
#ifdef EXACTILE_X86
  if (active_isa() == Isa::avx512) return kAvx512Loops;
  if (active_isa() == Isa::avx2) return kAvx2Loops;
#endif
  return kPortableLoops;
}

}  // namespace

template <>
const Loops<int32_t>& active_loops() {
  return active_set().narrow;
}

template <>
const Loops<int64_t>& active_loops() {
  return active_set().wide;
}

void sort_ordinals(int32_t* ordinals, size_t size) { std::sort(ordinals, ordinals + size); }
void sort_ordinals(int64_t* ordinals, size_t size) { std::sort(ordinals, ordinals + size); }

}  // namespace exactile

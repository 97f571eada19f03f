#include "columns/wide_loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile::columns {
namespace {

uint64_t part_run(const void* integers, i128 low, i128 high, size_t& below) {
  using Words = Bits<Ops::Vector>;
  constexpr size_t kBytesAhead = 2048;
  uint64_t under = 0, over = 0;
  for (size_t at = 0; at < WideLoops::kRun; at += Ops::kLanes) {
    const double* const first = static_cast<const double*>(integers) + 2 * at;
    for (size_t line = 0; line < 2 * Ops::kBytes; line += 64)
      __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(first) + kBytesAhead + line));
    const auto halves = Ops::pairs_at([first](size_t lane) { return first + 2 * lane; });
    // With its top bit flipped, the unsigned half compares as a signed one.
    const Words bottom = Words(halves.hi) ^ INT64_MIN, top = Words(halves.lo);
    const int64_t low_top = int64_t(low >> 64), high_top = int64_t(high >> 64);
    under |= Ops::bits_of((top < low_top) | ((top == low_top) & (bottom < (int64_t(low) ^ INT64_MIN)))) << at;
    over |= Ops::bits_of((top > high_top) | ((top == high_top) & (bottom > (int64_t(high) ^ INT64_MIN))))
            << at;
  }
  below += count_bits(under);
  return ~(under | over);
}

}  // namespace

template <Isa>
const WideLoops& WideLoops::of() {
  static constexpr WideLoops kLoops{part_run};
  return kLoops;
}

template const WideLoops& WideLoops::of<kIsa>();

}  // namespace exactile::columns

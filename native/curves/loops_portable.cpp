// Vectors of two doubles, which are SSE2 on x86-64 and NEON on Arm.
#include "curves/loops.hpp"
#include "runtime/isa.hpp"

namespace exactile::curves {
namespace {

struct Ops {
  using Lanes = double __attribute__((vector_size(16)));

  static constexpr auto product = [](Lanes a, Lanes b) {
    const Wide first = exact_product(a[0], b[0]), second = exact_product(a[1], b[1]);
    return Pair<Lanes>{a * b, Lanes{first.lo, second.lo}};
  };
  static bool all(Bits<Lanes> truths) { return truths[0] & truths[1]; }

  static Pair<Lanes> pairs_at(const double* column, const int64_t* index) {
    Lanes even, odd;
    __builtin_memcpy(&even, column + index[0], sizeof even);
    __builtin_memcpy(&odd, column + index[1], sizeof odd);
    return {Lanes{even[0], odd[0]}, Lanes{even[1], odd[1]}};
  }
};

}  // namespace

const CurveLoops kPortableLoops = kLoops<Ops>;

const CurveLoops& active_loops() {
#ifdef EXACTILE_X86
  if (active_isa() != Isa::portable) return active_isa() == Isa::avx512 ? kAvx512Loops : kAvx2Loops;
#endif
  return kPortableLoops;
}

}  // namespace exactile::curves

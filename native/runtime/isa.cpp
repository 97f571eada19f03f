#include "runtime/isa.hpp"

#include <atomic>

namespace exactile {

Isa best_isa() {
#ifdef EXACTILE_X86
  __builtin_cpu_init();
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  if (!avx2) return Isa::portable;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa(std::size(kIsaNames) - 1);
#endif
}

#ifdef EXACTILE_X86
bool has_quick_deposit() { return !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h"); }
#endif

namespace {
std::atomic<Isa> chosen{best_isa()};
}

Isa active_isa() { return chosen.load(std::memory_order_relaxed); }
void set_active_isa(Isa isa) { chosen.store(isa, std::memory_order_relaxed); }

}  // namespace exactile

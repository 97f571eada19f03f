// Which instruction set the loops use: the best that the processor has, unless overridden.
#pragma once

namespace exactile {

enum class Isa { portable, avx2, avx512 };

Isa best_isa();
Isa active_isa();
void set_active_isa(Isa isa);

}  // namespace exactile

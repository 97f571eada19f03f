// The loops, put together for one instruction set.
#include "filters/refine.hpp"
#include "filters/squares.hpp"
#include "filters/sweep.hpp"
#include "filters/walk.hpp"

namespace exactile::filters {

template <Isa>
const Loops& Loops::of() {
  static constexpr Loops kLoops = {filters::sweep, filters::refine, filters::walk, filters::squares};
  return kLoops;
}

template const Loops& Loops::of<kIsa>();

}  // namespace exactile::filters

// The loops, put together for one instruction set.
#include "rolling/blend.hpp"
#include "rolling/distances.hpp"
#include "rolling/marking.hpp"
#include "rolling/network.hpp"
#include "rolling/walk.hpp"

namespace exactile::rolling {

template <Isa>
const Loops& Loops::of() {
  static constexpr Loops kLoops = {Ops::kLanes,
                                   Blend::copy_floats,
                                   rolling::mark_nans,
                                   compare<double>,
                                   compare<int64_t>,
                                   rolling::count_marks,
                                   Network::run,
                                   rolling::sorted_distances,
                                   rolling::walk,

                                   Blend::rank_by_comparing,
                                   Blend::blend_doubles,
                                   Blend::blend_floats};
  return kLoops;
}

template const Loops& Loops::of<kIsa>();

}  // namespace exactile::rolling

// Adding up the few exact differences that make twice a median distance.
#pragma once

#include "exact/wide.hpp"

namespace exactile::rolling {

// Half the size of the sum, rounded once; if `narrow`, not rounded at all, so that it may be to float32. NaN
// where the terms lie too far apart for that, or near an end of the range. `V` is a double or a vector.
template <class V, size_t kCount>
[[gnu::always_inline]] inline V half_of_sum(const Pair<V> (&terms)[kCount], bool narrow) {
  Pair<V> sum = terms[0];
  V lost{};
#pragma GCC unroll 2
  for (size_t at = 1; at < kCount; ++at) {
    const Pair<V> heads = exact_sum(sum.hi, terms[at].hi), tails = exact_sum(sum.lo, terms[at].lo);
    const Pair<V> rest = exact_sum(heads.lo, tails.hi);
    sum = exact_sum(heads.hi, rest.hi);
    lost += absolute(tails.lo) + absolute(rest.lo);
  }
  if (narrow) lost += absolute(sum.lo);
  const V size = absolute(sum.hi);
  return ((lost == 0) & ((size > 0x1p-1000) | (size == 0)) & (size < 0x1p128)) ? size * 0.5 : V{} + kNan;
}

}  // namespace exactile::rolling

// Many binary searches at once.
#pragma once

#include <cstddef>

namespace exactile {

// Search `at` looks at the `size` indices from found[at], of which the first few pass passes(at, index), and
// adds their number to found[at]. The searches advance in step and without branches, so their loads overlap.
template <class Passes>
void search_in_step(size_t size, size_t searches, size_t* __restrict found, Passes passes) {
  for (; size > 0; size /= 2) {
    const size_t step = size - size / 2;
#pragma GCC unroll 4
    for (size_t at = 0; at < searches; ++at) found[at] += -size_t(passes(at, found[at] + step - 1)) & step;
  }
}

}  // namespace exactile

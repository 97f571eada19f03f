// Sample, bracket, sieve and select in one native step, for the usual case that one pass settles.
#pragma once

#include "percentiles/values.hpp"

namespace exactile {

// Fills `found` with the ordinals at the ascending `ranks`. False where a value is NaN or NaT, or a
// bracket misses: the general driver, in Python, then narrows pass by pass.
template <class T>
bool select_by_brackets(const Values& values, std::span<const size_t> ranks, T* found);

// The positions in a sorted sample of `size` between which the value at `share` of the data should lie.
// Either may fall outside the sample.
std::pair<int64_t, int64_t> bracket_in_sample(size_t size, double share);

// A bracket keeps about rows / sqrt(size) values, so this size balances the two costs.
size_t sample_size(size_t rows);

}  // namespace exactile

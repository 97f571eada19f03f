// The least, the greatest and the exact sum of each group of values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace exactile::tables {

// (high * 2**64 + unsigned low) * 2**twos * 10**tens. A group's sum is the sum of its terms.
struct Term {
  int64_t group, twos, tens, high, low;
};

// A column of 8-byte numbers, and the value that each stands for.
struct Operand {
  enum Reading { kSigned, kUnsigned, kBinary, kShortestDecimal };
  const void* data;
  Reading reading;
};

// Group g is the rows from ends[g - 1] (or 0) to ends[g], and none is empty. Its extremes go to
// lows[g] and highs[g], in the values' type. Sums leave out infinities; terms come in group order.
// With `weights.data`, each value is multiplied by its weight.
std::vector<Term> totals(Operand values, Operand weights, const std::vector<size_t>& ends, void* lows,
                         void* highs);

}  // namespace exactile::tables

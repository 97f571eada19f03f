// The whole of a call on data in memory: choosing a method for each slice, and filling in its answers.
#pragma once

#include "percentiles/answers.hpp"
#include "runtime/threads.hpp"

namespace exactile {

// With `counts_rows`, or real weights, a census is of the rows that have any weight. Otherwise a
// weight counts as that many values.
void solve(const Slices& slices, const Wanted& wanted, Answers& answers, bool counts_rows = false);

// The same for one slice, as row 0.
void solve(const Slice& slice, const Wanted& wanted, Answers& answers, size_t most_threads = thread_limit());

// Answers from neighbours that were found elsewhere, a row of each for each of `counts`. They are
// `halfway` apart, as real weights leave them, or else where the definition places them.
void round_neighbours(const Wanted& wanted, std::span<const int64_t> counts, const int64_t* lower,
                      const int64_t* upper, bool halfway, Answers& answers);

}  // namespace exactile

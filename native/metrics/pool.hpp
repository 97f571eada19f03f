// Several `Counts` read as one, without merging them.
//
// A merge would have to fit `max_keys`. A pool need not, so it drops only the bits that its coarsest
// part has dropped, and is exact whenever every part is.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "metrics/counts.hpp"
#include "percentiles/definition.hpp"

namespace exactile {

class Pool {
 public:
  // The parts must outlive the pool. Reading it throws once one of them has been added to.
  explicit Pool(std::vector<Counts*> parts);

  const Counts::Totals& totals() const { return totals_; }
  int shift() const { return shift_; }
  size_t keys() const { return keys_; }

  // The values at ascending ranks, counted from 0. The two ends are known exactly.
  std::vector<double> at_ranks(std::span<const uint64_t> ranks) const;
  // Each rounded once. Nothing if one is undefined, or needs more than 128 bits or a float64 has.
  std::optional<std::vector<double>> quantiles(const Definition& definition,
                                               std::span<const Quantile> asked) const;
  // For each ascending limit, how many of the values that `at_ranks` gives are at or under it.
  std::vector<uint64_t> count_up_to(std::span<const double> limits) const;

 private:
  using Run = std::span<const Counts::Entry>;

  std::vector<Run> runs() const;
  double value_of(int64_t key) const;
  int64_t last_key_up_to(double limit) const;

  std::vector<Counts*> parts_;
  Counts::Totals totals_;
  int shift_ = 0;
  size_t keys_ = 0;
};

}  // namespace exactile

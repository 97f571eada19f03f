#include "percentiles/solve.hpp"

#include <memory>

#include "percentiles/bracketing.hpp"
#include "percentiles/each_slice.hpp"
#include "percentiles/real_weights.hpp"

namespace exactile {
namespace {

// Past this many quantiles, brackets would hold most of the values.
constexpr size_t kMostShares = 256;

constexpr Step kHalfway = {Step::exact, {1, 2}, {}};

// One thread's share of a call, with the room that it reuses from slice to slice.
template <class T>
class Solver {
 public:
  Solver(const Wanted& wanted, Answers& answers, size_t slices, bool counts_rows)
      : wanted_(wanted), answers_(answers), counts_rows_(counts_rows) {
    // Slices mostly share a few counts, so their plans are remembered while they are small.
    if (slices > 1 && wanted.width() <= 1024) plans_ = std::make_unique<Plan[]>(kPlans);
  }

  void solve(size_t row, const Slice& slice, size_t most_threads) {
    most_threads_ = most_threads;
    if (slice.values.size >= tuning.sieve_from && wanted_.width() <= kMostShares && by_brackets(row, slice))
      return;
    if (slice.weights) return by_weighed_copy(row, slice);
    T* const ordinals = ordinals_.room(slice.values.size);
    select_in_copy(row, ordinals, read_present(slice, ordinals, most_threads_));
  }

  template <class At>
  [[gnu::flatten]] void solve_sorted(size_t row, Census census, At at_rank) {
    if (const Plan* const plan = open(row, census, census.count))
      answers_.put_all(row, *plan,
                       [=, ranks = plan->ranks().data()](size_t at) { return at_rank(ranks[at]); });
  }

 private:
  static constexpr size_t kPlans = 128;

  // Notes a slice's census, and gives the plan for its `total` repeats. Null where it needs no more work.
  const Plan* open(size_t row, Census census, u128 total) {
    if (!answers_.open(row, census)) return nullptr;
    Plan& plan = plans_ ? plans_[size_t(total % kPlans)] : only_plan_;
    if (plan.count == total || wanted_.make_plan(total, plan)) return &plan;
    answers_.leave(row, total);
    return nullptr;
  }

  // NaNs have the lowest ordinal, so each rank lies that many further on.
  void select_in_copy(size_t row, T* ordinals, Census census) {
    const Plan* const plan = open(row, census, census.count);
    if (!plan) return;
    std::span<const size_t> ranks = plan->ranks();
    if (census.nans) {
      size_t* const shifted = shifted_ranks_.room(ranks.size());
      for (size_t at = 0; at < ranks.size(); ++at) shifted[at] = ranks[at] + census.nans;
      ranks = {shifted, ranks.size()};
    }
    select_on_threads(ordinals, census.count + census.nans, ranks, most_threads_);
    if (ranks.size() < kBlock)
      return answers_.put_all(row, *plan, [&](size_t at) { return ordinals[ranks[at]]; });
    // Gathered first, the many cache misses overlap.
    for (size_t at = 0; at < ranks.size(); ++at) ordinals[at] = ordinals[ranks[at]];
    answers_.put_all(row, *plan, [&](size_t at) { return ordinals[at]; });
  }

  // False where the slice must be copied after all. A miss is tried again with far wider brackets.
  [[gnu::noinline]] bool by_brackets(size_t row, const Slice& slice) {
    const std::vector<double> shares = wanted_.shares(slice.values.size);
    for (const double deviations : {tuning.deviations, 3 * tuning.deviations}) {
      auto pass = Bracketed<T>::around(slice, shares, deviations, most_threads_);
      if (!pass) return false;
      const auto select = [&](std::span<const u128> ranks, int64_t* found) {
        return pass->select(ranks, found);
      };
      if (by_totals(row, slice, pass->census(), pass->total(), pass->nan_total(), select)) return true;
    }
    return false;
  }

  [[gnu::noinline]] void by_weighed_copy(size_t row, const Slice& slice) {
    const WeighedCopy copy = read_weighed(slice, weighed_.room(slice.values.size));
    by_totals(row, slice, copy.census, copy.total, copy.nan_total,
              [&](std::span<const u128> ranks, int64_t* found) {
                return select_by_weight(copy.values, ranks, found), true;
              });
  }

  // Answers a slice whose weight is known. select(ranks, found) may fail, and then so does this.
  template <class Select>
  bool by_totals(size_t row, const Slice& slice, Census rows, u128 total, u128 nan_total, Select select) {
    if (slice.weights && slice.weights->exponent) {
      return !answers_.open(row, rows) || by_real_weights(row, slice, rows.count, total, select);
    }
    if (total >= kLargestCount || nan_total >= kLargestCount) return answers_.leave(row, kLargestCount), true;
    const Plan* const plan =
        open(row, counts_rows_ ? rows : Census{uint64_t(total), uint64_t(nan_total)}, total);
    if (!plan) return true;
    u128* const ranks = wide_ranks_.room(plan->rank_count);
    int64_t* const found = found_.room(plan->rank_count);
    std::copy_n(plan->ranks().data(), plan->rank_count, ranks);
    if (!select({ranks, plan->rank_count}, found)) return false;
    answers_.put_all(row, *plan, [&](size_t at) { return found[at]; });
    return true;
  }

  template <class Select>
  bool by_real_weights(size_t row, const Slice& slice, uint64_t rows, u128 total, Select select) {
    require(wanted_.definition() && wanted_.definition()->takes_real_weights, "real weights give no ranks");
    const std::span<const Quantile> quantiles = wanted_.quantiles();
    const size_t width = quantiles.size();
    u128* const ends = wide_ranks_.room(4 * width);  // the first possible ranks, then the last
    for (size_t at = 0; at < width; ++at) {
      if (!quantiles[at].denominator) return answers_.leave(row, rows), true;
      std::tie(ends[at], ends[width + at]) = possible_ranks(*slice.weights, rows, total, quantiles[at]);
    }
    const std::span ranks(ends + 2 * width, 2 * width);
    std::copy_n(ends, ranks.size(), ranks.begin());
    std::sort(ranks.begin(), ranks.end());
    int64_t *const found = found_.room(4 * width), *const lower = found + 2 * width,
                   *const upper = lower + width;
    if (!select(ranks, found)) return false;
    for (size_t at = 0; at < 2 * width; ++at)
      lower[at] = found[std::lower_bound(ranks.begin(), ranks.end(), ends[at]) - ranks.begin()];

    settle_near_ties(slice, quantiles, lower, upper, most_threads_);
    const int64_t* const other = wanted_.definition()->picks() ? lower : upper;
    for (size_t at = 0; at < width; ++at) answers_.put(row, at, lower[at], other[at], kHalfway);
    return true;
  }

  const Wanted& wanted_;
  Answers& answers_;
  size_t most_threads_ = 1;
  const bool counts_rows_;
  Plan only_plan_;
  std::unique_ptr<Plan[]> plans_;
  Scratch<T, 1024> ordinals_;
  Scratch<size_t, 8> shifted_ranks_;
  Scratch<Weighed, 128> weighed_;
  Scratch<u128, 8> wide_ranks_;
  Scratch<int64_t, 8> found_;
};

}  // namespace

void solve(const Slices& slices, const Wanted& wanted, Answers& answers, bool counts_rows) {
  with_ordinal_type(slices.type(), [&]<class T>(T) {
    const auto make = [&] { return Solver<T>(wanted, answers, slices.count(), counts_rows); };
    if (slices.count() == 1) return make().solve(0, slices[0], thread_limit());
    const size_t threads = threads_for(slices, wanted.width());
    if (suits_lanes(slices))
      return for_sorted_lanes<T>(*slices.rows(), threads, make,
                                 [](auto& solver, auto... row) { solver.solve_sorted(row...); });
    for_slices(slices, threads, make, std::mem_fn(&Solver<T>::solve));
  });
}

void solve(const Slice& slice, const Wanted& wanted, Answers& answers, size_t most_threads) {
  with_ordinal_type(slice.values.type,
                    [&]<class T>(T) { Solver<T>(wanted, answers, 1, false).solve(0, slice, most_threads); });
}

void round_neighbours(const Wanted& wanted, std::span<const int64_t> counts, const int64_t* lower,
                      const int64_t* upper, bool halfway, Answers& answers) {
  const size_t width = wanted.width(), workers = threads_for(counts.size() * width, kItemsPerThread / 16);
  for_chunks(counts.size(), counts.size() / (8 * workers), workers, [&](size_t, size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const uint64_t count = uint64_t(counts[row]);
      if (!answers.open(row, {count, 0})) continue;
      for (size_t column = 0, at = row * width; column < width; ++column, ++at) {
        const Quantile& q = wanted.quantiles()[column];
        if (halfway || can_place(count, q)) {
          answers.put(row, column, lower[at], upper[at],
                      halfway ? kHalfway : Step::to(place(*wanted.definition(), count, q)));
        } else {
          answers.leave(row, count);
        }
      }
    }
  });
}

}  // namespace exactile

#include "percentiles/bracketing.hpp"

#include <atomic>
#include <cmath>

#include "percentiles/sieve.hpp"

namespace exactile {
namespace {

std::atomic<uint64_t> next_seed{0};

struct Plan {
  std::vector<int64_t> cuts;
  std::vector<Role> roles{Role::bulk};

  // Starts a cell at `cut`, in place of any that start there or later.
  void start(int64_t cut, Role role) {
    while (!cuts.empty() && cuts.back() >= cut) cuts.pop_back(), roles.pop_back();
    cuts.push_back(cut);
    roles.push_back(role);
  }
};

// Stretches of the sample, merged where they are near: a band costs more than a few more kept values.
std::vector<std::pair<int64_t, int64_t>> stretches_of(std::span<const size_t> ranks, size_t rows,
                                                      size_t size) {
  std::vector<std::pair<int64_t, int64_t>> stretches;
  for (const size_t rank : ranks) {
    const auto [low, high] = bracket_in_sample(size, double(rank) / double(rows));
    if (stretches.empty() || low > stretches.back().second + 2 + int64_t(size / 100)) {
      stretches.emplace_back(low, high);
    }
    stretches.back().second = std::max(stretches.back().second, high);
  }
  return stretches;
}

}  // namespace

std::pair<int64_t, int64_t> bracket_in_sample(size_t size, double share) {
  constexpr double kDeviations = 3.5;  // a bracket misses about once in 2,000 times
  const double middle = share * double(size), reach = kDeviations * std::sqrt(middle * (1 - share)) + 3;
  return {int64_t(std::floor(middle - reach)), int64_t(std::ceil(middle + reach))};
}

size_t sample_size(size_t rows) {
  return std::min(rows, std::max<size_t>(256, size_t(std::pow(double(rows), 2.0 / 3) / 2)));
}

template <class T>
bool select_by_brackets(const Values& values, std::span<const size_t> ranks, T* found) {
  const Loops<T>& loops = active_loops<T>();
  const size_t size = sample_size(values.size);
  Buffer<T> buffer;
  T* const sample = buffer.room(size);
  const uint64_t seed = scramble(next_seed.fetch_add(1, std::memory_order_relaxed));
  if (values.sample(seed, std::span(sample, size)) && values.type.can_be_missing()) return false;

  const auto stretches = stretches_of(ranks, values.size, size);
  const int64_t last = int64_t(size) - 1;
  std::vector<size_t> positions;
  size_t expected = 0;
  for (const auto& [low, high] : stretches) {
    const size_t from = size_t(std::max<int64_t>(low, 0)), to = size_t(std::min(high, last));
    positions.insert(positions.end(), {from, from + 1, to - 1, to});
    expected += size_t(high - low) * (values.size / size);
  }
  loops.select(sample, size, positions.data(), positions.size());

  // A repeated value at a bracket's end gets a cell of its own, where it is counted and not kept.
  Plan plan;
  constexpr T kHighest = ~kLowest<T>;
  for (size_t at = 0; at < stretches.size(); ++at) {
    const auto [low, high] = stretches[at];
    const size_t* const ends = &positions[4 * at];
    const T first = sample[ends[0]], final = sample[ends[3]];
    if (first == kLowest<T> || final == kHighest) return false;
    const bool first_repeats = first == sample[ends[1]], final_repeats = final == sample[ends[2]];
    if (low < 0) plan.roles[0] = Role::keep;
    if (low >= 0 || first_repeats) plan.start(first, first_repeats ? Role::bulk : Role::keep);
    if (first_repeats) plan.start(first + 1, Role::keep);
    if (final_repeats) plan.start(final, Role::bulk);
    if (high <= last || final_repeats) plan.start(final + 1, high <= last ? Role::bulk : Role::keep);
  }

  const Sieved<T> sieved = sieve<T>(values, nullptr, 0, {plan.cuts, plan.roles}, expected);
  if (sieved.rows.back()) return false;
  std::vector<size_t> among_kept, owners;
  size_t cell = 0, below = 0, kept_below = 0;
  for (size_t at = 0; at < ranks.size(); ++at) {
    for (; cell < plan.cuts.size() && ranks[at] - below >= sieved.rows[cell]; below += sieved.rows[cell++]) {
      if (plan.roles[cell] == Role::keep) kept_below += sieved.rows[cell];
    }
    if (plan.roles[cell] == Role::keep) {
      among_kept.push_back(kept_below + ranks[at] - below);
      owners.push_back(at);
      if (among_kept.back() >= sieved.kept.size()) return false;  // another thread is writing
    } else if (cell > 0 && cell < plan.cuts.size() && plan.cuts[cell] - 1 == plan.cuts[cell - 1]) {
      found[at] = T(plan.cuts[cell - 1]);
    } else {
      return false;
    }
  }
  if (!std::is_sorted(among_kept.begin(), among_kept.end())) return false;  // likewise
  loops.select(sieved.kept.data(), sieved.kept.size(), among_kept.data(), among_kept.size());
  for (size_t at = 0; at < owners.size(); ++at) found[owners[at]] = sieved.kept.data()[among_kept[at]];
  return true;
}

template bool select_by_brackets(const Values&, std::span<const size_t>, int32_t*);
template bool select_by_brackets(const Values&, std::span<const size_t>, int64_t*);

}  // namespace exactile

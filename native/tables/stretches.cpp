#include "tables/stretches.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/threads.hpp"

namespace exactile::tables {
namespace {

constexpr size_t kSuspectsPerSet = 3;
constexpr size_t kRowsPerThread = 1 << 20, kMostWorkers = 4;  // each worker has a table of its own
constexpr double kWorthRefining = 6;
constexpr int kTurns = 3;
// The odds of a slow row against those outside: over a whole stretch, and in a bin that is to lengthen it.
// Without these, a mildly slow season would outscore the storms in it.
constexpr double kLeastOddsRatio = 3, kLeastOddsRatioOfABin = 2.5;

struct Counts {
  double rows = 0, slow = 0;

  double share() const { return slow / rows; }
  double odds() const { return (slow + 0.5) / (rows - slow + 0.5); }
  double log_likelihood() const {
    if (slow == 0 || slow == rows) return 0;
    return slow * std::log(share()) + (rows - slow) * std::log1p(-share());
  }
};

Counts counts_of(std::span<const BinCount> bins) {
  uint64_t others = 0, slow = 0;
  for (const BinCount bin : bins) others += bin.others, slow += bin.slow;
  return {double(others + slow), double(slow)};
}

struct Parted {
  Stretch stretch;
  Counts inside, outside;
};

// For given shares inside and outside, the likeliest stretch has the largest excess of slow rows over one
// share between them. Kadane's scan finds that stretch. It is then scored by its own shares.
Parted with_most_excess(std::span<const BinCount> bins, Counts all, double share) {
  Stretch best;
  double most = 0, excess = 0;
  for (size_t begin = 0, at = 0; at < bins.size(); ++at) {
    begin = excess > 0 ? begin : at;
    excess = std::max(excess, 0.0) + bins[at].slow * (1 - share) - bins[at].others * share;
    if (excess > most) most = excess, best.begin = begin, best.end = at + 1;
  }
  const Counts inside = counts_of(bins.subspan(best.begin, best.end - best.begin));
  const Counts outside{all.rows - inside.rows, all.slow - inside.slow};
  if (inside.rows && outside.rows && inside.share() > outside.share())
    best.score = inside.log_likelihood() + outside.log_likelihood() - all.log_likelihood();
  return {best, inside, outside};
}

// The share above which a bin belongs inside the stretch.
double share_between(const Parted& parted) {
  const double high = parted.inside.odds(), low = parted.outside.odds(), least = kLeastOddsRatioOfABin * low;
  const double likeliest = high > low ? std::log((1 + high) / (1 + low)) / std::log(high / low) : 0;
  return std::max(likeliest, least / (1 + least));
}

class SetScanner {
 public:
  explicit SetScanner(const Rows& rows) : rows_(rows) {}

  std::vector<Suspect> scan(const FieldSet& set, size_t index, size_t least_slow) {
    // A set of under three fields is padded with ones that count for nothing.
    std::array<const uint16_t*, 3> codes{rows_.bins.codes, rows_.bins.codes, rows_.bins.codes};
    std::array<size_t, 3> sizes{1, 1, 1}, steps{};
    size_t keys = 1;
    for (size_t at = 0; at < set.size(); ++at) {
      codes[at] = rows_.fields[set[at]].codes, sizes[at] = rows_.fields[set[at]].size;
      steps[at] = keys, keys *= sizes[at];
    }
    const auto key_of = [codes, steps](size_t row) {
      return codes[0][row] * steps[0] + codes[1][row] * steps[1] + codes[2][row] * steps[2];
    };

    // Each group that is tried gets a line of the table. The others share line 0.
    lines_.assign(keys, 0);
    for (size_t row = 0; row < rows_.slow_count; ++row) ++lines_[key_of(row)];
    uint32_t line_count = 1;
    for (uint32_t& line : lines_) line = line >= least_slow ? line_count++ : 0;
    const size_t width = rows_.bins.size;
    table_.assign(line_count * width, {});
    const auto bin_of = [&, lines = lines_.data(), table = table_.data(), bins = rows_.bins.codes](
                            size_t row) { return table + lines[key_of(row)] * width + bins[row]; };
    for (size_t row = 0, end = rows_.slow_count; row < end; ++row) ++bin_of(row)->slow;
    for (size_t row = rows_.slow_count, end = rows_.count; row < end; ++row) ++bin_of(row)->others;

    std::vector<Suspect> found;
    for (size_t key = 0; key < keys; ++key) {
      if (!lines_[key]) continue;
      const double score = clearest_stretch({&table_[lines_[key] * width], width}).score;
      if (score < kWorthRefining) continue;
      found.push_back({index, {key % sizes[0], key / sizes[0] % sizes[1], key / sizes[0] / sizes[1]}, score});
    }
    std::stable_sort(found.begin(), found.end(), [](auto& a, auto& b) { return a.score > b.score; });
    found.resize(std::min(found.size(), kSuspectsPerSet));
    return found;
  }

 private:
  const Rows& rows_;
  std::vector<uint32_t> lines_;  // by key
  std::vector<BinCount> table_;
};

}  // namespace

Stretch clearest_stretch(std::span<const BinCount> bins) {
  const Counts all = counts_of(bins);
  if (all.slow == 0 || all.slow == all.rows) return {};
  // One start suits a long and mild stretch, and the other a short and sharp one.
  Stretch best;
  for (const double share : {all.share(), all.share() + 0.35 * (1 - all.share())}) {
    Parted parted = with_most_excess(bins, all, share);
    for (int turn = 0; turn < kTurns && parted.stretch.score >= kWorthRefining; ++turn)
      parted = with_most_excess(bins, all, share_between(parted));
    const bool is_marked = parted.inside.odds() >= kLeastOddsRatio * parted.outside.odds();
    if (is_marked && parted.stretch.score > best.score) best = parted.stretch;
  }
  return best;
}

std::vector<Suspect> find_suspects(const Rows& rows, const std::vector<FieldSet>& sets, size_t least_slow) {
  const size_t workers = std::min(threads_for(rows.count * sets.size(), kRowsPerThread), kMostWorkers);
  std::vector<SetScanner> scanners(workers, SetScanner(rows));
  std::vector<std::vector<Suspect>> by_set(sets.size());
  for_chunks(sets.size(), 1, workers, [&](size_t worker, size_t index, size_t) {
    by_set[index] = scanners[worker].scan(sets[index], index, least_slow);
  });
  std::vector<Suspect> all;
  for (const std::vector<Suspect>& own : by_set) all.insert(all.end(), own.begin(), own.end());
  return all;
}

}  // namespace exactile::tables

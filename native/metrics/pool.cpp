#include "metrics/pool.hpp"

#include <array>
#include <numeric>

#include "runtime/threads.hpp"

namespace exactile {
namespace {

using Entry = Counts::Entry;
using Run = std::span<const Entry>;

// Short runs lie scattered in memory, where the processor can't foresee the next.
void prefetch_ahead_of(std::span<const Run> runs, size_t at) {
  constexpr size_t distance = 3, entries_a_line = 4, most = 256;
  if (at + distance >= runs.size()) return;
  const Run run = runs[at + distance];
  for (size_t i = 0; i < std::min(run.size(), most); i += entries_a_line) __builtin_prefetch(&run[i]);
}

// Appends the key at each of the ascending `ranks`, among sorted runs that follow `below` values and
// whose keys lie from `least` to `most`.
//
// One pass counts the entries into cells of equal width, and the search goes on in the few cells that
// hold a rank. Each round takes `kCellBits` off the span of the keys, so there are at most eight.
void select(std::span<const Run> runs, std::span<const uint64_t> ranks, uint64_t below, int64_t least,
            int64_t most, std::vector<int64_t>& keys) {
  constexpr int kCellBits = 9;
  constexpr size_t kRunsAThread = 4096;
  if (least == most) return void(keys.insert(keys.end(), ranks.size(), least));

  const int narrowing = std::max(0, int(std::bit_width(uint64_t(most) - uint64_t(least))) - kCellBits);
  const auto cell_of = [=](const Entry& entry) {
    return (uint64_t(entry.key) - uint64_t(least)) >> narrowing;
  };
  const size_t workers = threads_for(runs.size(), kRunsAThread);
  std::vector<std::array<uint64_t, 1 << kCellBits>> cells(workers);
  for_chunks(runs.size(), kRunsAThread / 4, workers, [&](size_t worker, size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) {
      prefetch_ahead_of(runs, index);
      for (const Entry& entry : runs[index]) cells[worker][cell_of(entry)] += entry.count;
    }
  });

  struct Wanted {
    size_t cell;
    uint64_t below;
    std::span<const uint64_t> ranks;
    std::vector<std::vector<Run>> found;  // by each worker, the parts of runs that lie in the cell
  };
  std::vector<Wanted> wanted;
  for (size_t cell = 0; !ranks.empty(); ++cell) {
    const uint64_t before = below;
    for (const auto& own : cells) below += own[cell];
    if (ranks.front() >= below) continue;
    const size_t here = std::ranges::lower_bound(ranks, below) - ranks.begin();
    wanted.push_back({cell, before, ranks.first(here), std::vector<std::vector<Run>>(workers)});
    ranks = ranks.subspan(here);
  }
  for_chunks(runs.size(), kRunsAThread / 4, workers, [&](size_t worker, size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) {
      prefetch_ahead_of(runs, index);
      // From the top, since the percentiles that people ask for are high.
      const Entry *const bottom = runs[index].data(), *at = bottom + runs[index].size();
      for (auto one = wanted.rbegin(); one != wanted.rend(); ++one) {
        while (at != bottom && cell_of(at[-1]) > one->cell) --at;
        const Entry* const top = at;
        while (at != bottom && cell_of(at[-1]) == one->cell) --at;
        if (at != top) one->found[worker].emplace_back(at, top);
      }
    }
  });
  for (Wanted& one : wanted) {
    std::vector<Run> inside;
    for (const auto& own : one.found) inside.insert(inside.end(), own.begin(), own.end());
    int64_t first = most, last = least;
    for (const Run run : inside)
      first = std::min(first, run.front().key), last = std::max(last, run.back().key);
    select(inside, one.ranks, one.below, first, last, keys);
  }
}

// The same for one run of `count` values.
std::vector<int64_t> walk_down(Run run, std::span<const uint64_t> ranks, uint64_t count) {
  std::vector<int64_t> keys(ranks.size());
  auto entry = run.end();
  for (size_t i = ranks.size(); i-- > 0; keys[i] = entry->key) {
    while (count > ranks[i]) count -= (--entry)->count;
  }
  return keys;
}

// The parts lie scattered in memory too.
void prefetch_ahead_of(std::span<Counts* const> parts, size_t at) {
  constexpr size_t distance = 6, line = 64;
  if (at + distance >= parts.size()) return;
  const char* bytes = reinterpret_cast<const char*>(parts[at + distance]);
  for (size_t i = 0; i < sizeof(Counts); i += line) __builtin_prefetch(bytes + i);
}

}  // namespace

Pool::Pool(std::vector<Counts*> parts) : parts_(std::move(parts)) {
  for (size_t index = 0; index < parts_.size(); ++index) {
    prefetch_ahead_of(parts_, index);
    Counts* const part = parts_[index];
    part->settle();
    totals_.check_room(part->totals().count);
    totals_.add(part->totals());
    shift_ = std::max(shift_, part->shift());
    keys_ += part->entries().size();
  }
}

std::vector<double> Pool::at_ranks(std::span<const uint64_t> ranks) const {
  if (ranks.empty()) return {};
  if (!std::ranges::is_sorted(ranks) || ranks.back() >= totals_.count) {
    throw std::invalid_argument("ranks must ascend and be below the count");
  }
  // Dropping bits keeps keys in order, so it can wait until they are found.
  const std::vector<Run> all = runs();
  std::vector<int64_t> keys;
  if (all.size() == 1) {
    keys = walk_down(all[0], ranks, totals_.count);
  } else {
    select(all, ranks, 0, Counts::lowest_key(totals_.min, shift_), Counts::highest_key(totals_.max, shift_),
           keys);
  }
  std::vector<double> values;
  for (size_t i = 0; i < ranks.size(); ++i) {
    values.push_back(ranks[i] == 0                   ? totals_.min
                     : ranks[i] == totals_.count - 1 ? totals_.max
                                                     : value_of(keys[i]));
  }
  return values;
}

std::optional<std::vector<double>> Pool::quantiles(const Definition& definition,
                                                   std::span<const Quantile> asked) const {
  std::vector<Place> places;
  std::vector<uint64_t> ranks;
  for (const Quantile& q : asked) {
    if (!can_place(totals_.count, q)) return std::nullopt;
    const Place& at = places.emplace_back(place(definition, totals_.count, q));
    if (!at.defined || !at.is_short() || !at.way().valid()) return std::nullopt;
    ranks.insert(ranks.end(), {at.rank, at.upper_rank()});
  }
  std::ranges::sort(ranks);
  const std::vector<double> values = at_ranks(ranks);
  const auto ordinal_at = [&](uint64_t rank) {
    return ordinal_of_double(values[std::ranges::lower_bound(ranks, rank) - ranks.begin()]);
  };
  constexpr FloatFormat kFloat64 = FloatFormat::of_size(8);
  std::vector<double> found;
  for (const Place& at : places) {
    const Rounded one =
        between_floats(ordinal_at(at.rank), ordinal_at(at.upper_rank()), at.way(), kFloat64, kFloat64);
    if (!one) return std::nullopt;
    found.push_back(double_of_ordinal(*one));
  }
  return found;
}

std::vector<uint64_t> Pool::count_up_to(std::span<const double> limits) const {
  std::vector<int64_t> last_keys;
  for (const double limit : limits) last_keys.push_back(last_key_up_to(limit));
  std::vector<uint64_t> found(limits.size());
  const std::vector<Run> all = runs();
  for (size_t index = 0; index < all.size(); ++index) {
    prefetch_ahead_of(all, index);
    const Run run = all[index];
    uint64_t seen = 0;
    auto next = run.begin();
    for (size_t i = 0; i < limits.size(); ++i) {
      for (; next != run.end() && next->key <= last_keys[i]; ++next) seen += next->count;
      found[i] += seen;
    }
  }
  for (size_t i = 0; i < limits.size(); ++i) {
    const uint64_t inside = std::min(std::max<uint64_t>(found[i], 1), totals_.count - 1);
    found[i] = limits[i] >= totals_.max ? totals_.count : limits[i] < totals_.min ? 0 : inside;
  }
  return found;
}

std::vector<Pool::Run> Pool::runs() const {
  std::vector<Run> runs;
  runs.reserve(parts_.size());
  uint64_t left = totals_.count;
  for (const Counts* part : parts_) {
    if (part->totals().count > left) throw std::logic_error("a part of this pool has been added to");
    left -= part->totals().count;
    if (!part->entries().empty()) runs.push_back(part->entries());
  }
  if (left) throw std::logic_error("a part of this pool has been emptied");
  return runs;
}

// A bucket counts as its midpoint, held within min and max.
double Pool::value_of(int64_t key) const {
  return std::min(std::max(Counts::midpoint(key, shift_), totals_.min), totals_.max);
}

// The largest key whose value is at or under `limit`, or one below every key.
int64_t Pool::last_key_up_to(double limit) const {
  const int64_t infinity = std::bit_cast<int64_t>(std::numeric_limits<double>::infinity());
  int64_t within = -infinity, beyond = infinity;
  while (within + 1 < beyond) {
    const int64_t middle = std::midpoint(within, beyond);
    (value_of(middle) <= limit ? within : beyond) = middle;
  }
  return within;
}

}  // namespace exactile

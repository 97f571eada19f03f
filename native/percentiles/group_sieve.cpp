#include "percentiles/group_sieve.hpp"

#include <cmath>
#include <numeric>

#include "percentiles/bracketing.hpp"
#include "percentiles/tuning.hpp"
#include "runtime/threads.hpp"

namespace exactile {
namespace {

// One miss among all the groups wastes the pass, so brackets reach further than for one slice.
constexpr double kWiderReach = 1.3;
// A kept value's group takes two bytes, and a count four, so that the tables stay in the nearest cache.
constexpr size_t kMostGroups = UINT16_MAX, kMostRows = UINT32_MAX;
// Neighbouring rows share a cache line, so they are sampled this many at a time.
constexpr size_t kRun = 4;

// One bracket holds all the wanted shares.
struct Reach {
  double least, most;

  std::pair<int64_t, int64_t> in_sample(size_t size) const {
    const double deviations = kWiderReach * tuning.deviations;
    return {bracket_in_sample(size, least, deviations).first,
            bracket_in_sample(size, most, deviations).second};
  }
};

template <class T>
class GroupSieve {
 public:
  GroupSieve(const Values& values, const GroupReader& reader)
      : values_(values),
        reader_(reader),
        groups_(reader.count),
        bands_(groups_ + 1),
        counts_(groups_ * kSides) {}

  // Sets each group's bracket from a sample. Returns the share of the sample that lies inside them.
  double aim(Reach reach, size_t drawn) {
    const uint64_t seed = fresh_seed();
    Buffer<T> ordinals, grouped;
    Buffer<uint64_t> groups;
    for_chunks(
        2, 1, std::min<size_t>(2, threads_for(drawn, kItemsPerThread / 8)), [&](size_t, size_t task, size_t) {
          if (task == 0)
            return void(
                Sample({values_}, drawn, seed, kRun).slice().values.read(0, drawn, ordinals.room(drawn)));
          const Sample codes({reader_.codes, reader_.gaps}, drawn, seed, kRun);
          const GroupReader reader{codes.slice().values, codes.slice().gaps, reader_.first_code, groups_};
          groups.room(drawn);
          for (size_t begin = 0; begin < drawn; begin += kBlock)
            reader.read(begin, std::min(kBlock, drawn - begin), groups.data() + begin);
        });

    std::vector<size_t> ends(groups_ + 1);
    for (size_t at = 0; at < drawn; ++at) {
      // Neighbours in one group may be alike, and would make its sample look better than it is.
      uint64_t* const group = groups.data() + at;
      const bool repeats = std::find(group - at % kRun, group, *group) != group;
      if (repeats || ordinals.data()[at] < least()) *group = groups_;
      ++ends[*group];
    }
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), size_t(0));
    grouped.room(drawn);
    for (size_t at = 0; at < drawn; ++at) grouped.data()[ends[groups.data()[at]]++] = ordinals.data()[at];

    std::atomic<size_t> inside = 0;
    for_chunks(groups_, groups_ / 16, threads_for(drawn, kItemsPerThread / 2),
               [&](size_t, size_t group, size_t end) {
                 for (; group < end; ++group) {
                   const size_t begin = group ? ends[group - 1] : 0;
                   inside += bracket(group, reach, {grouped.data() + begin, ends[group] - begin});
                 }
               });
    bands_[groups_] = {kLowest<T> + 1, kLowest<T>};  // nothing lies inside
    return double(inside) / double(std::max<size_t>(ends[groups_ - 1], 1));
  }

  // Counts each group's values below, inside and above its bracket, and brings together those inside.
  void sieve(double kept_share, uint8_t* occurs) {
    const size_t workers = threads_for(values_.size, kItemsPerThread);
    std::vector<Part> parts(workers);
    Chunks chunks(values_.size, 64 * kBlock);
    run_workers(workers, [&](size_t worker) {
      Part part{std::vector<uint32_t>((groups_ + 1) * kSides), std::vector<uint32_t>(groups_ + 1), {}, {}};
      const size_t expected = size_t(1.25 * kept_share * double(values_.size / workers));
      part.kept.room(expected);
      part.kept_groups.room(expected);
      for (size_t begin, end; chunks.take(begin, end);) {
        for (; begin < end; begin += kBlock) sieve_block(begin, std::min(kBlock, end - begin), part, occurs);
      }
      parts[worker] = std::move(part);
    });

    // Each worker's count inside a group becomes its cursor there.
    nans_.resize(groups_);
    starts_.assign(groups_ + 1, 0);
    for (size_t group = 0, filled = 0; group < groups_; starts_[++group] = filled) {
      for (Part& part : parts) {
        uint32_t* const counts = &part.counts[group * kSides];
        for (size_t side = 0; side < kSides; ++side) counts_[group * kSides + side] += counts[side];
        nans_[group] += part.nans[group];
        filled += std::exchange(counts[kInside], uint32_t(filled));
      }
    }
    T* const kept = kept_.room(starts_.back());
    run_workers(workers, [&](size_t worker) {
      Part part = std::move(parts[worker]);
      const T* const ordinals = part.kept.data();
      const uint16_t* const groups = part.kept_groups.data();
      uint32_t* const cursors = part.counts.data() + kInside;
      for (size_t begin = 0, end = part.kept.size(); begin < end; begin += kBlock) {
        const size_t size = std::min(kBlock, end - begin);
        uint32_t places[kBlock + kAhead] = {};
        for (size_t at = 0; at < size; ++at) places[at] = cursors[groups[begin + at] * kSides]++;
        for (size_t at = 0; at < size; ++at) {
          __builtin_prefetch(kept + places[at + kAhead], 1);
          kept[places[at]] = ordinals[begin + at];
        }
      }
    });
  }

  bool answer(const Wanted& wanted, Answers& answers, std::span<uint8_t> occurs) {
    std::atomic<bool> missed = false;
    for_chunks(groups_, groups_ / 16, threads_for(starts_.back(), kItemsPerThread / 4),
               [&](size_t, size_t group, size_t end) {
                 Plan plan;
                 std::vector<size_t> ranks;
                 for (; group < end; ++group) {
                   const uint64_t* const counts = &counts_[group * kSides];
                   const uint64_t nans = nans_[group], below = counts[kBelow] - nans,
                                  count = below + counts[kInside] + counts[kAbove];
                   occurs[group] |= count + nans > 0;
                   if (!answers.open(group, {count, nans})) continue;
                   if (!wanted.make_plan(count, plan) || plan.ranks().front() < below ||
                       plan.ranks().back() - below >= counts[kInside])
                     return missed.store(true);
                   ranks.clear();
                   for (const size_t rank : plan.ranks()) ranks.push_back(rank - below);
                   T* const kept = kept_.data() + starts_[group];
                   active_loops<T>().select(kept, counts[kInside], ranks.data(), ranks.size());
                   answers.put_all(group, plan, [&](size_t at) { return kept[ranks[at]]; });
                 }
               });
    return !missed;
  }

 private:
  static constexpr size_t kBelow = 0, kInside = 1, kAbove = 2, kSides = 4;  // NaNs lie below
  static constexpr size_t kAhead = 24;

  // One worker's share.
  struct Part {
    std::vector<uint32_t> counts, nans;
    Buffer<T> kept;
    Buffer<uint16_t> kept_groups;
  };

  T least() const { return kLowest<T> + values_.type.can_be_missing(); }

  size_t bracket(size_t group, Reach reach, std::span<T> sample) {
    Band<T>& band = bands_[group] = {least(), kHighest<T>};
    if (sample.empty()) return 0;
    const auto [low, high] = reach.in_sample(sample.size());
    const size_t ends[] = {size_t(std::max<int64_t>(low, 0)), std::min(size_t(high), sample.size() - 1)};
    active_loops<T>().select(sample.data(), sample.size(), ends, 2);
    if (low >= 0) band.first = sample[ends[0]];
    if (size_t(high) < sample.size()) band.last = sample[ends[1]];
    size_t below = 0, inside = 0;
    const T cut = band.last + (band.last < kHighest<T>);
    active_loops<T>().count(sample.data(), sample.size(), Encoding::signed_integer, &band.first, 1, &below);
    active_loops<T>().count(sample.data(), sample.size(), Encoding::signed_integer, &cut, 1, &inside);
    return (band.last < kHighest<T> ? inside : sample.size()) - below;
  }

  void sieve_block(size_t begin, size_t size, Part& part, uint8_t* occurs) const {
    T ordinals[kBlock];
    uint64_t groups[kBlock];
    const bool any_nans = values_.read(begin, size, ordinals) && values_.type.can_be_missing();
    // Without gaps or NaNs, codes become groups in the loop below, which saves a loop of its own.
    const bool as_codes = !reader_.gaps && !any_nans;
    as_codes ? reader_.codes.read_wide(begin, size, reinterpret_cast<int64_t*>(groups))
             : reader_.read(begin, size, groups, occurs);
    for (size_t at = 0; any_nans && at < size; ++at) part.nans[groups[at]] += ordinals[at] == kLowest<T>;

    const uint64_t first = as_codes ? uint64_t(reader_.first_code) : 0, last = groups_;
    const Band<T>* const bands = bands_.data();
    uint32_t* const counts = part.counts.data();
    uint16_t inside[kBlock];
    size_t held = 0;
    const auto place = [&](size_t at) {
      const uint64_t group = std::min(groups[at] - first, last);
      const size_t side =
          size_t(ordinals[at] >= bands[group].first) + size_t(ordinals[at] > bands[group].last);
      ++counts[group * kSides + side];
      inside[held] = uint16_t(at);
      held += side & kInside;
    };
    const Values next_values = values_.part(begin + size, 0),
                 next_codes = reader_.codes.part(begin + size, 0);
    size_t line = 0;
    for (; line + 8 <= size; line += 8) {
      // The next block arrives while this one is worked on.
      prefetch(next_values.data, ptrdiff_t(line) * next_values.stride);
      prefetch(next_codes.data, ptrdiff_t(line) * next_codes.stride);
#pragma GCC unroll 8
      for (size_t at = 0; at < 8; ++at) place(line + at);
    }
    for (; line < size; ++line) place(line);

    T* const kept = part.kept.room(held);
    uint16_t* const kept_groups = part.kept_groups.room(held);
    for (size_t at = 0; at < held; ++at)
      kept[at] = ordinals[inside[at]], kept_groups[at] = uint16_t(groups[inside[at]] - first);
    part.kept.grow(held);
    part.kept_groups.grow(held);
  }

  const Values& values_;
  const GroupReader& reader_;
  const size_t groups_;
  std::vector<Band<T>> bands_;
  std::vector<uint64_t> counts_, nans_;
  std::vector<size_t> starts_;
  Buffer<T> kept_;
};

}  // namespace

bool solve_large_groups(const Values& values, const GroupReader& reader, const Wanted& wanted,
                        Answers& answers, std::span<uint8_t> occurs) {
  const size_t groups = reader.count, typical = groups ? values.size / groups : 0;
  if (groups >= kMostGroups || values.size > kMostRows || 4 * typical < tuning.sieve_from ||
      wanted.width() == 0)
    return false;
  const std::vector<double> shares = wanted.shares(typical);
  const Reach reach{shares.front(), shares.back()};
  const size_t each = std::min(typical, size_t(0.7 * std::pow(double(typical), 2.0 / 3)) + 1);
  const auto [low, high] = reach.in_sample(each);
  if (double(std::min<int64_t>(high, int64_t(each)) - std::max<int64_t>(low, 0)) >
      tuning.most_kept * double(each))
    return false;

  return with_ordinal_type(values.type, [&]<class T>(T) {
    GroupSieve<T> sieve(values, reader);
    const double kept_share = sieve.aim(reach, each * groups);
    if (kept_share > tuning.most_kept) return false;
    std::fill(occurs.begin(), occurs.end(), 0);
    sieve.sieve(kept_share, occurs.data());
    return sieve.answer(wanted, answers, occurs);
  });
}

}  // namespace exactile

// Order statistics of windows of a fixed width, by a comparison network that neighbouring windows share.
// It takes about log2(width)^2 minima and maxima a row, whatever the data, and each lane of a vector has
// its own stretch of the series.
//
// The series is cut into tiles of width + 1 values. Window i of a tile holds the values after i of the
// tile before (the leaving ones), and those before i of its own (the entering ones). A node of a binary
// tree stands for 2h neighbouring windows. Of the values that they all hold, only 2h candidates can be the
// answer to any of them. The left h windows also share h leaving values, and the right ones h entering
// values. Merging those with the candidates, and keeping the middle h, gives each child's candidates; at
// a single window, the one candidate is the answer. The least value ever dropped from the top is the next
// rank. The same traversal merge-sorts the entering values, which leave in the next tile.
//
// A tile is padded with infinities to a power of two, and the windows past its end are skipped.
#pragma once

#include "rolling/loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile::rolling {
namespace {

class Network {
  using V = Ops::Vector;
  static constexpr size_t kLanes = Ops::kLanes;
  static constexpr size_t kLeaf = 8, kLeafLevels = 3;  // a node this small is done in registers

 public:
  static void run(const Stretch& stretch, const Pick* picks, size_t pick_count) {
    Network network(stretch.width, stretch.tiles, picks, static_cast<V*>(stretch.scratch));
    Candidates all[kPicksAtOnce];
    for (size_t pick = 0; pick < pick_count; ++pick)
      all[pick] = network.seed(pick, V{} + double(picks[pick].rank));
    const auto pass = [&](const double* keys, size_t tile, size_t wanted) {
      network.entering_ = keys + tile * network.used_;
      network.pick_count_ = wanted;
      network.visit(0, network.size_, all, nullptr);
    };
    for (size_t tile = 0; tile < stretch.tiles; ++tile) {
      network.first_window_ = tile * network.used_;
      if (stretch.leaving_keys) {
        V ranks{};
        for (size_t lane = 0; lane < kLanes; ++lane) ranks[lane] = stretch.ranks[lane * stretch.tiles + tile];
        all[0] = network.seed(0, ranks);
      }
      // A pass with no picks only sorts, for the next.
      if (stretch.leaving_keys || tile == 0)
        pass(stretch.leaving_keys ? stretch.leaving_keys : stretch.keys, tile, 0);
      pass(stretch.keys, tile + 1, pick_count);
    }
  }

 private:
  struct Candidates {
    V next;  // the least value that was dropped from the top
    const V* values;
  };

  Network(size_t width, size_t tiles, const Pick* picks, V* scratch)
      : size_(network_size(width)),
        used_(width + 1),
        lane_step_(tiles * used_),
        picks_(picks),
        leaving_(scratch),
        left_halves_(leaving_ + size_ / 2 * size_t(__builtin_ctzll(size_))),
        candidates_(left_halves_ + size_) {}

  static V top() { return V{} + __builtin_inf(); }

  // The root's candidates. The tree drops size_ - 1 values from the bottom on the way to a window, and as
  // many of these are lowest as make up that number.
  Candidates seed(size_t pick, V ranks) const {
    V* const values = candidates_at(pick, size_);
    V above = V{} + double(size_ - 1);
    for (size_t at = 0; at < size_; ++at, above -= 1) values[at] = ranks < above ? -top() : top();
    return {top(), values};
  }

  // Where things of a size, which is a power of two, are kept.
  V* candidates_at(size_t pick, size_t size) const { return candidates_ + pick * 2 * size_ + size; }
  V* leaving_at(size_t offset, size_t half) const {
    return leaving_ + size_ / 2 * size_t(__builtin_ctzll(half)) + offset / 2;
  }

  template <size_t kSize>
  [[gnu::always_inline]] static void sort_bitonic(V* values) {
#pragma GCC unroll 4
    for (size_t step = kSize / 2; step > 0; step /= 2) {
#pragma GCC unroll 16
      for (size_t at = 0; at < kSize; ++at) {
        if (at & step) continue;
        const V low = Ops::min(values[at], values[at + step]);
        values[at + step] = Ops::max(values[at], values[at + step]);
        values[at] = low;
      }
    }
  }

  // The first log2(kWays) rounds of sorting a bitonic sequence, in one pass over it.
  template <size_t kWays, class Source>
  [[gnu::always_inline]] static void split(size_t size, V* sorted, Source source) {
    const size_t part = size / kWays;
    for (size_t at = 0; at < part; ++at) {
      V values[kWays];
#pragma GCC unroll 8
      for (size_t way = 0; way < kWays; ++way) values[way] = source(at + way * part, 2 * way < kWays);
      sort_bitonic<kWays>(values);
#pragma GCC unroll 8
      for (size_t way = 0; way < kWays; ++way) sorted[at + way * part] = values[way];
    }
  }

  // Sorts the bitonic sequence source(index, whether that is in the first half), of 8 or more.
  template <class Source>
  [[gnu::always_inline]] static void sort_from(size_t size, V* sorted, Source source) {
    if (size == 8) return split<8>(8, sorted, source);
    if (size == 16) return split<2>(16, sorted, source), sort_eights(sorted, 16);
    if (size == 32) return split<4>(32, sorted, source), sort_eights(sorted, 32);
    split<8>(size, sorted, source);
    if (size == 64) return sort_eights(sorted, 64);
    for (size_t at = 0; at < size; at += size / 8) sort_in_place(sorted + at, size / 8);
  }

  [[gnu::always_inline]] static void sort_eights(V* values, size_t size) {
    for (V* eight = values; eight < values + size; eight += 8) {
      split<8>(8, eight, [=](size_t at, bool) { return eight[at]; });
    }
  }

  static void sort_in_place(V* values, size_t size) {
    sort_from(size, values, [=](size_t at, bool) { return values[at]; });
  }

  static void merge(const V* left, const V* right, size_t half, V* sorted) {
    sort_from(2 * half, sorted,
              [=](size_t at, bool first) { return first ? left[at] : right[2 * half - 1 - at]; });
  }

  // Item `at` of a bitonic sequence that holds the middle third of the candidates and `shared`.
  template <bool kPair>
  [[gnu::always_inline]] static V middle(const V* candidates, const V* shared, size_t half, size_t at,
                                         V& next) {
    const V other = shared[half - 1 - at], high = candidates[half + at];
    if constexpr (kPair) next = Ops::min(next, Ops::max(high, other));
    return Ops::max(candidates[at], Ops::min(high, other));
  }

  template <bool kPair>
  static void narrow(const Candidates& parent, const V* shared, size_t half, V* room, Candidates& child) {
    V next = parent.next;
    const V* const values = parent.values;
    sort_from(half, room, [&](size_t at, bool) { return middle<kPair>(values, shared, half, at, next); });
    child = {next, room};
  }

  void narrow_all(const Candidates* parents, const V* shared, size_t half, Candidates* children) const {
    for (size_t pick = 0; pick < pick_count_; ++pick) {
      (picks_[pick].upper ? narrow<true> : narrow<false>)(parents[pick], shared, half,
                                                          candidates_at(pick, half), children[pick]);
    }
  }

  // Answers windows [offset, offset + size), and sorts their entering values into `sorted` unless null.
  void visit(size_t offset, size_t size, const Candidates* candidates, V* sorted) const {
    if (size == kLeaf) return visit_leaf(offset, candidates, sorted);
    const size_t half = size / 2;
    Candidates children[kPicksAtOnce];
    if (offset + half >= used_) {
      // The right half is padding, so the upper candidates are the middle ones.
      for (size_t pick = 0; pick < pick_count_; ++pick) {
        children[pick] = {candidates[pick].next, candidates[pick].values + half};
      }
      visit(offset, half, children, sorted);
      for (size_t at = half; sorted && at < size; ++at) sorted[at] = top();
      return;
    }
    V *const left = left_halves_ + half, *const right = leaving_at(offset, half);
    narrow_all(candidates, right, half, children);
    visit(offset, half, children, left);
    narrow_all(candidates, left, half, children);
    visit(offset + half, half, children, right);
    if (sorted) merge(left, right, half, sorted);
  }

  // Row `level` holds the leaf's entering values, sorted in runs of 2^level.
  using Runs = V[kLeafLevels + 1][kLeaf];

  template <size_t kLevel>
  [[gnu::always_inline]] static void merge_runs(Runs& runs) {
    constexpr size_t kSize = 1 << kLevel;
#pragma GCC unroll 8
    for (size_t at = 0; at < kLeaf; ++at) {
      runs[kLevel][at] = runs[kLevel - 1][at & kSize / 2 ? at ^ (kSize / 2 - 1) : at];
    }
#pragma GCC unroll 4
    for (size_t at = 0; at < kLeaf; at += kSize) sort_bitonic<kSize>(runs[kLevel] + at);
  }

  // `visit` within a leaf, for the 2^kLevel windows from kFirst.
  template <bool kPair, size_t kLevel, size_t kFirst>
  [[gnu::always_inline]] static void descend(const V* candidates, V next, const V* leaving, const Runs& runs,
                                             V* lower, V* upper) {
    if constexpr (kLevel == 0) {
      lower[kFirst] = candidates[0];
      if constexpr (kPair) upper[kFirst] = next;
    } else {
      constexpr size_t kHalf = 1 << (kLevel - 1);
      const auto into = [&]<size_t kChild>(const V* shared) __attribute__((always_inline)) {
        V kept[kHalf], least = next;
#pragma GCC unroll 4
        for (size_t at = 0; at < kHalf; ++at) kept[at] = middle<kPair>(candidates, shared, kHalf, at, least);
        sort_bitonic<kHalf>(kept);
        descend<kPair, kLevel - 1, kChild>(kept, least, leaving, runs, lower, upper);
      };
      into.template operator()<kFirst>(leaving + (kLevel - 1) * kLeaf / 2 + kFirst / 2);
      into.template operator()<kFirst + kHalf>(runs[kLevel - 1] + kFirst);
    }
  }

  [[gnu::always_inline]] void store(const V* vectors, size_t count, double* windows) const {
    const size_t step = lane_step_;
#pragma GCC unroll 8
    for (size_t at = 0; at < kLeaf; at += 2) {
      if (at + 1 < count) {
        Ops::scatter_two(vectors[at], vectors[at + 1], windows + at, step);
      } else if (at < count) {
        for (size_t lane = 0; lane < kLanes; ++lane) windows[at + lane * step] = vectors[at][lane];
      }
    }
  }

  void visit_leaf(size_t offset, const Candidates* candidates, V* sorted) const {
    const size_t count = used_ - offset;
    Runs runs;
#pragma GCC unroll 8
    for (size_t at = 0; at < kLeaf; at += 2) {
      runs[0][at] = runs[0][at + 1] = top();
      if (at < count) gather_two(entering_ + offset + at, lane_step_, runs[0][at], runs[0][at + 1]);
      if (at + 1 == count) runs[0][at + 1] = top();
    }
    merge_runs<1>(runs);
    merge_runs<2>(runs);

    // The right-hand runs of each level, which take the room of the levels below the leaves.
    V* const leaving = leaving_ + offset / 2 * kLeafLevels;
    for (size_t number = 0; number < pick_count_; ++number) {
      const Pick& pick = picks_[number];
      const Candidates& own = candidates[number];
      V lower[kLeaf], upper[kLeaf];
      if (pick.upper) {
        descend<true, kLeafLevels, 0>(own.values, own.next, leaving, runs, lower, upper);
        store(lower, count, pick.lower + first_window_ + offset);
        store(upper, count, pick.upper + first_window_ + offset);
      } else {
        descend<false, kLeafLevels, 0>(own.values, own.next, leaving, runs, lower, upper);
        store(lower, count, pick.lower + first_window_ + offset);
      }
    }
#pragma GCC unroll 3
    for (size_t level = 0; level < kLeafLevels; ++level) {
      const size_t half = size_t(1) << level;
#pragma GCC unroll 4
      for (size_t at = 0; at < kLeaf / 2; ++at) {
        leaving[level * kLeaf / 2 + at] = runs[level][at / half * 2 * half + half + at % half];
      }
    }
    if (!sorted) return;
    merge_runs<3>(runs);
#pragma GCC unroll 8
    for (size_t at = 0; at < kLeaf; ++at) sorted[at] = runs[kLeafLevels][at];
  }

  const size_t size_, used_, lane_step_;
  const Pick* const picks_;
  V* const leaving_;      // for each level, the right children's values of the tile before, sorted
  V* const left_halves_;  // for each level, the last left child's entering values, sorted
  V* const candidates_;
  const double* entering_ = nullptr;
  size_t pick_count_ = 0, first_window_ = 0;
};

}  // namespace
}  // namespace exactile::rolling

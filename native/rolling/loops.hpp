// The inner loops, as a table for each instruction set.
#pragma once

#include <cstdint>

#include "runtime/isa.hpp"

namespace exactile::rolling {

// Rows that are answered at a time: with all their work arrays, they stay in the first-level cache.
constexpr size_t kBlock = 256;

// What stands for the count of a window's values where it has no answer.
constexpr int32_t kTooFew = -1, kHoldsNan = -2;

// A bit for each of 64 rows, and how many bits are set for the rows before them.
struct Marks {
  uint64_t bits;
  uint32_t before;
};

// A word of a window's bits, and how many bits are set before it.
struct Finger {
  size_t word, under;
};

// A window, as a bit for each place in a tile's sorted order. The bit of the spare place after those is set.
struct Cursor {
  uint64_t* bits;
  size_t words;
  Finger fingers[3] = {};      // where the last answers were found
  size_t first = 0, last = 0;  // the values that are in the window, by their order of arrival
  int64_t steps_left = 0;      // how many more words the fingers may cross, before the tree takes over
  uint32_t* tree = nullptr;    // of the counts of bits: node 1 is the root, and word i is node leaves + i
  size_t leaves = 0;           // a power of two, once the tree is filled in
};

// What a walk finds in some windows. Apart from the first two, the arrays have an item for each window.
struct Sought {
  const void* sorted = nullptr;  // the tile's keys, and one to spare
  bool integers = false;         // whether those are int64, not float64

  // For the key at each rank, unless that is negative; and unless null, for the next key. With all four,
  // those are the median's neighbours, and the others are for the values at the two middle distances from it.
  void* found[4] = {};
  int32_t* ranks = nullptr;
  const int32_t* counts = nullptr;
  const double* tops = nullptr;  // 0 where the next key is not needed

  // Or else: `halves` holds the place of each window's own value. Each is replaced by how many of the
  // window's places lie under that place's two `limits`, added up.
  uint32_t* halves = nullptr;
  const uint32_t* limits = nullptr;
};

// Up to kBlock rising ranges of rows or of values.
struct Ranges {
  size_t size;
  uint32_t first[kBlock + 7], last[kBlock + 7];
};

// One rank that the network finds in each window, and the next too unless `upper` is null.
struct Pick {
  size_t rank;
  double *lower, *upper;
};

constexpr size_t kPicksAtOnce = 4;

// Window i is keys [i + 1, i + width], for i below lanes * tiles * (width + 1). The keys are width + 2 more
// than that, with no NaN.
struct Stretch {
  const double* keys;
  size_t width, tiles;
  void* scratch;  // network_room() vectors, aligned to 64 bytes

  // For a single pick, a gap may stand as one key when it enters and as another when it leaves. The rank
  // is then given for each tile, lane after lane.
  const double* leaving_keys = nullptr;
  const double* ranks = nullptr;
};

// A rank is (base + per_less * the keys under its own + per_at_most * those at or under it) / divisor.
struct RankTerms {
  double base, per_less, per_at_most, divisor;
};

struct Loops {
  size_t lanes;

  // Copies, in place if wanted, turning -0 into +0. Returns whether there is a NaN.
  bool (*copy_floats)(const void* items, size_t size, double* keys);

  // These three take whole words of keys, so the arrays must have room for them.
  // Sets a bit for each NaN, and turns it into infinity.
  void (*mark_nans)(double* keys, size_t words, uint64_t* nans);
  // Sets a bit for each key below `first`, and for each above `last`.
  void (*compare_floats)(const double* keys, size_t words, double first, double last, uint64_t* below,
                         uint64_t* above);
  void (*compare_integers)(const int64_t* keys, size_t words, int64_t first, int64_t last, uint64_t* below,
                           uint64_t* above);

  // How many rows are marked before each of the rising `rows`, which if `steady` never rise by more than 1.
  // It may read a word past the last row's, and write 7 counts past the last.
  void (*count_marks)(const Marks* marks, const uint32_t* rows, size_t size, bool steady, uint32_t* counts);

  void (*network)(const Stretch& stretch, const Pick* picks, size_t pick_count);

  // The median distance from the median in each window, or NaN if that median is infinite or the rounding
  // can't be proved. If `narrow`, it is for rounding to float32. It may write one more.
  void (*sorted_distances)(const Stretch& stretch, bool narrow, double* distances);

  // `windows` count the values by their order of arrival, and `places` has that of each, and one to spare.
  void (*walk)(const Ranges& windows, const uint32_t* places, Cursor& cursor, const Sought& sought);

  // For each of `size` windows, where window i is `width` keys from i on and ranks the one `own` from there.
  // It may read a vector past the last.
  void (*rank_by_comparing)(const double* keys, size_t width, size_t own, const RankTerms& terms, size_t size,
                            double* ranks);

  // Writes the points tops[i] / bottom of the way from lower[i] to upper[i], each rounded once, or NaN
  // where that can't be proved. Returns whether it wrote a NaN. `bottom` is below kShortDenominator,
  // and 0 where every result is its lower neighbour.
  bool (*blend_doubles)(const double* lower, const double* upper, const double* tops, double bottom,
                        size_t size, double* results);
  bool (*blend_floats)(const double* lower, const double* upper, const double* tops, double bottom,
                       size_t size, float* results);

  template <Isa>
  static const Loops& of();
};

inline const Loops& active_loops() { return active<Loops>(); }

// The network's size, a power of two above `width`.
[[gnu::always_inline]] inline size_t network_size(size_t width) {
  return size_t(2) << (63 - __builtin_clzll(width | 7));
}

// The vectors of scratch space that it needs.
inline size_t network_room(size_t width, size_t picks) {
  const size_t size = network_size(width);
  return size / 2 * size_t(__builtin_ctzll(size)) + size + picks * 2 * size;
}

}  // namespace exactile::rolling

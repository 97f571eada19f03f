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

// A window over the kept values of a tile, as a bit for each place in their sorted order.
struct Cursor {
  uint64_t* bits;
  size_t first, last;  // the kept values that are in the window, by their order of arrival
  size_t word, under;  // where the last answer was found, and how many bits are set before that word
  int64_t steps_left;  // how many more words it may cross
  uint32_t* tree;      // for the counted walks: node 1 is the root, and word i is node leaves + i
  uint32_t leaves;     // a power of two
};

// Some rows' windows, and what to find in them.
struct Walk {
  size_t size;
  const uint32_t *first, *last;             // the kept values in each window, by their order of arrival
  const uint32_t* places;                   // of each kept value in sorted order, and of one to spare
  const int32_t* ranks = nullptr;           // among a window's kept values; negative where none is wanted
  const void* sorted = nullptr;             // 8-byte keys, and one to spare
  void *lower = nullptr, *upper = nullptr;  // for the key at each rank, and unless null for the next
};

// What finds the median distance from the median in some windows. The arrays have an item for each window.
struct Distances {
  const void* sorted;  // the keys
  bool integers;       // whether those are int64, not float64
  const int32_t *counts, *ranks;
  const double* tops;  // 0 where a median is the value at its rank, and otherwise it is halfway to the next
  void* found[4];      // for the median's two neighbours, and the values at the two middle distances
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

  // For an odd width: the median distance from the median in each window, or NaN if that median is infinite.
  void (*sorted_distances)(const Stretch& stretch, double* distances);

  // The first goes from word to word, and returns false if it runs out of steps. The second is slower, but
  // takes log(words) steps a row at worst.
  bool (*walk)(const Walk& walk, Cursor& cursor);
  bool (*walk_counted)(const Walk& walk, Cursor& cursor);

  // Replaces each row's two `limits`, which are places, by how many of its window's places lie under them.
  void (*count_under)(const Walk& walk, Cursor& cursor, uint32_t (*limits)[2]);

  // It uses the cursor's tree, if that has one.
  void (*walk_distances)(const Walk& walk, Cursor& cursor, const Distances& distances);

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

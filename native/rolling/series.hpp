// One series of a job, read as keys: float64 where that holds every value, and int64 otherwise.
#pragma once

#include "rolling/bounds.hpp"

namespace exactile::rolling {

constexpr size_t words_for(size_t rows) { return (rows + 63) / 64; }

// A bit for each row that has no value: those that are left out, and the NaNs that spoil their windows.
struct Gaps {
  uint64_t *left_out, *spoilers;
};

// Thrown on reading, as a float64, an integer beyond 2^53. The job then starts again with int64 keys.
struct NeedsIntegerKeys {};

// Reads items that lie `stride` bytes apart. Both zeros become +0, and NaT becomes NaN unless the keys are
// integers. Returns whether there may be either of those.
bool read_keys(ItemType type, const char* items, ptrdiff_t stride, size_t count, double* keys);
bool read_keys(ItemType type, const char* items, ptrdiff_t stride, size_t count, int64_t* keys);

class Series {
 public:
  // The series before `end` may be copied into the panel with it.
  Series(const Job& job, size_t number, size_t end, Panel& panel);

  // The index, in a plane of results, of row 0.
  size_t origin() const { return origin_; }

  // Reads `count` rows, `step` apart, into whole words of `keys`. Returns whether there are gaps, and only
  // then fills `gaps`. A gap's key is any number. An unsigned int64 key has its sign bit flipped.
  template <class Key>
  bool read(size_t begin, size_t count, Key* keys, Gaps gaps, size_t step = 1) const;

 private:
  Values find(Values all, uint64_t outside, int64_t first, size_t count, size_t step,
              Buffer<char>& copy) const;

  const Job& job_;
  Values values_;
  std::optional<Values> absent_;
  size_t origin_;
};

}  // namespace exactile::rolling

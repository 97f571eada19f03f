// Counting the rows of some kind in many windows at once.
#pragma once

#include "rolling/loops.hpp"
#include "rolling/series.hpp"

namespace exactile::rolling {

// Windows whose first rows, or last, are `steady` if they never rise by more than 1.
struct Windows : Ranges {
  bool first_is_steady = true, last_is_steady = true;
};

// A bit for each row, with running counts.
class MarkedRows {
 public:
  void reset(size_t rows) {
    next_ = marks_.room(words_for(rows) + 2);
    total_ = 0;
  }
  void append(uint64_t bits) {
    *next_++ = {bits, total_};
    if (bits) total_ += uint32_t(std::popcount(bits));
  }
  void finish() { append(0), append(0); }

  uint32_t total() const { return total_; }
  uint64_t word(size_t index) const { return marks_.data()[index].bits; }
  bool has(size_t row) const { return word(row / 64) >> row % 64 & 1; }
  uint32_t before(size_t row) const {
    return marks_.data()[row / 64].before +
           uint32_t(std::popcount(word(row / 64) & ~(~uint64_t(0) << row % 64)));
  }

  // How many marked rows lie before each window, and before its end.
  Ranges before(const Windows& windows) const {
    Ranges counted;
    counted.size = windows.size;
    active_loops().count_marks(marks_.data(), windows.first, windows.size, windows.first_is_steady,
                               counted.first);
    active_loops().count_marks(marks_.data(), windows.last, windows.size, windows.last_is_steady,
                               counted.last);
    return counted;
  }

 private:
  Buffer<Marks> marks_;
  Marks* next_ = nullptr;
  uint32_t total_ = 0;
};

struct MarkedGaps {
  MarkedRows left_out, spoilers;

  // Fills `entries` with how many of each window's rows aren't left out, and `counts` as a Block has them.
  // The two may be one array.
  void count(const Windows& windows, size_t least, int32_t* entries, int32_t* counts) const {
    const size_t size = windows.size;
    for (size_t at = 0; at < size; ++at) entries[at] = int32_t(windows.last[at] - windows.first[at]);
    if (left_out.total()) {
      const Ranges gaps = left_out.before(windows);
      for (size_t at = 0; at < size; ++at) entries[at] -= int32_t(gaps.last[at] - gaps.first[at]);
    }
    const int32_t fewest = int32_t(std::min<size_t>(least, INT32_MAX));
    for (size_t at = 0; at < size; ++at) counts[at] = entries[at] < fewest ? kTooFew : entries[at];
    if (!spoilers.total()) return;
    const Ranges nans = spoilers.before(windows);
    for (size_t at = 0; at < size; ++at)
      counts[at] = ((nans.last[at] != nans.first[at]) & (counts[at] >= 0)) ? kHoldsNan : counts[at];
  }
};

}  // namespace exactile::rolling

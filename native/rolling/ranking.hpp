// A tile's values in sorted order. Only those in a band around the answers need be kept; the rest are
// counted.
#pragma once

#include <bit>

#include "rolling/loops.hpp"
#include "rolling/series.hpp"
#include "rolling/sorting.hpp"
#include "runtime/watch.hpp"

namespace exactile::rolling {

// Rows whose windows are answered from one ranking.
struct Tile {
  Rows rows;
  Rows begins, ends;  // the first and the last of its windows' begins, and of their ends

  Rows span() const { return {begins.begin, ends.end}; }
};

// A bit for each row of a tile's span, with running counts.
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
  const Marks* marks() const { return marks_.data(); }
  uint32_t before(size_t row) const {
    return marks()[row / 64].before +
           uint32_t(std::popcount(marks()[row / 64].bits & ~(~uint64_t(0) << row % 64)));
  }
  bool has(size_t row) const { return marks()[row / 64].bits >> row % 64 & 1; }

 private:
  Buffer<Marks> marks_;
  Marks* next_ = nullptr;
  uint32_t total_ = 0;
};

template <class Key>
class Ranking {
 public:
  // Reads the tile, and keeps the values in the band.
  void sieve(const Series& series, const Tile& tile, Band<Key> band);
  void sort();

  const Key* sorted() const { return sorting_.sorted(); }    // with one to spare
  const uint32_t* places() const { return places_.data(); }  // in order of arrival; likewise

  MarkedRows left_out, spoilers, below, kept;
  bool keeps_every_value, keeps_every_row;

 private:
  Buffer<Key> arrived_;
  Sorting<Key> sorting_;
  Buffer<uint32_t> places_;
};

}  // namespace exactile::rolling

// The method for any windows: rank the values of a tile of them, and walk a set of bits over the ranks
// (after Suomela, "Median filtering is equivalent to sorting"). It takes O(log window) steps a row at worst.
#pragma once

#include "rolling/placing.hpp"
#include "rolling/ranking.hpp"

namespace exactile::rolling {

template <class Key>
class Tiles {
 public:
  Tiles(const Job& job, Answers<Key>& answers, std::span<Placing> placings);

  void answer(const Series& series, const Bounds& bounds, Rows rows);

 private:
  // What a quantile carries from block to block.
  struct Follower {
    const Ranking<Key>* ranking;
    Cursor cursor;
    Buffer<uint64_t> bits;
    Buffer<uint32_t> tree;

    void start(const Ranking<Key>& ranked, size_t rows, bool counted);
  };

  // What it finds in a block.
  struct Neighbours {
    Key lower[kBlock] = {}, upper[kBlock] = {};
    double tops[kBlock];
    bool pairs;

    Found<Key> found() const { return {lower, pairs ? upper : lower, tops}; }
  };

  // How many marked rows lie before each window of a block, and before its end.
  struct Counted {
    uint32_t first[kBlock + 7], last[kBlock + 7];
  };

  void count(const MarkedRows& rows, size_t size, Counted& counted) const;
  Tile cut(const Bounds& bounds, Rows rows) const;
  bool rank_brackets(const Series& series, const Bounds& bounds, const Tile& tile, double deviations);
  void rank_whole(const Series& series, const Tile& tile, bool counted);
  Block count_windows(const Series& series, const Bounds& bounds, const Tile& tile, Rows rows);
  bool find(size_t quantile, Block& block, bool counted, Neighbours& neighbours);

  size_t own_row(size_t window) const {
    return job_.window.given ? size_t(job_.window.ranked[window]) : window;
  }
  const uint32_t* find_ties();
  void find_own_values(const Tile& tile, Rows rows, uint32_t* arrivals);

  // Each returns the first row that it left unanswered.
  size_t answer_quantiles(const Series& series, const Bounds& bounds, const Tile& tile, bool counted);
  size_t answer_ranks(const Series& series, const Bounds& bounds, const Tile& tile);
  size_t answer_distances(const Series& series, const Bounds& bounds, const Tile& tile);

  const Job& job_;
  Answers<Key>& answers_;
  std::span<Placing> placings_;
  std::vector<Ranking<Key>> rankings_;
  std::vector<Follower> followers_;
  Counted windows_;  // with every row marked
  int32_t counts_[kBlock];
  Neighbours neighbours_[2];
  Buffer<uint32_t> ties_;
};

}  // namespace exactile::rolling

// The method for any windows: a tile at a time, count each window's values, place the quantiles among
// them, search for the neighbours, and round the results.
#pragma once

#include "filters/search.hpp"
#include "rolling/placing.hpp"

namespace exactile::filters {

// How many windows along each axis make a good tile, if it may have up to `most` of them.
std::vector<size_t> tile_shape(const Region& region, const Footprint& footprint, size_t most);

template <class Key>
class Tiles {
 public:
  Tiles(const Job& job, const Footprint& footprint, rolling::Outcome& outcome);

  // For a region that `tile_shape` allows.
  void answer(const Region& region);

 private:
  // What is found for one quantile, in each window of the tile.
  struct Neighbours {
    Buffer<int32_t> ranks;
    Buffer<double> tops;
    Buffer<Key> lower, upper;
    bool pairs;

    rolling::Found<Key> from(size_t window) const {
      return {lower.data() + window, (pairs ? upper : lower).data() + window, tops.data() + window};
    }
  };

  // Calls body(block, index of its first window) for each row of windows.
  template <class Body>
  void for_blocks(Body body);

  void place(size_t quantile, Neighbours& neighbours);
  void find(size_t quantile, Neighbours& neighbours);
  void answer_ranks();
  void answer_distances();

  const Job& job_;
  Tile tile_;
  Outline outline_;
  Search<Key> search_;
  rolling::Answers<Key> answers_;
  std::vector<rolling::Placing> placings_;
  Buffer<int32_t> counts_;
  bool complete_;  // whether every window has an answer
  Neighbours neighbours_[2];
  Buffer<uint32_t> under_;
};

}  // namespace exactile::filters

// The cells of a footprint, those on its edges and its corners, and the counts that the corners give.
#pragma once

#include "filters/tile.hpp"

namespace exactile::filters {

class Outline {
 public:
  explicit Outline(const Footprint& footprint) : footprint_(footprint) {}

  // Fills in the cells of `walk`, which hold until the next call.
  void describe(const Grid& grid, Walk& walk);

  // For each window, how many values it has, or kTooFew or kHoldsNan.
  void count_values(const Tile& tile, size_t least, int32_t* counts);

 private:
  // Calls body(offset, has) for each position of the box and just past it, where has(up, left) says whether
  // the position that far above and to the left of it is a cell.
  template <class Body>
  void for_positions(const Grid& grid, size_t stride, Body body) const;

  // How many items of this kind each window holds.
  void count(const Tile& tile, uint8_t kind, uint32_t* counts);

  struct Corner {
    size_t offset;
    uint32_t weight;  // modulo 2^32
  };

  // What the offsets were worked out for.
  struct Layout {
    size_t stride = 0;
    std::vector<size_t> layers;

    bool change_to(const Grid& grid);
  };

  const Footprint& footprint_;
  Layout of_cells_, of_corners_;
  std::vector<uint32_t> window_, left_, right_, top_, bottom_;
  std::vector<Corner> corners_;
  Buffer<uint32_t> sums_, counted_;
};

}  // namespace exactile::filters

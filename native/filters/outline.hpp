// The cells of a footprint, those on its edges and its corners, and the counts that the corners give.
#pragma once

#include "filters/tile.hpp"

namespace exactile::filters {

class Outline {
 public:
  explicit Outline(const Footprint& footprint) : footprint_(footprint) {}

  // Fills in the cells of `walk`, which hold until the next call.
  void describe(const Grid& grid, Walk& walk) {
    if (of_cells_.change_to(grid)) {
      for (auto* offsets : {&window_, &left_, &right_, &top_, &bottom_}) offsets->clear();
      for_positions(grid, grid.stride, [&](size_t position, auto has) {
        if (!has(0, 0)) return;
        const auto offset = uint32_t(position);
        window_.push_back(offset);
        if (!has(0, 1)) left_.push_back(offset);
        if (!has(0, -1)) right_.push_back(offset);
        if (!has(1, 0)) top_.push_back(offset);
        if (!has(-1, 0)) bottom_.push_back(offset);
      });
    }
    const auto cells = [](const std::vector<uint32_t>& offsets) {
      return Cells{offsets.data(), offsets.size()};
    };
    walk.window = cells(window_);
    walk.left = cells(left_), walk.right = cells(right_), walk.top = cells(top_),
    walk.bottom = cells(bottom_);
  }

  // For each window, how many values it has, or kTooFew or kHoldsNan.
  void count_values(const Tile& tile, size_t least, int32_t* counts) {
    const size_t windows = tile.window_count();
    const int32_t cells = int32_t(footprint_.cells), fewest = int32_t(std::min(least, footprint_.cells + 1));
    std::fill_n(counts, windows, cells < fewest ? rolling::kTooFew : cells);
    if (!tile.gaps()) return;

    const auto has = [&](uint8_t kind) {
      return std::memchr(tile.gaps(), kind, tile.item_count()) != nullptr;
    };
    uint32_t* const gaps = counted_.room(windows);
    if (has(kLeftOut)) {
      count(tile, kLeftOut, gaps);
      for (size_t window = 0; window < windows; ++window) {
        const int32_t values = cells - int32_t(gaps[window]);
        counts[window] = values < fewest ? rolling::kTooFew : values;
      }
    }
    if (has(kSpoiler)) {
      count(tile, kSpoiler, gaps);
      for (size_t window = 0; window < windows; ++window)
        counts[window] = ((gaps[window] != 0) & (counts[window] >= 0)) ? rolling::kHoldsNan : counts[window];
    }
  }

 private:
  // Calls body(offset, has) for each position of the box and just past it, where has(up, left) says whether
  // the position that far above and to the left of it is a cell.
  template <class Body>
  void for_positions(const Grid& grid, size_t stride, Body body) const {
    const size_t tall = grid.tall, wide = grid.wide;
    for (size_t layer = 0; layer < grid.layer_count; ++layer) {
      for (size_t y = 0; y <= tall; ++y) {
        for (size_t x = 0; x <= wide; ++x) {
          body((grid.layers[layer] + y) * stride + x, [&](int up, int left) {
            const size_t row = y - size_t(up), column = x - size_t(left);
            if (row >= tall || column >= wide || column % footprint_.channels) return false;
            return !footprint_.mask || footprint_.mask[(layer * tall + row) * wide + column];
          });
        }
        Watch::spend(wide);
      }
    }
  }

  // How many items of this kind each window holds.
  // In a table of the sums over all that lies above and to the left, a shape's sum is a sum over its corners.
  void count(const Tile& tile, uint8_t kind, uint32_t* counts) {
    const Grid grid = tile.grid();
    const size_t stride = grid.stride + 1;
    if (of_corners_.change_to(grid)) {
      corners_.clear();
      for_positions(grid, stride, [&](size_t offset, auto has) {
        const int weight = has(0, 0) - has(0, 1) - has(1, 0) + has(1, 1);
        if (weight) corners_.push_back({offset, uint32_t(weight)});
      });
    }
    uint32_t* const sums = sums_.room((grid.rows + 1) * stride);
    std::fill_n(sums, stride, 0);
    for (size_t row = 0; row < grid.rows; ++row) {
      const uint8_t* const gaps = tile.gaps() + row * grid.stride;
      uint32_t *const above = sums + row * stride, *const own = above + stride, sum = own[0] = 0;
      for (size_t x = 0; x < grid.stride; ++x) own[x + 1] = above[x + 1] + (sum += gaps[x] == kind);
    }
    std::fill_n(counts, tile.window_count(), 0);
    for (size_t row = 0; row < tile.row_count(); ++row, counts += grid.width) {
      for (const auto [offset, weight] : corners_) {
        const uint32_t* const from = sums + tile.first_item(row) / grid.stride * stride + offset;
        for (size_t x = 0; x < grid.width; ++x) counts[x] += weight * from[x];
      }
      Watch::spend(corners_.size() * grid.width);
    }
  }

  struct Corner {
    size_t offset;
    uint32_t weight;  // modulo 2^32
  };

  // What the offsets were worked out for.
  struct Layout {
    size_t stride = 0;
    std::vector<size_t> layers;

    bool change_to(const Grid& grid) {
      const std::span<const size_t> wanted(grid.layers, grid.layer_count);
      if (stride == grid.stride && std::ranges::equal(layers, wanted)) return false;
      stride = grid.stride;
      layers.assign(wanted.begin(), wanted.end());
      return true;
    }
  };

  const Footprint& footprint_;
  Layout of_cells_, of_corners_;
  std::vector<uint32_t> window_, left_, right_, top_, bottom_;
  std::vector<Corner> corners_;
  Buffer<uint32_t> sums_, counted_;
};

}  // namespace exactile::filters

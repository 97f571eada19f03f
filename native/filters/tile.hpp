// A block of windows, and a copy of all the items that they hold.
#pragma once

#include "filters/job.hpp"
#include "filters/loops.hpp"
#include "runtime/buffer.hpp"

namespace exactile::filters {

struct Range {
  size_t begin, size;
};

// Some windows: a range of them along each axis.
using Region = std::vector<Range>;

// A region cut into blocks of about equal sizes, none longer along an axis than `longest` says.
class Tiling {
 public:
  Tiling(const Region& whole, const std::vector<size_t>& longest);

  size_t size() const { return size_; }
  Region operator[](size_t number) const;

 private:
  const Region& whole_;
  std::vector<size_t> counts_;
  size_t size_ = 1;
};

// What an item is, if not a value.
constexpr uint8_t kLeftOut = 1, kSpoiler = 2;

class Tile {
 public:
  Tile(const Job& job, const Footprint& footprint) : job_(job), footprint_(footprint) {}

  // The network reads the middle of a row where it lies, so it asks for only `ends` items at each end.
  void read(const Region& region, size_t ends = SIZE_MAX);

  // Fills in the rows of one plane of squares.
  void describe(size_t plane, Squares& squares) const;

  const Grid& grid() const { return grid_; }
  size_t item_count() const { return grid_.rows * grid_.stride; }
  size_t row_count() const { return grid_.plane_count * grid_.height; }  // of windows
  size_t window_count() const { return row_count() * grid_.width; }

  // As they are in the values.
  const char* items() const { return items_.data(); }

  // For each item 0, kLeftOut or kSpoiler; or null if there are no gaps.
  const uint8_t* gaps() const { return has_gaps_ ? gaps_.data() : nullptr; }

  // Adds the NaNs among the items' keys to the gaps.
  template <class Key>
  void note_nans(const Key* keys);

  // The index, in a plane of results, of a row of windows.
  size_t result_index(size_t row) const {
    return first_results_[row / grid_.height] + row % grid_.height * job_.rows();
  }

  // The item at which a row of windows starts, and how far from a window's start its own item lies.
  size_t first_item(size_t row) const {
    return (planes_[row / grid_.height] + row % grid_.height) * grid_.stride;
  }
  size_t own_offset() const { return own_offset_; }

 private:
  void lay_out(const Region& region);

  // Copies the items of `array`, with `outside` for those that lie past its ends. Returns whether any do.
  template <class Item>
  bool gather(const View& array, const Region& region, Item outside, size_t ends, Item* items);

  const Job& job_;
  const Footprint& footprint_;
  Grid grid_;
  std::vector<size_t> planes_, layers_, first_results_;
  size_t own_offset_;
  std::vector<int64_t> rows_, columns_;        // where each lies in an array, in bytes
  size_t begin_, end_;                         // of the columns that lie inside the values
  std::vector<const char*> starts_, middles_;  // of each row in the copy; and of those columns
  Buffer<char> items_;
  Buffer<uint8_t> gaps_;
  bool has_gaps_;
};

}  // namespace exactile::filters

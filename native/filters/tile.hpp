// A block of windows, and a copy of all the items that they hold.
#pragma once

#include "filters/job.hpp"
#include "filters/loops.hpp"
#include "runtime/watch.hpp"

namespace exactile::filters {

using rolling::kOutside;

// As rolling::fold, along an axis whose items belong to each of some channels in turn.
inline int64_t fold(int64_t index, int64_t length, Mode mode, int64_t channels) {
  if (index >= 0 && index < length) return index;
  const int64_t channel = (index % channels + channels) % channels;
  const int64_t pixel = rolling::fold((index - channel) / channels, length / channels, mode);
  return pixel == kOutside ? kOutside : pixel * channels + channel;
}

// Adds a faster axis to `offsets`: each becomes step(itself, index) for every index under `count`.
template <class Offset, class Step>
void add_axis(std::vector<Offset>& offsets, size_t count, Step step) {
  const size_t before = offsets.size();
  offsets.resize(before * count);
  for (size_t outer = before; outer-- > 0;) {
    const Offset offset = offsets[outer];
    for (size_t index = 0; index < count; ++index) offsets[outer * count + index] = step(offset, index);
  }
}

struct Range {
  size_t begin, size;
};

// Some windows: a range of them along each axis.
using Region = std::vector<Range>;

// A region cut into blocks of about equal sizes, none longer along an axis than `longest` says.
class Tiling {
 public:
  Tiling(const Region& whole, const std::vector<size_t>& longest) : whole_(whole), counts_(whole.size()) {
    for (size_t axis = 0; axis < whole.size(); ++axis) {
      size_ *= counts_[axis] = (whole[axis].size + longest[axis] - 1) / longest[axis];
    }
  }

  size_t size() const { return size_; }
  Region operator[](size_t number) const {
    Region region = whole_;
    for (size_t axis = region.size(); axis-- > 0; number /= counts_[axis]) {
      const size_t count = counts_[axis], index = number % count;
      const size_t size = whole_[axis].size / count, longer = whole_[axis].size % count;
      region[axis] = {whole_[axis].begin + index * size + std::min(index, longer), size + (index < longer)};
    }
    return region;
  }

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
  void read(const Region& region, size_t ends = SIZE_MAX) {
    lay_out(region);
    starts_.clear(), middles_.clear();
    const size_t count = item_count(), size = job_.type.size;
    char* const items = items_.room(count * size);
    bool cut = false;
    with_unsigned_type(size, [&]<class Item>(Item) {
      cut = gather(job_.values, region, Item(footprint_.constant), ends, reinterpret_cast<Item*>(items));
    });
    const bool shrinks = cut && footprint_.mode == Mode::shrink;
    has_gaps_ = shrinks || job_.absent;
    if (!has_gaps_) return;
    uint8_t* const gaps = gaps_.room(count);
    gather<uint8_t>(job_.absent, region, shrinks, SIZE_MAX, gaps);
    uint8_t any = 0;
    for (size_t item = 0; item < count; ++item) any |= gaps[item] = gaps[item] ? kLeftOut : 0;
    has_gaps_ = any;
  }

  // Fills in the rows of one plane of squares.
  void describe(size_t plane, Squares& squares) const {
    squares.rows = &starts_[planes_[plane]], squares.inner_rows = &middles_[planes_[plane]];
    squares.begin = begin_, squares.end = end_;
  }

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
  void note_nans(const Key* keys) {
    const size_t count = item_count();
    uint8_t* __restrict const gaps = gaps_.room(count);
    if (!std::exchange(has_gaps_, true)) std::fill_n(gaps, count, 0);
    const uint8_t kind = job_.nan_spoils ? kSpoiler : kLeftOut;
    for (size_t item = 0; item < count; ++item) {
      const bool nan = std::is_integral_v<Key> ? keys[item] == Key(INT64_MIN) : keys[item] != keys[item];
      gaps[item] |= uint8_t(kind * (nan & !gaps[item]));
    }
  }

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
  void lay_out(const Region& region) {
    const size_t last = region.size() - 1;
    planes_ = layers_ = first_results_ = {0};
    size_t items = 1;
    own_offset_ = 0;
    for (size_t axis = 0; axis <= last; ++axis) {
      const Extent& extent = footprint_.axes[axis];
      const size_t span = region[axis].size + extent.size - 1, length = job_.values.extent(int(axis));
      const bool slides = axis + 1 >= last;
      const auto in_tile = [=](size_t offset, size_t index) { return offset * span + index; };
      if (axis < last) add_axis(planes_, slides ? 1 : region[axis].size, in_tile);
      if (axis < last) add_axis(layers_, slides ? 1 : extent.size, in_tile);
      add_axis(first_results_, slides ? 1 : region[axis].size,
               [&](size_t offset, size_t index) { return offset * length + region[axis].begin + index; });
      own_offset_ = in_tile(own_offset_, size_t(extent.before));
      items *= span;
    }
    const size_t stride = region[last].size + footprint_.wide() - 1;
    grid_ = {region[last - 1].size, region[last].size, footprint_.tall(), footprint_.wide(), stride,
             items / stride,        planes_.data(),    layers_.data(),    planes_.size(),    layers_.size()};
  }

  // Copies the items of `array`, with `outside` for those that lie past its ends. Returns whether any do.
  template <class Item>
  bool gather(const View& array, const Region& region, Item outside, size_t ends, Item* items) {
    const size_t last = region.size() - 1, stride = grid_.stride;
    const auto first_index = [&](size_t axis) {
      return int64_t(region[axis].begin) - footprint_.axes[axis].before;
    };
    const auto source = [&](size_t axis, size_t index) {
      const int64_t length = int64_t(job_.values.extent(int(axis)));
      const int64_t folded = fold(first_index(axis) + int64_t(index), length, footprint_.mode,
                                  axis == last ? int64_t(footprint_.channels) : 1);
      return folded == kOutside ? kOutside : array ? folded * array.stride(int(axis)) : 0;
    };
    rows_ = {0};
    for (size_t axis = 0; axis < last; ++axis) {
      add_axis(rows_, region[axis].size + footprint_.axes[axis].size - 1, [&](int64_t offset, size_t index) {
        const int64_t further = source(axis, index);
        return offset == kOutside || further == kOutside ? kOutside : offset + further;
      });
    }
    // Columns [begin, end) lie inside the array, and `columns_` has the others.
    const size_t begin = size_t(std::clamp<int64_t>(-first_index(last), 0, int64_t(stride)));
    const size_t end =
        size_t(std::clamp<int64_t>(int64_t(job_.rows()) - first_index(last), begin, int64_t(stride)));
    columns_.clear();
    for (size_t x = 0; x < begin; ++x) columns_.push_back(source(last, x));
    for (size_t x = end; x < stride; ++x) columns_.push_back(source(last, x));
    const int64_t inside = begin < end ? source(last, begin) : 0, step = array ? array.stride(int(last)) : 0;

    const char none[sizeof(Item)] = {};
    const bool skips_middle = step == sizeof(Item) && (end - begin) / 2 > ends;
    begin_ = begin, end_ = end;
    starts_.reserve(rows_.size()), middles_.reserve(rows_.size());
    for (const int64_t row : rows_) {
      Item* const to = std::exchange(items, items + stride);
      const bool is_copied = row == kOutside || !skips_middle;
      starts_.push_back(reinterpret_cast<const char*>(to));
      middles_.push_back(is_copied ? reinterpret_cast<const char*>(to + begin)
                                   : array.bytes() + row + inside);
      if (row == kOutside) {
        std::fill_n(to, stride, outside);
        continue;
      }
      const char* const from = (array ? array.bytes() : none) + row;
      if (skips_middle) {
        std::memcpy(to + begin, from + inside, ends * sizeof(Item));
        std::memcpy(to + end - ends, from + inside + (end - ends - begin) * sizeof(Item),
                    ends * sizeof(Item));
      } else if (step == sizeof(Item)) {
        std::memcpy(to + begin, from + inside, (end - begin) * sizeof(Item));
      } else if (step == 0) {
        Item same;
        std::memcpy(&same, from, sizeof same);
        std::fill(to + begin, to + end, same);
      } else {
        for (size_t x = begin; x < end; ++x)
          std::memcpy(to + x, from + inside + int64_t(x - begin) * step, sizeof(Item));
      }
      for (size_t at = 0; at < columns_.size(); ++at) {
        const int64_t column = columns_[at];
        std::memcpy(to + (at < begin ? at : at - begin + end),
                    column == kOutside ? static_cast<const void*>(&outside) : from + column, sizeof(Item));
      }
    }
    Watch::spend(item_count());
    return std::ranges::count(rows_, kOutside) || std::ranges::count(columns_, kOutside);
  }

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

// The level at a rank of each box, at a cost that doesn't grow with the box's height or width.
//
// Lane t of a vector counts the values at or under level first + t, so a vector covers a band of levels.
// Each column keeps such counts for the rows of the window, and a window's counts are a running sum of its
// columns' (after Perreault and Hebert, "Median filtering in constant time"). The answer lies as many levels
// into the band as there are lanes that don't exceed the rank. Bands above and below are swept only as far
// as some window needs them, and only over the rectangle that holds those windows.
#pragma once

#include "filters/loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile::filters {
namespace {

// Some of a plane's windows.
struct Rectangle {
  size_t top, bottom, left, right;

  bool empty() const { return top >= bottom; }
};

// Gathers the least rectangle that holds the windows that were flagged.
struct Flagged {
  uint8_t columns[rolling::kBlock] = {};
  size_t top = 1, bottom = 0;

  void add_row(size_t y) {
    if (bottom == 0) top = y;
    bottom = y + 1;
  }

  Rectangle within(Rectangle area) const {
    if (bottom == 0) return {};
    while (!columns[area.left]) ++area.left;
    while (!columns[area.right - 1]) --area.right;
    return {top, bottom, area.left, area.right};
  }
};

template <class Count, bool kUnder>
class Sweeper {
  typedef Count Counts __attribute__((vector_size(Ops::kBytes), may_alias));
  static constexpr int kLanes = Ops::kBytes / sizeof(Count);

 public:
  static void run(const Grid& grid, const Sweep& sweep) {
    const size_t area = grid.height * grid.width;
    const int top = int(sweep.level_count) - 1, centred = int(sweep.guess) - kLanes / 2;
    const int start = centred < 0 || top <= kLanes ? 0 : centred > top - kLanes ? top - kLanes : centred;
    for (size_t window = 0; window < area * grid.plane_count; ++window) sweep.found[window] = uint16_t(start);
    if (kUnder) std::memset(sweep.under, 0, area * grid.plane_count * sizeof(uint32_t));

    for (size_t plane = 0; plane < grid.plane_count; ++plane) {
      const Sweeper sweeper(grid, sweep, plane);
      auto [lower, higher] = sweeper.band(start, 0, {0, grid.height, 0, grid.width});
      for (int first = start + kLanes; first < top && !higher.empty(); first += kLanes)
        higher = sweeper.band(first, 0, higher).higher;
      for (int first = start - kLanes; first > -kLanes && !lower.empty(); first -= kLanes)
        lower = sweeper.band(first, kLanes, lower).lower;
    }
  }

 private:
  // The windows whose answers may lie outside a band.
  struct Beyond {
    Rectangle lower, higher;
  };

  Sweeper(const Grid& grid, const Sweep& sweep, size_t plane)
      : grid_(grid),
        sweep_(sweep),
        levels_(sweep.levels + grid.planes[plane] * grid.stride),
        first_window_(plane * grid.height * grid.width),
        steps_(reinterpret_cast<Counts*>(sweep.scratch)),
        columns_(steps_ + sweep.level_count + 1) {}

  // What a value of each level adds to the counts.
  void fill_steps(int first) const {
    Counts step{};
    for (int level = int(sweep_.level_count); level > 0; --level) {
      steps_[level] = step;
      const int lane = level - 1 - first;
      if (lane >= 0 && lane < kLanes) step = ones_from(lane);
      if (lane < 0) step = Counts{} + 1;
    }
    steps_[0] = step;
  }

  static Counts ones_from(int lane) {
    Counts numbers;
    for (int at = 0; at < kLanes; ++at) numbers[at] = Count(at);
    return Counts(numbers >= Count(lane)) & 1;
  }

  // Adds a row of each layer to the columns, and with kDrop takes away the row that is `tall` above it.
  template <bool kDrop>
  void add_row(size_t row, const Rectangle& area) const {
    const Counts* const steps = steps_;
    Counts* const columns = columns_;
    const size_t end = area.right + grid_.wide - 1, back = grid_.tall * grid_.stride;
    for (size_t layer = 0; layer < grid_.layer_count; ++layer) {
      const uint16_t* const levels = levels_ + (grid_.layers[layer] + row) * grid_.stride;
#pragma GCC unroll 2
      for (size_t x = area.left; x < end; ++x) {
        columns[x] += kDrop ? steps[levels[x]] - steps[(levels - back)[x]] : steps[levels[x]];
      }
    }
  }

  // For each window of a row, how many lanes don't exceed its rank, and the count in the last of those.
  void count_lanes(const int32_t* ranks, const Rectangle& area, uint8_t* lanes, uint32_t* under) const {
    const Counts *const leaving = columns_, *const entering = columns_ + grid_.wide - 1;
    Counts window{};
    for (size_t x = area.left; x < area.left + grid_.wide - 1; ++x) window += leaving[x];
    alignas(Counts) Count stored[2 * kLanes] = {};
#pragma GCC unroll 2
    for (size_t x = area.left, end = area.right; x < end; ++x) {
      window += entering[x];
      const size_t count = Ops::count_at_most(window, Counts{} + Count(ranks[x]));
      lanes[x] = uint8_t(count);
      if constexpr (kUnder) {
        std::memcpy(stored + kLanes, &window, sizeof window);
        under[x] = stored[kLanes - 1 + count];
      }
      window -= leaving[x];
    }
  }

  // `assumed` is how many of the band's levels `found` counts already.
  Beyond band(int first, int assumed, const Rectangle area) const {
    spend(grid_.layer_count * (area.bottom - area.top + grid_.tall) * grid_.stride);
    fill_steps(first);
    for (size_t x = area.left; x < area.right + grid_.wide - 1; ++x) columns_[x] = Counts{};
    for (size_t row = area.top; row < area.top + grid_.tall; ++row) add_row<false>(row, area);

    Flagged lower, higher;
    for (size_t y = area.top; y < area.bottom; ++y) {
      if (y > area.top) add_row<true>(y + grid_.tall - 1, area);
      const size_t window = first_window_ + y * grid_.width;
      const int32_t* __restrict const ranks = sweep_.ranks + window;
      uint16_t* __restrict const found = sweep_.found + window;
      uint8_t lanes[rolling::kBlock];
      uint32_t counted[rolling::kBlock];
      count_lanes(ranks, area, lanes, counted);

      uint8_t any_lower = 0, any_higher = 0;
      for (size_t x = area.left; x < area.right; ++x) {
        const uint8_t is_lower = lanes[x] == 0, is_higher = (lanes[x] == kLanes) & (ranks[x] >= 0);
        found[x] = uint16_t(found[x] + lanes[x] - assumed);
        lower.columns[x] |= is_lower, any_lower |= is_lower;
        higher.columns[x] |= is_higher, any_higher |= is_higher;
      }
      if (any_lower) lower.add_row(y);
      if (any_higher) higher.add_row(y);
      if constexpr (kUnder) {
        uint32_t* const under = sweep_.under + window;
        for (size_t x = area.left; x < area.right; ++x)
          under[x] = counted[x] > under[x] ? counted[x] : under[x];
      }
    }
    return {lower.within(area), higher.within(area)};
  }

  const Grid grid_;
  const Sweep sweep_;
  const uint16_t* const levels_;
  const size_t first_window_;
  Counts *const steps_, *const columns_;
};

// Narrower counts make wider bands.
void sweep(const Grid& grid, const Sweep& wanted) {
  const auto with = [&]<class Count>(Count) {
    wanted.under ? Sweeper<Count, true>::run(grid, wanted) : Sweeper<Count, false>::run(grid, wanted);
  };
  const size_t cells = grid.tall * grid.wide * grid.layer_count;
  if (cells <= UINT8_MAX) return with(uint8_t());
  cells <= UINT16_MAX ? with(uint16_t()) : with(uint32_t());
}

}  // namespace
}  // namespace exactile::filters

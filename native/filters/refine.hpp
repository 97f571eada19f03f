// The value at a rank of each box, given the bucket of places that holds it.
//
// A box is where a band of columns meets a band of rows. So if each column of windows has a bit for the
// bucket's items in its band, and each row of windows likewise, one `and` gives those in a window.
#pragma once

#include <cstring>

#include "filters/loops.hpp"
#include "rolling/members.hpp"
#include "runtime/system.hpp"

namespace exactile::filters {
namespace {

// The masks of `count` bands that are `size` lines wide in each layer, from those of single lines.
template <class Ops>
void slide(const Line* lines, const size_t* layers, size_t layer_count, size_t size, size_t count,
           Line* bands) {
  typedef uint64_t Words __attribute__((vector_size(Ops::kBytes), may_alias));
  for (size_t part = 0; part < sizeof(Line) / sizeof(Words); ++part) {
    const auto of_layers = [&](size_t at) {
      Words all = reinterpret_cast<const Words*>(lines + at)[part];
      for (size_t layer = 1; layer < layer_count; ++layer)
        all ^= reinterpret_cast<const Words*>(lines + at + layers[layer])[part];
      return all;
    };
    Words band{};
    for (size_t at = 0; at + 1 < size; ++at) band ^= of_layers(at);
    for (size_t at = 0; at < count; ++at) {
      band ^= of_layers(at + size - 1);
      reinterpret_cast<Words*>(bands + at)[part] = band;
      band ^= of_layers(at);
    }
  }
}

template <class Ops>
[[gnu::noinline]] void fill_masks(const Grid grid, const Refine& refine, size_t bucket, Line* masks) {
  Line *const columns = refine.scratch, *const rows = columns + grid.stride;
  std::memset(refine.scratch, 0, (grid.stride + grid.rows) * sizeof(Line));
  const uint64_t* const order = refine.order + bucket * kBucket;
  const size_t left = refine.places - bucket * kBucket, size = left < kBucket ? left : kBucket;
  const uint64_t reciprocal = UINT64_MAX / grid.stride;
  for (size_t place = 0; place < size; ++place) {
    const size_t item = uint32_t(order[place]), row = size_t(u128(item + 1) * reciprocal >> 64);
    columns[item - row * grid.stride].words[place / 64] |= uint64_t(1) << place % 64;
    rows[row].words[place / 64] |= uint64_t(1) << place % 64;
  }
  slide<Ops>(columns, nullptr, 1, grid.wide, grid.width, masks);
  for (size_t plane = 0; plane < grid.plane_count; ++plane) {
    slide<Ops>(rows + grid.planes[plane], grid.layers, grid.layer_count, grid.tall, grid.height,
               masks + grid.width + plane * grid.height);
  }
}

// The place of set bit number `rank` of a & b, by halving. No branch depends on the data.
template <rolling::NthBit kNthBit>
size_t nth_of_both(const Line& a, const Line& b, size_t rank) {
  size_t word = 0;
#pragma GCC unroll 3
  for (size_t half = 4; half > 0; half /= 2) {
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < half; ++at)
      count += rolling::count_bits(a.words[word + at] & b.words[word + at]);
    const size_t beyond = -size_t(rank >= count);
    rank -= count & beyond;
    word += half & beyond;
  }
  return 64 * word + kNthBit(a.words[word] & b.words[word], unsigned(rank));
}

template <class Ops>
void refine(const Grid& grid, const Sweep& given, const Refine& wanted) {
  rolling::with_nth_bit([&]<rolling::NthBit kNthBit>() {
    const Sweep swept = given;
    const Refine refine = wanted;
    const size_t width = grid.width, rows = grid.plane_count * grid.height;
    for (size_t row = 0, window = 0; row < rows; ++row) {
      for (size_t x = 0; x < width; ++x, ++window) {
        if (swept.ranks[window] < 0) continue;
        const size_t bucket = swept.found[window];
        Line* const masks = refine.masks + bucket * (width + rows);
        if (!refine.ready[bucket]) [[unlikely]] {
          fill_masks<Ops>(grid, wanted, bucket, masks);
          refine.ready[bucket] = true;
        }
        const size_t rank = size_t(swept.ranks[window]) - swept.under[window];
        const size_t place = bucket * kBucket + nth_of_both<kNthBit>(masks[x], masks[width + row], rank);
        rolling::copy_key(refine.sorted, place, refine.keys, window);
      }
    }
  });
}

}  // namespace
}  // namespace exactile::filters

// The value at a rank of each box, given the bucket of places that holds it.
//
// A box is where a band of columns meets a band of rows. So if each column of windows has a bit for the
// bucket's items in its band, and each row of windows likewise, one `and` gives those in a window.
#pragma once

#include "filters/loops.hpp"
#include "rolling/members.hpp"
#include "runtime/system.hpp"

namespace exactile::filters {
namespace {

// The masks of `count` bands that are `size` lines wide in each layer, from those of single lines.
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

[[gnu::noinline]] void fill_masks(const Grid grid, const Refine refine, size_t bucket, Line* masks) {
  refine.ready[bucket] = true;
  spend(grid.stride + grid.rows * grid.layer_count);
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
  slide(columns, nullptr, 1, grid.wide, grid.width, masks);
  for (size_t plane = 0; plane < grid.plane_count; ++plane) {
    slide(rows + grid.planes[plane], grid.layers, grid.layer_count, grid.tall, grid.height,
          masks + grid.width + plane * grid.height);
  }
}

// A row of windows takes each step together, so that the middle one runs in vectors and none waits for the
// one before. No branch depends on the data.
template <rolling::NthBit kNthBit>
void refine_row(const Grid& grid, const Sweep swept, const Refine refine, size_t row) {
  typedef int32_t Lanes __attribute__((vector_size(Ops::kBytes), may_alias));
  constexpr size_t kLanes = Ops::kBytes / sizeof(int32_t);
  const size_t width = grid.width, first = row * width, per_bucket = width + grid.plane_count * grid.height;
  const int32_t* const ranks = swept.ranks + first;
  Line* masks[rolling::kBlock];
  // Each window's count of members in each word, a byte apiece; and its rank in the bucket, and then in a
  // word.
  alignas(Lanes) int32_t counts[2][rolling::kBlock], rests[rolling::kBlock], words[rolling::kBlock];
  const auto lanes = [](int32_t* items) -> Lanes& { return *reinterpret_cast<Lanes*>(items); };

  for (size_t x = 0; x < width; x += kLanes)
    lanes(counts[0] + x) = lanes(counts[1] + x) = lanes(rests + x) = Lanes{};
  for (size_t x = 0; x < width; ++x) {
    if (ranks[x] < 0) continue;
    const size_t bucket = swept.found[first + x];
    masks[x] = refine.masks + bucket * per_bucket;
    if (!refine.ready[bucket]) [[unlikely]]
      fill_masks(grid, refine, bucket, masks[x]);
    const uint64_t bytes = Ops::count_common_bits(masks[x][x].words, masks[x][width + row].words);
    counts[0][x] = int32_t(bytes), counts[1][x] = int32_t(bytes >> 32);
    rests[x] = ranks[x] - int32_t(swept.under[first + x]);
  }
  for (size_t x = 0; x < width; x += kLanes) {
    Lanes rest = lanes(rests + x), last = rest, word{};
#pragma GCC unroll 7
    for (int at = 0; at < 7; ++at) {
      rest -= lanes(counts[at / 4] + x) >> at % 4 * 8 & 0xff;
      word -= rest >= 0;
      last = rest >= 0 ? rest : last;
    }
    lanes(words + x) = word, lanes(rests + x) = last;
  }
  for (size_t x = 0; x < width; ++x) {
    if (ranks[x] < 0) continue;
    const size_t word = size_t(words[x]);
    const unsigned bit =
        kNthBit(masks[x][x].words[word] & masks[x][width + row].words[word], unsigned(rests[x]));
    rolling::copy_key(refine.sorted, swept.found[first + x] * kBucket + 64 * word + bit, refine.keys,
                      first + x);
  }
}

void refine(const Grid& grid, const Sweep& swept, const Refine& refine) {
  rolling::with_nth_bit([&]<rolling::NthBit kNthBit>() {
    for (size_t row = 0; row < grid.plane_count * grid.height; ++row)
      refine_row<kNthBit>(grid, swept, refine, row);
  });
}

}  // namespace
}  // namespace exactile::filters

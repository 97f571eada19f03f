#include "percentiles/rows.hpp"

#include <algorithm>
#include <bit>

#include "percentiles/loaders.hpp"

namespace exactile {
namespace {

// Reads `count` rows that lie `step` bytes apart into the first lanes of `first.size` vectors.
template <class T>
void read_run_into_lanes(const Values& first, ptrdiff_t step, size_t count, size_t lanes, T* vectors) {
  // Later rows are fetched meanwhile: they may be too scattered for the processor to foresee.
  const ptrdiff_t ahead = (step == ptrdiff_t(first.type.size) ? 8 : 3) * ptrdiff_t(lanes) * step,
                  stride = first.stride;
  with_loader<T>(first.type, [&](auto loader, auto item) {
    const auto copy = [=](const char* at, size_t length, auto rows, auto gap) {
      for (size_t column = 0; column < length; ++column, at += stride) {
        T* const to = vectors + column * lanes;
        prefetch(at, ahead);
        for (size_t row = 0; row < rows; ++row) to[row] = loader(at + ptrdiff_t(row) * gap);
      }
    };
    const std::integral_constant<size_t, 8> eight;  // constants let the compiler unroll and vectorise
    if (count != eight) return copy(first.data, first.size, count, step);
    if (step != sizeof item) return copy(first.data, first.size, eight, step);
    copy(first.data, first.size, eight, std::integral_constant<ptrdiff_t, sizeof item>());
  });
}

}  // namespace

Values Panel::row(const Rows& rows, size_t index, size_t end) {
  const size_t length = rows.length(), size = rows.type().size;
  const size_t pitch = length * size + 64;  // so that the rows don't share the cache's sets
  if (index - first_ >= count_) {
    first_ = index;
    count_ = std::min({end - index, rows.run(index), kMostRows, kMostItems / length});
    const auto copy = [=, from = rows.row(index), step = rows.step(), count = count_,
                       to = items_.room(count_ * pitch)]<class Item>(Item) {
      for (size_t column = 0; column < length; ++column) {
        const char* const at = from.data + ptrdiff_t(column) * from.stride;
        for (size_t row = 0; row < count; row += 8) prefetch(at, ptrdiff_t(row) * step + 16 * from.stride);
        for (size_t row = 0; row < count; ++row)
          std::memcpy(to + row * pitch + column * sizeof(Item), at + ptrdiff_t(row) * step, sizeof(Item));
      }
    };
    with_unsigned_type(size, copy);
  }
  return {rows.type(), items_.data() + (index - first_) * pitch, ptrdiff_t(size), length};
}

template <class T>
void read_into_lanes(const Rows& rows, size_t first, size_t count, size_t lanes, T* vectors) {
  for (size_t lane = 0, run; lane < count; lane += run) {
    run = std::min({count - lane, rows.run(first + lane), size_t(8)});
    read_run_into_lanes(rows.row(first + lane), rows.step(), run, lanes, vectors + lane);
  }
}

template void read_into_lanes(const Rows&, size_t, size_t, size_t, int32_t*);
template void read_into_lanes(const Rows&, size_t, size_t, size_t, int64_t*);

// Batcher's merge exchange.
std::vector<Exchange> sorting_network(size_t size) {
  std::vector<Exchange> network;
  const size_t top = std::bit_ceil(size) / 2;
  for (size_t bit = top; bit > 0; bit /= 2) {
    for (size_t span = top, wanted = 0, gap = bit;; gap = span - bit, span /= 2, wanted = bit) {
      for (size_t at = 0; at + gap < size; ++at) {
        if ((at & bit) == wanted) network.push_back({uint16_t(at), uint16_t(at + gap)});
      }
      if (span == bit) break;
    }
  }
  return network;
}

}  // namespace exactile

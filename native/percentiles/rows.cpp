#include "percentiles/rows.hpp"

#include <bit>
#include <vector>

#include "percentiles/loaders.hpp"
#include "runtime/threads.hpp"

namespace exactile {
namespace {

constexpr size_t kTile = 32;

void prefetch(const char* near, ptrdiff_t offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(near) + uintptr_t(offset)), 0, 2);
}

struct Rows {
  const Array& array;
  int last = array.dimensions() - 1;

  const char* start(size_t row) const {
    const char* at = array.bytes();
    for (int axis = last - 1; axis > 0; row /= array.extent(axis--)) {
      at += ptrdiff_t(row % array.extent(axis)) * array.stride(axis);
    }
    return last ? at + ptrdiff_t(row) * array.stride(0) : at;
  }

  // How many rows from `row` on lie a fixed step apart, and that step.
  size_t run(size_t row) const {
    return last ? array.extent(last - 1) - (last > 1 ? row % array.extent(last - 1) : row) : 1;
  }
  ptrdiff_t step() const { return last ? array.stride(last - 1) : 0; }
};

// Reads `count` rows that lie `step` bytes apart. Returns how many items are the lowest ordinal.
template <class T>
size_t read_run(const Values& first, ptrdiff_t step, size_t count, T* ordinals) {
  const size_t length = first.size;
  if (step == first.stride * ptrdiff_t(length) || count == 1) return first.read(0, count * length, ordinals);

  // Where rows are nearer to each other than their own items are, a tile shares each cache line.
  const size_t tile = std::abs(step) < std::abs(first.stride) ? kTile : 1;
  with_loader<T>(first.type, [&](auto loader, auto) {
    for (size_t top = 0; top < count; top += tile) {
      const size_t rows = std::min(tile, count - top);
      for (size_t column = 0; column < length; ++column) {
        const char* at = first.data + ptrdiff_t(top) * step + ptrdiff_t(column) * first.stride;
        for (size_t row = 0; row < rows; row += 8) prefetch(at, ptrdiff_t(row) * step + 16 * first.stride);
        T* to = ordinals + top * length + column;
        for (size_t row = 0; row < rows; ++row) to[row * length] = loader(at + ptrdiff_t(row) * step);
      }
    }
  });
  return active_loops<T>().encode(ordinals, count * length, first.type.encoding(), ordinals);
}

// Reads `count` rows that lie `step` bytes apart into the first lanes of `first.size` vectors.
template <class T>
void read_into_lanes(const Values& first, ptrdiff_t step, size_t count, size_t lanes, T* vectors) {
  // The next rows but two are fetched meanwhile: they may be too scattered for the processor to foresee.
  const ptrdiff_t ahead = 3 * ptrdiff_t(lanes) * step, stride = first.stride;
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

// Batcher's merge exchange, which sorts any number of items by a fixed list of comparisons.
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

}  // namespace

size_t read_rows(const Array& array, size_t first_row, const Array& ordinals) {
  require(array.dimensions() > 0, "the kernel needs an array with an axis");
  const ItemType type(array);
  const Rows rows{array};
  const size_t length = array.extent(rows.last), size = ordinals.size();
  if (size == 0) return 0;
  require(length && size % length == 0 && first_row * length + size <= array.size(), "no such rows");

  std::atomic<size_t> lowest = 0;
  with_ordinal_type(type, [&]<class T>(T) {
    T* const out = ordinals.items<T>().data();
    const size_t workers = threads_for(size, kItemsPerThread);
    const auto row_at = [&](size_t row) {
      return Values(type, rows.start(row), array.stride(rows.last), length);
    };
    if (size == length) {
      const Values row = row_at(first_row);
      for_chunks(size, 64 * kBlock, workers, [&](size_t, size_t begin, size_t end) {
        lowest += row.read(begin, end - begin, out + begin);
      });
      return;
    }
    const size_t chunk = std::clamp<size_t>(32 * kBlock / length / kTile * kTile, kTile, 1 << 12);
    for_chunks(size / length, chunk, workers, [&](size_t, size_t begin, size_t end) {
      for (size_t count; begin < end; begin += count) {
        count = std::min(end - begin, rows.run(first_row + begin));
        lowest += read_run(row_at(first_row + begin), rows.step(), count, out + begin * length);
      }
    });
  });
  return type.can_be_missing() ? lowest.load() : 0;
}

size_t longest_short_row() { return std::min<size_t>(active_loops<int64_t>().lanes * 96, 640); }

void select_in_short_rows(const Array& array, size_t first_row, const Array& lower_rank_array,
                          const Array& upper_rank_array, const Array& count_array, const Array& lower_array,
                          const Array& upper_array) {
  require(array.dimensions() > 0 && lower_rank_array.dimensions() == 2, "the kernel needs rows and a table");
  const ItemType type(array);
  const Rows rows{array};
  const size_t length = array.extent(rows.last), width = lower_rank_array.extent(1);
  const auto lower_ranks = lower_rank_array.items<const int64_t>(),
             upper_ranks = upper_rank_array.items<const int64_t>();
  const auto counts = count_array.items<int64_t>(), lower = lower_array.items<int64_t>(),
             upper = upper_array.items<int64_t>();
  require(length > 0 && length <= UINT16_MAX && (first_row + counts.size()) * length <= array.size(),
          "no such rows");
  require(lower_ranks.size() == (length + 1) * width && upper_ranks.size() == lower_ranks.size() &&
              lower.size() == counts.size() * width && upper.size() == lower.size(),
          "each count needs a row of ranks, and each row one of results");
  const std::vector<Exchange> network = sorting_network(length);

  with_ordinal_type(type, [&]<class T>(T) {
    const Loops<T>& loops = active_loops<T>();
    const size_t lanes = loops.lanes, workers = threads_for(counts.size() * length, kItemsPerThread / 4);
    Chunks chunks(counts.size(), (counts.size() / (4 * workers) / lanes + 1) * lanes);
    run_workers(workers, [&](size_t) {
      std::vector<T> room((length + 1) * lanes);
      T* const vectors = room.data() + -uintptr_t(room.data()) / sizeof(T) % lanes;  // aligned
      T lowest[kSlack];
      for (size_t begin, end; chunks.take(begin, end);) {
        for (size_t used; begin < end; begin += used) {
          used = std::min(lanes, end - begin);
          for (size_t lane = 0, run; lane < used; lane += run) {
            const size_t row = first_row + begin + lane;
            run = std::min({used - lane, rows.run(row), size_t(8)});
            read_into_lanes(Values(type, rows.start(row), array.stride(rows.last), length), rows.step(), run,
                            lanes, vectors + lane);
          }
          loops.sort_lanes(vectors, length, type.encoding(), network.data(), network.size(), lowest);
          for (size_t lane = 0; lane < used; ++lane) {
            const size_t skip = type.can_be_missing() ? size_t(lowest[lane]) : 0, count = length - skip;
            const auto at_rank = [&](int64_t rank) {
              return vectors[std::min(skip + size_t(rank), length - 1) * lanes + lane];
            };
            counts[begin + lane] = int64_t(count);
            for (size_t at = 0; at < width; ++at) {
              lower[(begin + lane) * width + at] = count ? at_rank(lower_ranks[count * width + at]) : 0;
              upper[(begin + lane) * width + at] = count ? at_rank(upper_ranks[count * width + at]) : 0;
            }
          }
        }
      }
    });
  });
}

}  // namespace exactile

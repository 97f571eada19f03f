#include "percentiles/values.hpp"

#include <cstring>
#include <string_view>
#include <vector>

#include "runtime/threads.hpp"

namespace exactile {
namespace {

template <class Item, bool kSwapped>
Item load(const char* at) {
  Item item;
  std::memcpy(&item, at, sizeof item);
  if constexpr (kSwapped && sizeof item == 2) return Item(__builtin_bswap16(item));
  if constexpr (kSwapped && sizeof item == 4) return Item(__builtin_bswap32(item));
  if constexpr (kSwapped && sizeof item == 8) return Item(__builtin_bswap64(item));
  return item;
}

template <class Item, class Body, class Widen>
void with_loader_of(bool swapped, Body&& body, Widen widen) {
  if (swapped) return body([=](const char* at) { return widen(load<Item, true>(at)); }, Item{});
  body([=](const char* at) { return widen(load<Item, false>(at)); }, Item{});
}

// Calls body(loader, Item{}), where loader(address) gives an item in the form that the loops read.
template <class T, class Body>
void with_loader(const ItemType& type, Body&& body) {
  const auto same = [](auto item) { return T(item); };
  if (type.size == sizeof(T)) return with_loader_of<T>(type.swapped, body, same);
  if constexpr (sizeof(T) == 4) {
    if (type.kind == 'b')
      return with_loader_of<uint8_t>(false, body, [](uint8_t item) { return T(item != 0); });
    if (type.size == 1 && type.kind == 'i') return with_loader_of<int8_t>(false, body, same);
    if (type.size == 1) return with_loader_of<uint8_t>(false, body, same);
    if (type.kind == 'i') return with_loader_of<int16_t>(type.swapped, body, same);
    if (type.kind == 'u') return with_loader_of<uint16_t>(type.swapped, body, same);
    with_loader_of<int16_t>(type.swapped, body, [](int16_t half) {
      const T size = half & 0x7fff;
      return size > 0x7c00 ? kLowest<T> : half < 0 ? -size : size;
    });
  }
}

// The rows of an array of any shape, numbered in C order.
struct Rows {
  const Array& array;
  int last = array.dimensions() - 1;

  const char* start(size_t row) const {
    const char* at = array.bytes();
    for (int axis = last - 1; axis >= 0; row /= array.extent(axis--)) {
      at += ptrdiff_t(row % array.extent(axis)) * array.stride(axis);
    }
    return at;
  }

  // How many rows from `row` on lie a fixed step apart, and that step.
  size_t run(size_t row) const { return last ? array.extent(last - 1) - row % array.extent(last - 1) : 1; }
  ptrdiff_t step() const { return last ? array.stride(last - 1) : 0; }
};

// Reads `count` rows that lie `step` bytes apart. Returns how many items are the lowest ordinal.
template <class T>
size_t read_run(const Values& first, ptrdiff_t step, size_t count, T* ordinals) {
  const size_t length = first.size;
  if (step == first.stride * ptrdiff_t(length) || count == 1) return first.read(0, count * length, ordinals);

  // Where rows are nearer to each other than their own items are, a tile shares each cache line.
  const size_t tile = std::abs(step) < std::abs(first.stride) ? 16 : 1;
  with_loader<T>(first.type, [&](auto loader, auto) {
    for (size_t top = 0; top < count; top += tile) {
      const size_t rows = std::min(tile, count - top);
      for (size_t column = 0; column < length; ++column) {
        const char* at = first.data + ptrdiff_t(top) * step + ptrdiff_t(column) * first.stride;
        __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(at) + 16 * step));
        __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(at) + 24 * step));
        T* to = ordinals + top * length + column;
        for (size_t row = 0; row < rows; ++row) to[row * length] = loader(at + ptrdiff_t(row) * step);
      }
    }
  });
  return active_loops<T>().encode(ordinals, count * length, first.type.encoding(), ordinals);
}

}  // namespace

ItemType::ItemType(const Array& array)
    : kind(array.kind()), size(array.item_size()), swapped(array.swapped()) {
  require(std::string_view("biufmM").find(kind) != std::string_view::npos && size <= 8,
          "the kernel reads only booleans, integers, floats and times of up to 8 bytes");
}

Values::Values(const Array& array) : type(array), data(array.bytes()) {
  require(array.dimensions() == 1, "the kernel needs a one-dimensional array here");
  stride = array.stride(0);
  size = array.extent(0);
}

template <class T>
const void* Values::items(size_t begin, size_t count, T* buffer) const {
  const char* first = data + ptrdiff_t(begin) * stride;
  if (type.size == sizeof(T) && stride == sizeof(T) && !type.swapped) return first;
  with_loader<T>(type, [first, count, buffer, step = stride](auto loader, auto item) {
    if (step == sizeof item) {  // a constant step lets the compiler vectorise
      for (size_t at = 0; at < count; ++at) buffer[at] = loader(first + at * sizeof item);
    } else {
      for (size_t at = 0; at < count; ++at) buffer[at] = loader(first + ptrdiff_t(at) * step);
    }
  });
  return buffer;
}

template const void* Values::items(size_t, size_t, int32_t*) const;
template const void* Values::items(size_t, size_t, int64_t*) const;

void Values::read_wide(size_t begin, size_t count, int64_t* ordinals) const {
  if (type.wide()) return void(read(begin, count, ordinals));
  int32_t narrow[kBlock];
  read(begin, count, narrow);
  std::copy_n(narrow, count, ordinals);
}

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
    const size_t chunk = std::clamp<size_t>(32 * kBlock / length / 16 * 16, 16, 1 << 12);
    for_chunks(size / length, chunk, workers, [&](size_t, size_t begin, size_t end) {
      for (size_t count; begin < end; begin += count) {
        count = std::min(end - begin, rows.run(first_row + begin));
        lowest += read_run(row_at(first_row + begin), rows.step(), count, out + begin * length);
      }
    });
  });
  return type.can_be_missing() ? lowest.load() : 0;
}

template <class T>
size_t Values::sample(uint64_t seed, std::span<T> out) const {
  require(out.size() <= size, "a sample can't be larger than its source");
  const double stretch = double(size) / double(out.size());
  with_loader<T>(type, [&](auto loader, auto) {
    // Addresses are worked out a batch ahead, so that the cache misses overlap.
    const char* addresses[64];
    for (size_t begin = 0; begin < out.size(); begin += 64) {
      const size_t count = std::min<size_t>(64, out.size() - begin);
      for (size_t at = 0; at < count; ++at) {
        const double within = double(int64_t(scramble(seed + begin + at) >> 11)) * 0x1p-53;
        const int64_t index = int64_t((double(int64_t(begin + at)) + within) * stretch);
        addresses[at] = data + std::min(index, int64_t(size - 1)) * stride;
        __builtin_prefetch(addresses[at]);
      }
      for (size_t at = 0; at < count; ++at) out[begin + at] = loader(addresses[at]);
    }
  });
  return active_loops<T>().encode(out.data(), out.size(), type.encoding(), out.data());
}

template size_t Values::sample(uint64_t, std::span<int32_t>) const;
template size_t Values::sample(uint64_t, std::span<int64_t>) const;

void read_sample(const Array& array, uint64_t seed, const Array& ordinals) {
  const Values values(array);
  with_ordinal_type(values.type, [&]<class T>(T) { values.sample(seed, ordinals.items<T>()); });
}

void write_item(const ItemType& type, int64_t ordinal, char* item) {
  const uint64_t bits = type.bits_of(ordinal);
  const auto put = [item](auto value) { std::memcpy(item, &value, sizeof value); };
  if (type.size == 8) return put(bits);
  if (type.size == 4) return put(uint32_t(bits));
  if (type.size == 2) return put(uint16_t(bits));
  put(uint8_t(bits));
}

void write_values(const Array& ordinals, const Array& array) {
  const ItemType type(array);
  const std::span<const int64_t> from = ordinals.items<const int64_t>();
  require(from.size() == array.size(), "the ordinals and their values differ in number");
  char* const to = array.writable_bytes();
  for (size_t at = 0; at < from.size(); ++at) write_item(type, from[at], to + at * type.size);
}

uint64_t fingerprint(std::span<const Array> arrays) {
  const std::vector<Values> columns(arrays.begin(), arrays.end());
  for (const Values& column : columns) require(column.size == columns[0].size, "columns differ in length");
  uint64_t sum = 0;
  for (size_t begin = 0; !columns.empty() && begin < columns[0].size; begin += kBlock) {
    const size_t count = std::min(kBlock, columns[0].size - begin);
    uint64_t hashes[kBlock] = {};
    int64_t ordinals[kBlock];
    for (const Values& column : columns) {
      column.read_wide(begin, count, ordinals);
      for (size_t at = 0; at < count; ++at) {
        hashes[at] = scramble(hashes[at] + uint64_t(ordinals[at]) + 0x9e3779b97f4a7c15);
      }
    }
    for (size_t at = 0; at < count; ++at) sum += hashes[at];
  }
  return sum;
}

}  // namespace exactile

#include "percentiles/values.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "percentiles/loaders.hpp"

namespace exactile {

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

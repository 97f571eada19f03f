#include "percentiles/values.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "percentiles/loaders.hpp"
#include "runtime/key_table.hpp"
#include "runtime/threads.hpp"

namespace exactile {

ItemType::ItemType(const View& array)
    : kind(array.kind()), size(array.item_size()), swapped(array.swapped()) {
  require(std::string_view("biufmM").find(kind) != std::string_view::npos && size <= 8,
          "the kernel reads only booleans, integers, floats and times of up to 8 bytes");
}

Values::Values(const View& array) : type(array), data(array.bytes()) {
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

void write_values(const View& ordinals, const View& array) {
  const ItemType type(array);
  const std::span<const int64_t> from = ordinals.items<const int64_t>();
  require(from.size() == array.size(), "the ordinals and their values differ in number");
  char* const to = array.writable_bytes();
  for (size_t at = 0; at < from.size(); ++at) write_item(type, from[at], to + at * type.size);
}

std::pair<int64_t, int64_t> ordinal_range(const Values& values) {
  return with_ordinal_type(values.type, [&]<class T>(T) {
    std::vector<Band<T>> ranges(threads_for(values.size, 2 * kItemsPerThread), {kHighest<T>, kLowest<T>});
    for_chunks(values.size, 64 * kBlock, ranges.size(), [&](size_t worker, size_t begin, size_t end) {
      Band<T> range = ranges[worker];
      for (T ordinals[kBlock]; begin < end; begin += kBlock) {
        const size_t count = std::min(kBlock, end - begin);
        values.read(begin, count, ordinals);
        active_loops<T>().widen(ordinals, count, range);
      }
      ranges[worker] = range;
    });
    std::pair<int64_t, int64_t> whole(ranges[0].first, ranges[0].last);
    for (const auto [first, last] : ranges)
      whole = {std::min<int64_t>(whole.first, first), std::max<int64_t>(whole.second, last)};
    return whole;
  });
}

uint64_t fingerprint(std::span<const View> arrays) {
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
        const uint64_t seed = hashes[at] + uint64_t(ordinals[at]) + kGoldenRatio;
        hashes[at] = mix(seed, seed ^ 0xbf58476d1ce4e5b9);
      }
    }
    for (size_t at = 0; at < count; ++at) sum += hashes[at];
  }
  return sum;
}

}  // namespace exactile

#include "rolling/series.hpp"

#include <cmath>

#include "percentiles/loaders.hpp"
#include "rolling/loops.hpp"

namespace exactile::rolling {
namespace {

template <class Item, class Key, class Convert>
void convert(const char* items, ptrdiff_t stride, size_t count, Key* keys, Convert key_of) {
  // The first loop is the second with a constant stride, which the compiler can put in vectors.
  if (stride == sizeof(Item)) {
    for (size_t at = 0; at < count; ++at) keys[at] = key_of(load<Item, false>(items + at * sizeof(Item)));
  } else {
    for (size_t at = 0; at < count; ++at)
      keys[at] = key_of(load<Item, false>(items + ptrdiff_t(at) * stride));
  }
}

double double_of_half(uint16_t bits) {
  const uint64_t size = bits & 0x7fff;
  const double value = size < 0x7c00    ? std::bit_cast<double>(size << 42) * 0x1p1008
                       : size == 0x7c00 ? kHighest<double>
                                        : std::nan("");
  return bits >> 15 ? 0 - value : value;
}

void mark_nans(double* keys, size_t words, uint64_t* nans) { active_loops().mark_nans(keys, words, nans); }

void mark_nans(const int64_t* keys, size_t words, uint64_t* nans) {
  for (size_t word = 0; word < words; ++word) {
    uint64_t none;
    active_loops().compare_integers(keys + 64 * word, 1, INT64_MIN + 1, INT64_MAX, nans + word, &none);
  }
}

// A bit for each of up to 64 bools that is true.
uint64_t pack(const char* bools, ptrdiff_t stride, size_t count) {
  uint64_t bits = 0;
  size_t at = 0;
  // The product gathers the lowest bits of eight bytes in its top byte.
  for (; std::endian::native == std::endian::little && stride == 1 && at + 8 <= count; at += 8) {
    bits |= (load<uint64_t, false>(bools + at) & 0x0101010101010101) * 0x0102040810204080 >> 56 << at;
  }
  for (; at < count; ++at) bits |= uint64_t(bools[ptrdiff_t(at) * stride] & 1) << at;
  return bits;
}

}  // namespace

bool read_keys(ItemType type, const char* items, ptrdiff_t stride, size_t count, double* keys) {
  const auto read = [&]<class Item>(Item) {
    convert<Item>(items, stride, count, keys, [](Item item) { return double(item); });
  };
  const bool is_signed = type.kind == 'i';
  if (type.kind == 'f') {
    if (type.size == 8 && stride == 8) return active_loops().copy_floats(items, count, keys);
    if (type.size == 8) read(double());
    if (type.size == 4) read(float());
    if (type.size == 2) convert<uint16_t>(items, stride, count, keys, double_of_half);
    return active_loops().copy_floats(keys, count, keys);
  }
  if (type.size == 1) is_signed ? read(int8_t()) : read(uint8_t());
  if (type.size == 2) is_signed ? read(int16_t()) : read(uint16_t());
  if (type.size == 4) is_signed ? read(int32_t()) : read(uint32_t());
  if (type.size < 8) return false;

  // Adding to the bits of 1.5 * 2^52 converts an integer of 51 bits, in operations that vectors have.
  const uint64_t offset = type.kind == 'u' ? 0 : uint64_t(1) << 50;
  uint64_t seen = 0;
  convert<uint64_t>(items, stride, count, keys, [&](uint64_t item) {
    seen |= item + offset;
    return std::bit_cast<double>(item + std::bit_cast<uint64_t>(0x1.8p52)) - 0x1.8p52;
  });
  if (seen >> 51 == 0) return false;
  convert<int64_t>(items, stride, count, keys, [&](int64_t item) {
    if (item == INT64_MIN && type.is_time()) return std::nan("");
    if (item > int64_t(1) << 53 || item < (offset ? -(int64_t(1) << 53) : 0)) throw NeedsIntegerKeys();
    return double(item);
  });
  return type.is_time();
}

bool read_keys(ItemType type, const char* items, ptrdiff_t stride, size_t count, int64_t* keys) {
  const int64_t flip = type.kind == 'u' ? INT64_MIN : 0;
  convert<int64_t>(items, stride, count, keys, [=](int64_t item) { return item ^ flip; });
  return type.is_time() && std::find(keys, keys + count, INT64_MIN) != keys + count;
}

Series::Series(const Job& job, size_t number, size_t end, Panel& panel)
    : job_(job),
      values_(exactile::Rows(job.values).row(number)),
      origin_(number * job.windows() - job.window.added_before()) {
  // Threads may share a longer series, and each would copy all of it.
  constexpr size_t kMostRows = 1 << 15;
  const exactile::Rows all(job.values);
  if (Panel::suits(all) && all.length() <= kMostRows) values_ = panel.row(all, number, end);
  if (job.absent) absent_ = exactile::Rows(job.absent).row(number);
}

// Some rows of the values or of their mask: where they lie, or in `copy` if they pass an end of the series.
Values Series::find(Values all, uint64_t outside, int64_t first, size_t count, size_t step,
                    Buffer<char>& copy) const {
  const int64_t rows = int64_t(all.size);
  const size_t size = all.type.size;
  if (first >= 0 && first + int64_t(count * step) < rows + int64_t(step))
    return {all.type, all.data + first * all.stride, all.stride * ptrdiff_t(step), count};
  with_unsigned_type(size, [=, mode = job_.window.mode, items = copy.room(count * size)]<class Item>(Item) {
    Item* const to = reinterpret_cast<Item*>(items);
    for (size_t at = 0; at < count; ++at) {
      const int64_t index = first + int64_t(at * step), row = fold(index, rows, mode);
      if (row == index && step == 1 && all.stride == sizeof(Item)) {
        const size_t inside = std::min(count - at, size_t(rows - row));
        std::memcpy(to + at, all.data + row * all.stride, inside * sizeof(Item));
        at += inside - 1;
      } else {
        to[at] = row == kOutside ? Item(outside) : load<Item, false>(all.data + row * all.stride);
      }
    }
  });
  return {all.type, copy.data(), ptrdiff_t(size), count};
}

template <class Key>
bool Series::read(size_t begin, size_t count, Key* keys, Gaps gaps, size_t step) const {
  const int64_t first = int64_t(begin - job_.window.added_before());
  Buffer<char> copy;
  const Values values = find(values_, job_.window.constant, first, count, step, copy);
  const bool nans = read_keys(job_.type, values.data, values.stride, count, keys);
  const size_t words = words_for(count);
  std::fill(keys + count, keys + 64 * words, 0);
  if (!nans && !absent_) return false;

  if (nans) mark_nans(keys, words, gaps.spoilers);
  const Values mask = absent_ ? find(*absent_, 0, first, count, step, copy) : values;
  uint64_t any = 0;
  for (size_t word = 0; word < words; ++word) {
    const size_t size = std::min<size_t>(count - 64 * word, 64);
    const uint64_t absent =
        absent_ ? pack(mask.data + ptrdiff_t(64 * word) * mask.stride, mask.stride, size) : 0;
    const uint64_t nan = nans ? gaps.spoilers[word] & ~absent : 0;
    gaps.left_out[word] = job_.nan_spoils ? absent : absent | nan;
    gaps.spoilers[word] = job_.nan_spoils ? nan : 0;
    any |= absent | nan;
  }
  return any;
}

template bool Series::read(size_t, size_t, double*, Gaps, size_t) const;
template bool Series::read(size_t, size_t, int64_t*, Gaps, size_t) const;

}  // namespace exactile::rolling

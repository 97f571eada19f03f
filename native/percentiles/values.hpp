// Reading the user's values, of any type and layout, as ordinals; and writing ordinals back.
#pragma once

#include <cstring>
#include <limits>
#include <optional>

#include "percentiles/loops.hpp"
#include "runtime/system.hpp"
#include "runtime/view.hpp"

namespace exactile {

template <class T>
constexpr T kHighest =
    std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();
template <class T>
constexpr T kLowest = std::is_integral_v<T> ? std::numeric_limits<T>::min() : -kHighest<T>;

// Items that one step of a pass handles: with its scratch space, a block stays in the first-level cache.
constexpr size_t kBlock = 1024;

// Starting a thread costs about as much as reading this many items.
constexpr size_t kItemsPerThread = 1 << 17;

struct ItemType {
  char kind;  // NumPy's: b, i, u, f, or m and M for durations and timestamps
  size_t size;
  bool swapped;

  explicit ItemType(const View& array);
  ItemType(char kind, size_t size) : kind(kind), size(size), swapped(false) {}

  bool wide() const { return size == 8; }  // its ordinals are int64, not int32
  bool is_time() const { return kind == 'm' || kind == 'M'; }
  bool can_be_missing() const { return kind == 'f' || is_time(); }

  bool operator==(const ItemType&) const = default;

  // The type of a mean of such items.
  ItemType of_means() const { return can_be_missing() ? ItemType(kind, size) : ItemType('f', 8); }

  int64_t lowest() const { return wide() ? kLowest<int64_t> : kLowest<int32_t>; }

  Encoding encoding() const {
    if (size < 4) return Encoding::signed_integer;  // narrow types are encoded as they are widened
    return kind == 'f'   ? Encoding::floating
           : kind == 'u' ? Encoding::unsigned_integer
                         : Encoding::signed_integer;
  }

  // What the ordinal of an integer or a time stands for.
  i128 integer(int64_t ordinal) const {
    return encoding() == Encoding::unsigned_integer ? i128(ordinal) - lowest() : ordinal;
  }

  // The inverse of the encoding: the item's bits, in the low `size` bytes.
  uint64_t bits_of(int64_t ordinal) const {
    const uint64_t sign = uint64_t(1) << (8 * size - 1);
    if (kind == 'f' && ordinal == lowest())
      return wide() ? 0x7ff8000000000000 : size == 4 ? 0x7fc00000 : 0x7e00;
    const uint64_t negative = uint64_t(ordinal >> 63);  // as a mask, since a branch on it can't be foreseen
    if (kind == 'f') return ((uint64_t(ordinal) ^ negative) - negative) | (sign & negative);
    return encoding() == Encoding::unsigned_integer ? uint64_t(ordinal) ^ sign : uint64_t(ordinal);
  }
};

// Calls body(T{}) with the ordinal type of `type`.
template <class Body>
auto with_ordinal_type(const ItemType& type, Body&& body) {
  return type.wide() ? body(int64_t{}) : body(int32_t{});
}

// Calls body(Item()) with the unsigned integer type of `size` bytes.
template <class Body>
void with_unsigned_type(size_t size, Body&& body) {
  if (size == 8) return body(uint64_t());
  if (size == 4) return body(uint32_t());
  size == 2 ? body(uint16_t()) : body(uint8_t());
}

// A one-dimensional run of items.
struct Values {
  ItemType type;
  const char* data;
  ptrdiff_t stride;
  size_t size;

  explicit Values(const View& array);
  Values(ItemType type, const char* data, ptrdiff_t stride, size_t size)
      : type(type), data(data), stride(stride), size(size) {}

  Values part(size_t begin, size_t count) const {
    return {type, data + ptrdiff_t(begin) * stride, stride, count};
  }

  // `count` items from `begin`, in the form that the loops read: in place if they already are, else
  // in `buffer`.
  template <class T>
  const void* items(size_t begin, size_t count, T* buffer) const;

  // Their ordinals. Returns how many are the lowest ordinal.
  template <class T>
  size_t read(size_t begin, size_t count, T* ordinals) const {
    return active_loops<T>().encode(items(begin, count, ordinals), count, type.encoding(), ordinals);
  }

  // The ordinals of at most kBlock items, widened.
  void read_wide(size_t begin, size_t count, int64_t* ordinals) const;
};

// Fills `array` with the values of the int64 `ordinals`.
void write_values(const View& ordinals, const View& array);

inline void write_bits(uint64_t bits, size_t size, char* item) {
  with_unsigned_type(
      size, [=]<class Item>(Item narrow) { std::memcpy(item, &(narrow = Item(bits)), sizeof narrow); });
}

inline void write_item(const ItemType& type, int64_t ordinal, char* item) {
  write_bits(type.bits_of(ordinal), type.size, item);
}

// The least and the greatest ordinal of some values.
std::pair<int64_t, int64_t> ordinal_range(const Values& values);

// A hash of the rows of some columns that adds up over pieces, whatever the order of the rows.
uint64_t fingerprint(std::span<const View> columns);

// Announces a read that may lie outside the array, where a pointer could not be formed.
inline void prefetch(const void* near, ptrdiff_t offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(near) + uintptr_t(offset)), 0, 2);
}

// SplitMix64's finaliser.
inline uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace exactile

// Loading one item of any type and byte order, in the form that the loops read.
#pragma once

#include <cstring>

#include "percentiles/values.hpp"

namespace exactile {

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

}  // namespace exactile

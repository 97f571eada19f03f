// The inner loops, as a table for each instruction set.
//
// They work on ordinals: signed integers of 32 or 64 bits that order as the values do. NaN and NaT
// become the lowest ordinal, so they sort first and one integer algorithm serves every type.
#pragma once

#include <cstdint>

#include "runtime/isa.hpp"

namespace exactile {

enum class Encoding { signed_integer, unsigned_integer, floating };

// The ordinals from `first` to `last`, both included.
template <class T>
struct Band {
  T first, last;
};

// One step of a sorting network: the lesser of two items goes to `first`.
struct Exchange {
  uint16_t first, second;
};

constexpr size_t kBandsAtOnce = 4;
constexpr size_t kSlack = 16;  // a vector store may write this many items past those that it keeps

template <class T>
struct Loops {
  // Writes the ordinals of `size` items, in place if wanted. Returns how many are the lowest one.
  size_t (*encode)(const void* items, size_t size, Encoding encoding, T* ordinals);

  // The next two compare items as they are, not encoded, so float limits must lie in [-inf, inf] and
  // the processor must not be treating subnormals as zero. A NaN is neither below nor above a limit.

  // Adds to `below` how many items lie below each of up to kBandsAtOnce `cuts`.
  void (*count)(const void* items, size_t size, Encoding encoding, const T* cuts, size_t cut_count,
                size_t* below);

  // Copies to `kept` the items that lie in any of up to kBandsAtOnce bands, and the NaNs, and returns
  // how many. Adds to `below` how many items lie below each band. Neither end of a band lies below that of
  // the one before.
  size_t (*filter)(const void* items, size_t size, Encoding encoding, const Band<T>* bands, size_t band_count,
                   size_t* below, T* kept);

  // Widens `range` to hold the ordinals.
  void (*widen)(const T* ordinals, size_t size, Band<T>& range);

  // Reorders `ordinals` so that each of the ascending `ranks` holds what a sort would put there.
  void (*select)(T* ordinals, size_t size, const size_t* ranks, size_t rank_count);

  void (*sort)(T* ordinals, size_t size);

  // Moves the ordinals below `pivot` to the front, and returns how many. `size` is at least kSlack.
  size_t (*partition)(T* ordinals, size_t size, T pivot);

  // Encodes `length` vectors of items in place, and sorts each lane by `network`. Fills `lowest` with how
  // many of each lane's ordinals are the lowest one.
  void (*sort_lanes)(T* vectors, size_t length, Encoding encoding, const Exchange* network, size_t exchanges,
                     T* lowest);
  size_t lanes;

  template <Isa>
  static const Loops& of();
};

template <class T>
const Loops<T>& active_loops() {
  return active<Loops<T>>();
}

// Selection's way out when its pivots keep failing: O(n log n) at worst.
void sort_ordinals(int32_t* ordinals, size_t size);
void sort_ordinals(int64_t* ordinals, size_t size);

}  // namespace exactile

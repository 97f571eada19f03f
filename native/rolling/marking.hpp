// Marking rows with bits, and counting the marks.
#pragma once

#include "rolling/loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile::rolling {
namespace {

inline void mark_nans(double* keys, size_t words, uint64_t* nans) {
  using V = Ops::Vector;
  for (size_t word = 0; word < words; ++word) {
    uint64_t bits = 0;
#pragma GCC unroll 16
    for (size_t at = 0; at < 64; at += Ops::kLanes, keys += Ops::kLanes) {
      V vector;
      std::memcpy(&vector, keys, sizeof vector);
      bits |= Ops::bits_of(vector != vector) << at;
      vector = vector != vector ? V{} + kInfinity : vector;
      std::memcpy(keys, &vector, sizeof vector);
    }
    nans[word] = bits;
  }
}

template <class Key>
void compare(const Key* keys, size_t words, Key first, Key last, uint64_t* below, uint64_t* above) {
  using V = VectorOf<Key, Ops::kBytes>;
  const V firsts = V{} + first, lasts = V{} + last;
  for (size_t word = 0; word < words; ++word) {
    uint64_t under = 0, over = 0;
#pragma GCC unroll 16
    for (size_t at = 0; at < 64; at += Ops::kLanes, keys += Ops::kLanes) {
      V vector;
      std::memcpy(&vector, keys, sizeof vector);
      under |= Ops::bits_of(vector < firsts) << at;
      over |= Ops::bits_of(vector > lasts) << at;
    }
    below[word] = under, above[word] = over;
  }
}

inline void count_marks(const Marks* marks, const uint32_t* rows, size_t size, bool steady,
                        uint32_t* counts) {
  using Eight = VectorOf<uint32_t, 32>;
  struct Table {
    uint32_t before[256][8] = {};  // the bits of a byte that are set before each one
    constexpr Table() {
      for (unsigned byte = 0; byte < 256; ++byte) {
        for (unsigned bit = 1; bit < 8; ++bit)
          before[byte][bit] = before[byte][bit - 1] + (byte >> (bit - 1) & 1);
      }
    }
  };
  alignas(32) static constexpr Table kTable;
  const auto count_before = [=](size_t row) {
    const Marks& word = marks[row / 64];
    return word.before + uint32_t(__builtin_popcountll(word.bits & ((uint64_t(1) << row % 64) - 1)));
  };

  const size_t first = rows[0], rise = rows[size - 1] - first;
  uint32_t count = count_before(first);
  if (count == count_before(first + rise)) {
    for (size_t at = 0; at < size; ++at) counts[at] = count;
  } else if (steady && rise == size - 1) {
    for (size_t at = 0, shift = first % 64; at < size;) {
      const Marks* const word = marks + (first + at) / 64;
      uint64_t bits = word[0].bits >> shift | word[1].bits << 1 << (63 - shift);
      for (size_t byte = 0; byte < 8 && at < size; ++byte, at += 8, bits >>= 8) {
        Eight eight;
        std::memcpy(&eight, kTable.before[bits & 0xff], sizeof eight);
        eight += count;
        std::memcpy(counts + at, &eight, sizeof eight);
        count += kTable.before[bits & 0xff][7] + uint32_t(bits >> 7 & 1);
      }
    }
  } else {
    for (size_t at = 0; at < size; ++at) counts[at] = count_before(rows[at]);
  }
}

}  // namespace
}  // namespace exactile::rolling

// The members of a window, as a bit for each place in a tile's sorted order.
#pragma once

#include "rolling/loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile::rolling {
namespace {

// Gives the place of set bit number `rank`.
using NthBit = unsigned (*)(uint64_t word, unsigned rank);

// Without `pdep`: running counts of the bytes find the bit's byte.
inline unsigned nth_bit_by_counting(uint64_t word, unsigned rank) {
  struct Table {
    uint8_t place[256][8] = {};
    constexpr Table() {
      for (unsigned byte = 0; byte < 256; ++byte) {
        for (uint8_t bit = 0, found = 0; bit < 8; ++bit) {
          if (byte >> bit & 1) place[byte][found++] = bit;
        }
      }
    }
  };
  static constexpr Table kTable;
  constexpr uint64_t kOnes = 0x0101010101010101, kTops = kOnes << 7;
  uint64_t counts = word - (word >> 1 & kOnes * 0x55);
  counts = (counts & kOnes * 0x33) + (counts >> 2 & kOnes * 0x33);
  const uint64_t through = ((counts + (counts >> 4)) & kOnes * 0x0f) * kOnes;
  const unsigned shift = unsigned(__builtin_ctzll(~((rank * kOnes | kTops) - through) & kTops)) - 7;
  return shift + kTable.place[word >> shift & 0xff][rank - (through << 8 >> shift & 0xff)];
}

#ifdef __BMI2__
inline unsigned nth_bit_by_deposit(uint64_t word, unsigned rank) {
  return unsigned(__builtin_ctzll(__builtin_ia32_pdep_di(uint64_t(1) << rank, word)));
}
#endif

// Calls body.template operator()<NthBit>() with the quickest.
template <class Body>
auto with_nth_bit(Body body) {
#ifdef __BMI2__
  if (has_quick_deposit()) return body.template operator()<nth_bit_by_deposit>();
#endif
  return body.template operator()<nth_bit_by_counting>();
}

// Keys of either type have 8 bytes.
inline void copy_key(const void* sorted, size_t place, void* keys, size_t index) {
  std::memcpy(static_cast<char*>(keys) + 8 * index, static_cast<const char*>(sorted) + 8 * place, 8);
}

// An answer seldom moves far from one window to the next, so a finger stays on the word that held the last
// one, and knows how many members lie under that word. Each finger follows another rank.
template <NthBit kNthBit, size_t kFingers>
class Members {
 public:
  explicit Members(uint64_t* bits) : bits_(bits) {}

  // Leaves only the spare place, which follows those of the `values`. The one after it is free for gaps.
  void clear(size_t values) {
    std::memset(bits_, 0, ((values + 1) / 64 + 1) * sizeof(uint64_t));
    bits_[values / 64] = uint64_t(1) << values % 64;
    for (Finger& finger : fingers_) finger = {};
  }

  void add(size_t place) { toggle(place, 1); }
  void remove(size_t place) { toggle(place, -size_t(1)); }

  // The place of the member with this rank.
  template <size_t kFinger = 0>
  size_t at(size_t rank) {
    auto& [word, under] = fingers_[kFinger];
    if (rank - under >= count_bits(bits_[word])) {
      while (rank < under) under -= count_bits(bits_[--word]);
      while (rank - under >= count_bits(bits_[word])) under += count_bits(bits_[word++]);
    }
    return 64 * word + kNthBit(bits_[word], unsigned(rank - under));
  }

  // The next member's place, or the spare one.
  size_t after(size_t place) const {
    size_t word = place / 64;
    uint64_t rest = bits_[word] & ~uint64_t(1) << place % 64;
    while (!rest) rest = bits_[++word];
    return 64 * word + size_t(__builtin_ctzll(rest));
  }

  // How many members lie under a place.
  size_t under(size_t place) {
    auto& [word, under] = fingers_[0];
    while (word > place / 64) under -= count_bits(bits_[--word]);
    while (word < place / 64) under += count_bits(bits_[word++]);
    return under + count_bits(bits_[word] & ((uint64_t(1) << place % 64) - 1));
  }

 private:
  struct Finger {
    size_t word = 0, under = 0;
  };

  void toggle(size_t place, size_t change) {
    bits_[place / 64] ^= uint64_t(1) << place % 64;
    for (Finger& finger : fingers_) finger.under += change * (place / 64 < finger.word);
  }

  uint64_t* bits_;
  Finger fingers_[kFingers];
};

}  // namespace
}  // namespace exactile::rolling

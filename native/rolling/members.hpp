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

// 1 or 0. A comparison's byte, if the compiler spills it and reads it back as a word, stalls the processor.
inline size_t is_less(size_t a, size_t b) { return (a - b) >> 63; }

// An answer seldom moves far from one window to the next, so a finger stays on the word that held the last
// one. Each finger follows another rank. This works on a copy of the cursor, which can stay in registers.
template <NthBit kNthBit, size_t kFingers>
class Members {
 public:
  explicit Members(Cursor& cursor) : cursor_(&cursor), bits_(cursor.bits) {
    for (size_t finger = 0; finger < kFingers; ++finger) fingers_[finger] = cursor.fingers[finger];
  }

  void save() const {
    for (size_t finger = 0; finger < kFingers; ++finger) cursor_->fingers[finger] = fingers_[finger];
  }

  // `change` is 1 to add a place, -1 to remove it, or 0.
  void toggle(size_t place, size_t change) {
    bits_[place / 64] ^= (change & 1) << place % 64;
    for (Finger& finger : fingers_) finger.under += change * is_less(place / 64, finger.word);
  }

  // The place of the member with this rank.
  template <size_t kFinger = 0>
  size_t at(size_t rank) {
    auto& [word, under] = fingers_[kFinger];
    if (rank - under >= count_bits(bits_[word])) [[unlikely]] {
      const size_t from = word;
      while (rank < under) under -= count_bits(bits_[--word]);
      while (rank - under >= count_bits(bits_[word])) under += count_bits(bits_[word++]);
      cursor_->steps_left -= int64_t(from < word ? word - from : from - word);
    }
    return 64 * word + kNthBit(bits_[word], unsigned(rank - under));
  }

  // The place of the member after the one at `place`, which has this rank; or the spare place.
  size_t after(size_t place, size_t) const {
    size_t word = place / 64;
    uint64_t rest = bits_[word] & ~uint64_t(1) << place % 64;
    while (!rest) [[unlikely]]
      rest = bits_[++word], --cursor_->steps_left;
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
  Cursor* cursor_;
  uint64_t* bits_;
  Finger fingers_[kFingers];
};

// The same from the tree of counts, which is slower, but takes log(words) steps at worst.
class CountedMembers {
 public:
  explicit CountedMembers(Cursor& cursor) : bits_(cursor.bits), tree_(cursor.tree), leaves_(cursor.leaves) {
    if (leaves_) return;
    cursor.leaves = leaves_ = size_t(1) << (63 - __builtin_clzll(2 * cursor.words - 1));
    for (size_t word = 0; word < leaves_; ++word)
      tree_[leaves_ + word] = word < cursor.words ? uint32_t(count_bits(bits_[word])) : 0;
    for (size_t node = leaves_ - 1; node > 0; --node) tree_[node] = tree_[2 * node] + tree_[2 * node + 1];
  }

  void save() const {}

  void toggle(size_t place, size_t change) {
    bits_[place / 64] ^= (change & 1) << place % 64;
    for (size_t node = leaves_ + place / 64; node > 1; node /= 2) tree_[node] += uint32_t(change);
  }

  template <size_t kFinger = 0>
  size_t at(size_t rank) const {
    size_t node = 1;
    while (node < leaves_) {
      const size_t left = tree_[2 * node], go_right = rank >= left;
      rank -= left * go_right;
      node = 2 * node + go_right;
    }
    return 64 * (node - leaves_) + nth_bit_by_counting(bits_[node - leaves_], unsigned(rank));
  }

  size_t after(size_t, size_t rank) const { return at(rank + 1); }

  size_t under(size_t place) const {
    size_t count = count_bits(bits_[place / 64] & ((uint64_t(1) << place % 64) - 1));
    for (size_t node = leaves_ + place / 64; node > 1; node /= 2)
      count += tree_[node - 1] & -uint32_t(node & 1);
    return count;
  }

 private:
  uint64_t* bits_;
  uint32_t* tree_;
  size_t leaves_;
};

}  // namespace
}  // namespace exactile::rolling

// Reading ranks from a moving window that is held as a bit for each place in a tile's sorted order.
#pragma once

#include "rolling/distances.hpp"

namespace exactile::rolling {
namespace {

// The answer seldom moves far between rows, so the cursor stays on the word that held the last one.
// With kBusy, most rows have a value enter or leave, and the first of each takes no branch.
template <NthBit kNthBit, bool kBusy, bool kPairs>
[[gnu::noinline]] bool walk_words(const Walk& given, Cursor& cursor) {
  const Walk walk = given;
  uint64_t* const bits = cursor.bits;
  size_t first = cursor.first, last = cursor.last, word = cursor.word;
  size_t under = cursor.under;
  // A comparison's byte, if the compiler spills it and reads it back as a word, stalls the processor.
  const auto less = [](size_t a, size_t b) { return (a - b) >> 63; };
  const auto toggle = [&](size_t arrival, size_t wanted) {
    const size_t place = walk.places[arrival];
    bits[place / 64] ^= wanted << place % 64;
    return wanted & less(place / 64, word);
  };

  for (size_t row = 0; row < walk.size; ++row) {
    const size_t new_first = walk.first[row], new_last = walk.last[row];
    if constexpr (kBusy) {
      const size_t enters = less(last, new_last), leaves = less(first, new_first);
      under += toggle(last, enters) - toggle(first, leaves);
      last += enters, first += leaves;
    }
    while (last < new_last) [[unlikely]]
      under += toggle(last++, 1);
    while (first < new_first) [[unlikely]]
      under -= toggle(first++, 1);
    if (walk.ranks[row] < 0) [[unlikely]]
      continue;

    const size_t rank = size_t(walk.ranks[row]);
    if (rank - under >= count_bits(bits[word])) [[unlikely]] {
      const size_t from = word;
      while (rank < under) under -= count_bits(bits[--word]);
      while (rank - under >= count_bits(bits[word])) under += count_bits(bits[word++]);
      if ((cursor.steps_left -= int64_t(from < word ? word - from : from - word)) < 0) return false;
    }
    const unsigned bit = kNthBit(bits[word], unsigned(rank - under));
    copy_key(walk.sorted, 64 * word + bit, walk.lower, row);
    if constexpr (kPairs) {
      size_t next = word;
      uint64_t rest = bits[word] & ~uint64_t(1) << bit;
      if (!rest) [[unlikely]] {
        while (!rest) rest = bits[++next];  // the spare place's bit is always set
        if ((cursor.steps_left -= int64_t(next - word)) < 0) return false;
      }
      copy_key(walk.sorted, 64 * next + size_t(__builtin_ctzll(rest)), walk.upper, row);
    }
  }
  cursor.first = first, cursor.last = last, cursor.word = word, cursor.under = under;
  return true;
}

inline bool walk(const Walk& walk, Cursor& cursor) {
  const size_t end = walk.size - 1, moves = walk.last[end] - walk.last[0] + walk.first[end] - walk.first[0];
  return with_nth_bit([&]<NthBit kNthBit>() {
    if (4 * moves > walk.size)
      return (walk.upper ? walk_words<kNthBit, true, true> : walk_words<kNthBit, true, false>)(walk, cursor);
    return (walk.upper ? walk_words<kNthBit, false, true> : walk_words<kNthBit, false, false>)(walk, cursor);
  });
}

inline void move_counted(const Walk& walk, Cursor& cursor, size_t row) {
  const auto toggle = [&](size_t arrival, int change) {
    const uint32_t place = walk.places[arrival];
    cursor.bits[place / 64] ^= uint64_t(1) << place % 64;
    for (size_t node = cursor.leaves + place / 64; node > 1; node /= 2) cursor.tree[node] += uint32_t(change);
  };
  while (cursor.last < walk.last[row]) toggle(cursor.last++, 1);
  while (cursor.first < walk.first[row]) toggle(cursor.first++, -1);
}

// A window's members by their ranks, from the tree of counts.
struct CountedMembers {
  const Cursor& cursor;

  template <size_t kFinger = 0>
  size_t at(size_t rank) const {
    size_t node = 1;
    while (node < cursor.leaves) {
      const size_t left = cursor.tree[2 * node], go_right = rank >= left;
      rank -= left * go_right;
      node = 2 * node + go_right;
    }
    return 64 * (node - cursor.leaves) +
           nth_bit_by_counting(cursor.bits[node - cursor.leaves], unsigned(rank));
  }
};

inline bool walk_counted(const Walk& walk, Cursor& saved) {
  Cursor cursor = saved;
  const CountedMembers members{cursor};
  for (size_t row = 0; row < walk.size; ++row) {
    move_counted(walk, cursor, row);
    if (walk.ranks[row] < 0) continue;
    const uint32_t rank = uint32_t(walk.ranks[row]);
    copy_key(walk.sorted, members.at(rank), walk.lower, row);
    if (walk.upper && rank + 1 < cursor.last - cursor.first)
      copy_key(walk.sorted, members.at(rank + 1), walk.upper, row);
  }
  saved = cursor;
  return true;
}

inline void count_under(const Walk& walk, Cursor& saved, uint32_t (*limits)[2]) {
  Cursor cursor = saved;
  const auto under = [&](uint32_t place) {
    uint32_t count =
        uint32_t(__builtin_popcountll(cursor.bits[place / 64] & ((uint64_t(1) << place % 64) - 1)));
    for (size_t node = cursor.leaves + place / 64; node > 1; node /= 2) {
      count += cursor.tree[node - 1] & -uint32_t(node & 1);
    }
    return count;
  };
  for (size_t row = 0; row < walk.size; ++row) {
    move_counted(walk, cursor, row);
    const uint32_t first = limits[row][0], second = limits[row][1];
    limits[row][0] = under(first);
    limits[row][1] = second == first ? limits[row][0] : under(second);
  }
  saved = cursor;
}

inline void walk_distances(const Walk& given, Cursor& saved, const Distances& distances) {
  const Walk walk = given;
  Cursor cursor = saved;
  if (cursor.leaves) {
    with_nearest_half(CountedMembers{cursor}, distances, [&](auto half) {
      for (size_t row = 0; row < walk.size; ++row) move_counted(walk, cursor, row), half.find(row);
    });
  } else {
    with_nth_bit([&]<NthBit kNthBit>() {
      with_nearest_half(Members<kNthBit, 3>(cursor.bits), distances, [&](auto half) {
        for (size_t row = 0; row < walk.size; ++row) {
          while (cursor.last < walk.last[row]) half.members.add(walk.places[cursor.last++]);
          while (cursor.first < walk.first[row]) half.members.remove(walk.places[cursor.first++]);
          half.find(row);
        }
      });
    });
  }
  saved = cursor;
}

}  // namespace
}  // namespace exactile::rolling

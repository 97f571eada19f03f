// Searching text 64 bytes at a time, with a bit for each byte.
#pragma once

#include "tables/loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile::tables {
namespace {

using Bytes = VectorOf<uint8_t, Ops::kBytes>;
constexpr size_t kWindow = 64;

template <class V>
V vector_at(const void* from) {
  V vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

// `test` is given the place of each vector in the window, and compares its bytes.
uint64_t bits_where(const char* window, auto test) {
  uint64_t bits = 0;
  for (size_t at = 0; at < kWindow; at += sizeof(Bytes)) bits |= Ops::bits_of_bytes(test(window + at)) << at;
  return bits;
}

uint64_t bits_equal(const char* window, char wanted) {
  return bits_where(window, [wanted](const char* at) { return vector_at<Bytes>(at) == uint8_t(wanted); });
}

// Calls visit(window, offset) until it gives false. It may read 8 bytes further, and finds 0s past the text.
[[gnu::always_inline]] inline void for_windows(const char* text, size_t size, auto visit) {
  for (size_t offset = 0; offset < size; offset += kWindow) {
    char padded[kWindow + 8];
    const char* window = text + offset;
    if (size - offset < sizeof padded) [[unlikely]] {
      std::memset(padded, 0, sizeof padded);
      window = static_cast<char*>(std::memcpy(padded, window, size - offset));
    }
    if (!visit(window, offset)) return;
  }
}

size_t count_lines(const char* text, size_t size) {
  size_t count = 0;
  for_windows(text, size, [&](const char* window, size_t) {
    count += count_bits(bits_equal(window, '\n'));
    return true;
  });
  return count;
}

bool is_ascii(const char* text, size_t size) {
  uint8_t bits = 0;
  for (size_t at = 0; at < size; ++at) bits |= uint8_t(text[at]);
  return bits < 0x80;
}

size_t find_total(const char* text, size_t size) {
  size_t found = size;
  for_windows(text, size, [&](const char* window, size_t offset) {
    const uint64_t starts = bits_where(window, [](const char* at) {
      // In either case: p, r, t or v, then any two bytes, a, and d, l or t. A few other bytes fit too.
      const Bytes first = (vector_at<Bytes>(at) | 0x26) ^ 'v';
      const Bytes fourth = (vector_at<Bytes>(at + 3) | 0x20) ^ 'a';
      const Bytes fifth = (vector_at<Bytes>(at + 4) | 0x38) ^ '|';
      return (first | fourth | fifth) == 0;
    });
    if (starts) found = offset + size_t(__builtin_ctzll(starts));
    return !starts;
  });
  return found;
}

uint64_t mark_cell_ends(const char* window, char separator) {
  return bits_equal(window, separator) | bits_equal(window, '\n') | bits_equal(window, '\r');
}

// Gives the bytes that follow some others, across the edge of a window too.
struct Following {
  uint64_t carried = 0;

  uint64_t operator()(uint64_t bits) {
    const uint64_t following = bits << 1 | carried;
    carried = bits >> 63;
    return following;
  }
};

// The bytes from each opening quote up to its closing one. `before` is the result for the last window.
uint64_t inside_quotes(uint64_t quotes, uint64_t before) {
  for (int step = 1; step < 64; step *= 2) quotes ^= quotes << step;
  return before >> 63 ? ~quotes : quotes;
}

size_t find_cell_ends(const char* text, size_t size, char separator, bool has_quotes, uint16_t* ends) {
  size_t count = 0;
  uint64_t irregular = 0, inside = 0;
  Following after_return, after_closing, after_bound{1};
  for_windows(text, size, [&](const char* window, size_t offset) {
    const uint64_t breaks = bits_equal(window, '\n'), returns = bits_equal(window, '\r');
    const uint64_t quotes = has_quotes ? bits_equal(window, '"') : 0;
    uint64_t marks = breaks | bits_equal(window, separator);
    // A doubled quote closes the cell and opens it again.
    const uint64_t bounds = marks | quotes, may_open = after_bound(bounds);
    irregular |= after_return(returns) & ~breaks;
    if (quotes | inside | after_closing.carried) {
      inside = inside_quotes(quotes, inside);
      irregular |= inside & (breaks | (quotes & ~may_open));
      irregular |= after_closing(quotes & ~inside) & ~(bounds | returns);
      marks &= ~inside;
    }
    // A loop that ended with the last mark would end unforeseeably, so it writes some more.
    uint16_t* next = ends + count;
    count += count_bits(marks);
    do {
#pragma GCC unroll 8
      for (size_t step = 0; step < 8; ++step, marks &= marks - 1)
        *next++ = uint16_t(offset + size_t(__builtin_ctzll(marks | uint64_t{1} << 63)));
    } while (marks);
    return !irregular;
  });
  return irregular ? 0 : count;
}

}  // namespace
}  // namespace exactile::tables

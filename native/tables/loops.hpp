// The loops over text and values that are compiled for each instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace exactile::tables {

// Some cells as words of eight bytes. Each cell ends where its last word does, and anything may precede it.
struct NumberBlock {
  static constexpr size_t kCells = 256, kWords = 3, kBytes = 8 * kWords;
  uint64_t words[kWords][kCells];  // the last word comes first
  uint64_t sizes[kCells];
  bool is_long;  // whether any word but the last is in use

  double reals[kCells];
  uint8_t states[kCells];
};

struct TableLoops {
  static constexpr size_t kMostSummed = 1024, kSpareEnds = 8;

  size_t (*count_lines)(const char* text, size_t size);
  bool (*is_ascii)(const char* text, size_t size);

  // The first place at which "total", "verall" or "regat" may start, in either case; or `size`.
  size_t (*find_total)(const char* text, size_t size);

  // A bit for each of 64 bytes that is a separator or a line break.
  uint64_t (*mark_cell_ends)(const char* window, char separator);

  // Writes where each cell of some whole lines ends, and gives their count. It may write `kSpareEnds` more.
  // It gives 0 for a lone '\r', and for quotes that don't enclose a whole cell within one line.
  size_t (*find_cell_ends)(const char* text, size_t size, char separator, bool quotes, uint16_t* ends);

  // Sets the `reals` and `states` of the first cells. It takes digits, a minus sign and a decimal mark, and
  // marks the rest `kUncommon`. A real that is whole is exactly its cell's number.
  void (*read_numbers)(NumberBlock& block, size_t count, char mark);

  // These take up to `kMostSummed` values, none of them NaN.
  void (*find_extremes)(const double* values, size_t size, double& low, double& high);
  // Whether each value times `scale`, rounded to a whole number under 2^50, gives the value back.
  bool (*sum_decimals)(const double* values, size_t size, double scale, int64_t& sum);
  // Whether each value, which is under 2^50 `unit`s, is a whole number of 2^-51 of them. The sum comes as
  // so many of each size.
  bool (*sum_floats)(const double* values, size_t size, double unit, int64_t& coarse, int64_t& fine);

  template <Isa>
  static const TableLoops& of();
};

}  // namespace exactile::tables

// Reading cells as numbers, durations and times. Each cell also gets a state, which Python turns into a
// count, a decision or a message.
#pragma once

#include "tables/cells.hpp"
#include "tables/states.hpp"

namespace exactile::tables {

struct Parsed {
  unsigned seen = 0;  // bit s is set when some cell has state s
  bool whole = true;  // the values are int64, not the bits of float64
};

struct Notation {
  char mark;    // the decimal mark
  bool spaced;  // a plain space may separate thousands
  Missing missing;
};

Parsed parse_numbers(const Cells& cells, const Notation& notation, int64_t* values, uint8_t* states);

// Each lower-case name, and its length as a factor and a power of ten of a second.
using UnitNames = std::vector<std::pair<std::string, std::pair<uint32_t, int>>>;

// 12.5ms, 1m30s, 0:01:30 or PT1.5S, as a number of 10**power seconds. A number alone is in the unit `bare`;
// where that names none, only 0 may stand alone.
Parsed parse_durations(const Cells& cells, const Notation& notation, const UnitNames& units, Text bare,
                       int power, int64_t* values, uint8_t* states);

// Parts each cell such as -$1,200 or 45 % into its number and the text beside that.
std::pair<Cells, Cells> split_symbols(const Cells& cells);

// ISO 8601 and nginx times, as nanoseconds since 1970.
Parsed parse_times(const Cells& cells, const Missing& missing, int64_t* values, uint8_t* states);

}  // namespace exactile::tables

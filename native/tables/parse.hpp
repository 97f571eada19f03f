// Reading cells as numbers, durations and times. Each cell also gets a state, which Python turns into a
// count, a decision or a message.
#pragma once

#include "tables/cells.hpp"

namespace exactile::tables {

// As in exactile/tables/read/cells.py.
enum State : uint8_t {
  kPlain,
  kMissing,
  kBad,
  kLargeInteger,  // past 2**53, where float64 would change it
  kMarked,        // a number only under the given decimal mark
  kEitherComma,   // like 1,234, which is another number under the other mark
  kEitherPoint,   // like 1.234
  kNoZone,        // a time without an offset
  kAddress,       // like 192.168.100.101, which is also a number with thousands separators
};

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

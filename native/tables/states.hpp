// What a cell turned out to be.
#pragma once

#include <cstdint>

namespace exactile::tables {

// As in exactile/tables/read/cells.py.
enum State : uint8_t {
  kPlain,
  kMissing,
  kBad,
  kLargeInteger,     // past 2**53, where float64 would change it
  kMarked,           // a number only under the given decimal mark
  kEitherComma,      // like 1,234, which is another number under the other mark
  kEitherPoint,      // like 1.234
  kNoZone,           // a time without an offset
  kAddress,          // like 192.168.100.101, which is also a number with thousands separators
  kUncommon = 0xFF,  // left by the vector loop to the full parser; Python never sees it
};

[[gnu::always_inline]] inline State state_of_three_after(char separator) {
  return separator == ',' ? kEitherComma : kEitherPoint;
}

}  // namespace exactile::tables

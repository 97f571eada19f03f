#pragma once

#include <array>
#include <cstdint>

namespace exactile::tables {

// Every power of five that fits in 63 bits.
inline constexpr auto kFives = [] {
  std::array<uint64_t, 28> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 5 * powers[i - 1];
  return powers;
}();

}  // namespace exactile::tables

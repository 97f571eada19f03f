// The loop over 128-bit integers, for one instruction set.
#pragma once

#include <cstdint>

#include "runtime/isa.hpp"
#include "runtime/system.hpp"

namespace exactile::columns {

struct WideLoops {
  static constexpr size_t kRun = 64;
  // Of `kRun` integers at any address: adds to `below` how many lie under `low`, and returns a bit for each
  // that lies from there to `high`.
  uint64_t (*part)(const void* integers, i128 low, i128 high, size_t& below);

  template <Isa>
  static const WideLoops& of();
};

}  // namespace exactile::columns

// 128-bit integers, such as the units of a decimal column, as int64 codes that order as they do.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "columns/arrow.hpp"
#include "runtime/system.hpp"

namespace exactile::columns {

// Equal integers get equal codes, and no code is the least int64. Returns k where each integer is its
// code times 10**k; otherwise a code tells only the order.
std::optional<int> narrow_integers(const ArrowColumn& column, std::span<int64_t> codes,
                                   std::span<bool> absent);

// The integers at `rank` and at the next rank, or twice the last, among the `count` that are not null.
// This takes one pass, where codes for them all take several.
std::array<i128, 2> neighbours_at(const ArrowColumn& column, size_t count, size_t rank);

}  // namespace exactile::columns

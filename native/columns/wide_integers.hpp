// 128-bit integers, such as the units of a decimal column, as int64 codes that order as they do.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "columns/arrow.hpp"
#include "runtime/system.hpp"

namespace exactile::columns {

// Equal integers get equal codes, and no code is the least int64. Returns k where each integer is its
// code times 10**k; otherwise a code tells only the order.
std::optional<int> narrow_integers(const ArrowColumn& column, std::span<int64_t> codes,
                                   std::span<bool> absent);

// The integers at some ascending ranks, among the `count` that are not null. Ranks that lie close together
// share one pass, where codes for all the integers take several.
std::vector<i128> integers_at(const ArrowColumn& column, size_t count, std::span<const size_t> ranks);

}  // namespace exactile::columns

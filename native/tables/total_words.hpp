// A quick look for the labels of totals, so that only text that has some is split to find their rows.
#pragma once

#include <string>
#include <vector>

#include "tables/cells.hpp"

namespace exactile::tables {

// Each distinct word such as Total, subtotals, Overall or Aggregated that ends a cell or a JSON string.
std::vector<std::string> total_words(Text text);

}  // namespace exactile::tables

// A quick look for the labels of totals, so that only text that has some is split to find their rows.
#pragma once

#include <string>
#include <vector>

#include "tables/cells.hpp"

namespace exactile::tables {

// Each distinct word such as Total, subtotals, Overall or Aggregated that ends a cell or a JSON string.
std::vector<std::string> total_words(Text text);

// For cells with nothing between them, as Arrow keeps them: whether any may hold such a word.
bool has_total_letters(Text text);

}  // namespace exactile::tables

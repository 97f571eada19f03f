// The rows of an array of any shape and layout. A row runs along the last axis; they count in C order.
#pragma once

#include "percentiles/values.hpp"

namespace exactile {

// Fills `ordinals` with whole rows, from row `first_row`. Returns how many items are NaN or NaT.
size_t read_rows(const Array& array, size_t first_row, const Array& ordinals);

// Rows up to this long are quicker to sort side by side, one in each lane of a vector, than one by one.
size_t longest_short_row();

// For as many short rows from `first_row` as `counts` has room for: how many items are not NaN or NaT,
// and their neighbours. Those are at the ranks in the row of the two tables that the count names.
void select_in_short_rows(const Array& array, size_t first_row, const Array& lower_ranks,
                          const Array& upper_ranks, const Array& counts, const Array& lower,
                          const Array& upper);

}  // namespace exactile

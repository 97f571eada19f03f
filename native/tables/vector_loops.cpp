#include "tables/number_loops.hpp"
#include "tables/text_loops.hpp"

namespace exactile::tables {

template <Isa>
const TableLoops& TableLoops::of() {
  static constexpr TableLoops kLoops{tables::count_lines,    tables::is_ascii,       tables::find_total,
                                     tables::mark_cell_ends, tables::find_cell_ends, tables::read_numbers,
                                     tables::find_extremes,  tables::sum_decimals,   tables::sum_floats};
  return kLoops;
}

template const TableLoops& TableLoops::of<kIsa>();

}  // namespace exactile::tables

// The statistics of `exactile._kernel`. Their contracts stand in statistics.hpp.
#include <nanobind/nanobind.h>

#include "runtime/array.hpp"
#include "runtime/bindings.hpp"
#include "statistics/statistics.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace exactile {
namespace {

using namespace statistics;

statistics::Table table(const Array& array) { return array.items<const int64_t>(); }

RowGroups row_groups(const Array& codes, int64_t first, size_t count) {
  return {codes ? std::optional(Values(codes)) : std::nullopt, first, count};
}

template <void (*kStatistic)(const Slices&, statistics::Table, Results)>
void over_slices(const Array& values, const Array& absent, const Array& weights, const Array& offsets,
                 const Array& rows, const Array& results) {
  kStatistic(Slices(values, absent, weights, std::nullopt, offsets), table(rows), results.items<int64_t>());
}

}  // namespace

void bind_statistics(nb::module_& module) {
  const auto define_over_slices = [&](const char* name, auto function, auto... more) {
    module.def(name, function, "values"_a, "absent"_a.none(), "weights"_a.none(), "offsets"_a.none(), more...,
               kUnlocked);
  };
  define_over_slices("trimmed_means", over_slices<trimmed_means>, "trims"_a, "results"_a);
  define_over_slices("median_distances", over_slices<median_distances>, "middles"_a, "results"_a);
  define_over_slices(
      "ranks_in_slices",
      [](const Array& values, const Array& absent, const Array& weights, const Array& offsets, unsigned ties,
         const Array& results, bool descending, int scale) {
        ranks_in_slices(Slices(values, absent, weights, std::nullopt, offsets),
                        RankRule::checked(ties, descending, scale), results.items<int64_t>());
      },
      "ties"_a, "results"_a, "descending"_a = false, "scale"_a = 100);
  module.def(
      "combine",
      [](const Array& like, const Array& ordinals, const Array& coefficients, uint64_t divisor,
         const Array& results) {
        combine(ItemType(like), table(ordinals), table(coefficients), divisor, results.items<int64_t>());
      },
      kUnlocked);
  module.def(
      "hold_between",
      [](const Array& values, const Array& codes, int64_t first, const Array& limits, const Array& results) {
        hold_between(values, row_groups(codes, first, limits.size() / 2), limits, results);
      },
      "values"_a, "codes"_a.none(), "first"_a, "limits"_a, "results"_a, kUnlocked);
  module.def(
      "find_bins",
      [](const Array& values, const Array& codes, int64_t first, const Array& edges, const Array& bins) {
        find_bins(Values(values), row_groups(codes, first, edges.extent(0)), table(edges),
                  bins.items<int64_t>());
      },
      "values"_a, "codes"_a.none(), "first"_a, "edges"_a, "bins"_a, kUnlocked);
  module.def(
      "find_first_rows",
      [](const Array& codes, int64_t first, size_t wanted, const Array& rows) {
        find_first_rows(row_groups(codes, first, rows.size()), wanted, rows.items<int64_t>());
      },
      kUnlocked);
}

}  // namespace exactile

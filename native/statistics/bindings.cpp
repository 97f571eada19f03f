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

// Returns whether any slice was left, as its quantiles are too long to place.
template <Reduction* kReduction>
bool reduce_slices(const Array& values, const Array& absent, const Array& weights, const Array& offsets,
                   const Definition& definition, const Array& ratios, bool omit_nan, const Array& results,
                   const Array& counts, const Array& nans, const Array& undefined) {
  const Slices slices(values, absent, weights, std::nullopt, offsets);
  const ItemType type = slices.type().of_means();
  const std::vector<Quantile> quantiles = quantiles_in(ratios);
  require(results.item_size() == type.size && results.size() == slices.count() &&
              counts.size() == slices.count() && nans.size() == slices.count() &&
              undefined.size() == slices.count() && !quantiles.empty(),
          "each slice needs a result");
  Answers answers(Wanted(definition, {quantiles.data(), 1}), omit_nan, type, false,
                  {type, results.writable_bytes(), ptrdiff_t(type.size), 0});
  answers.count_into(counts.items<int64_t>().data(), nans.items<int64_t>().data());
  answers.undefined_rows = undefined.items<bool>().data();
  kReduction(slices, Wanted(definition, quantiles), answers);
  return answers.any_left;
}

}  // namespace

void bind_statistics(nb::module_& module) {
  const auto define_over_slices = [&](const char* name, auto function, auto... more) {
    module.def(name, function, "values"_a, "absent"_a.none(), "weights"_a.none(), "offsets"_a.none(), more...,
               kUnlocked);
  };
  for (const auto& [name, function] : {std::pair("trimmed_means", &reduce_slices<trimmed_means>),
                                       {"median_distances", &reduce_slices<median_distances>},
                                       {"interquartile_ranges", &reduce_slices<interquartile_ranges>}})
    define_over_slices(name, function, "definition"_a, "ratios"_a, "omit_nan"_a, "results"_a, "counts"_a,
                       "nans"_a, "undefined"_a);
  define_over_slices(
      "ranks_in_slices",
      [](const Array& values, const Array& absent, const Array& weights, const Array& offsets, unsigned ties,
         const Array& results, bool descending, int scale) {
        ranks_in_slices(Slices(values, absent, weights, std::nullopt, offsets),
                        RankRule::checked(ties, descending, scale), results.items<int64_t>());
      },
      "ties"_a, "results"_a, "descending"_a = false, "scale"_a = 100);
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

// The percentile functions of `exactile._kernel`. Their contracts stand in the headers.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "percentiles/bracketing.hpp"
#include "percentiles/each_slice.hpp"
#include "percentiles/group_sieve.hpp"
#include "percentiles/grouping.hpp"
#include "percentiles/real_weights.hpp"
#include "percentiles/sampled.hpp"
#include "percentiles/solve.hpp"
#include "percentiles/tuning.hpp"
#include "runtime/array.hpp"
#include "runtime/bindings.hpp"
#include "runtime/threads.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace exactile {
namespace {

template <class T>
nb::object to_numpy(Buffer<T>&& buffer) {
  const size_t size = buffer.size();
  T* const data = buffer.release();
  const nb::capsule owner(data, [](void* memory) noexcept { std::free(memory); });
  return nb::ndarray<nb::numpy, T, nb::ndim<1>>(data, {size}, owner).cast();
}

template <class T>
nb::object to_numpy(const std::vector<T>& items) {
  Buffer<T> buffer;
  buffer.append(items.data(), items.size());
  return to_numpy(std::move(buffer));
}

nb::object to_int(u128 value) {
  const nb::int_ low(static_cast<uint64_t>(value));
  return value >> 64 ? (nb::int_(uint64_t(value >> 64)) << nb::int_(64)) | low : nb::object(low);
}

Slice one_slice(const View& values, const View& weights, std::optional<int> exponent) {
  require(values.dimensions() == 1, "the kernel needs a one-dimensional array here");
  return Slices(values, {}, weights, exponent, {})[0];
}

nb::tuple sieve_array(const Array& values, const Array& weights, std::optional<int> exponent,
                      const Array& cuts, const Array& roles, size_t expected) {
  const Slice slice = one_slice(values, weights, exponent);
  const Cells cells{cuts.items<const int64_t>(), roles.items<const Role>()};
  return with_ordinal_type(slice.values.type, [&]<class T>(T) {
    Sieved<T> sieved = unlocked([&] { return sieve<T>(slice, cells, expected, thread_limit()); });
    nb::list sums;
    for (const u128 sum : sieved.weights) sums.append(to_int(sum));
    return nb::make_tuple(to_numpy(sieved.rows), sums, to_numpy(std::move(sieved.kept)),
                          to_numpy(std::move(sieved.kept_weights)));
  });
}

nb::list list_typed_sums(const Array& values, const Array& weights, const Array& cuts, bool with_squares) {
  require(bool(weights), "each value needs a weight");
  const std::vector<DecimalSum> sums = unlocked([&] {
    return typed_sums(one_slice(values, weights, {}), cuts.items<const int64_t>(), thread_limit(),
                      with_squares);
  });
  nb::list listed;
  for (size_t cell = 0; cell < sums.size(); ++cell) {
    sums[cell].for_terms(
        [&](u128 digits, int exponent) { listed.append(nb::make_tuple(cell, exponent, to_int(digits))); });
  }
  return listed;
}

nb::tuple list_possible_ranks(double epsilon, double tiniest, int exponent, uint64_t rows, nb::int_ total,
                              double share) {
  const auto word = [](nb::object number) { return u128(PyLong_AsUnsignedLongLongMask(number.ptr())); };
  const auto [first, last] = possible_ranks({epsilon, exponent + (tiniest ? std::ilogb(tiniest) : -1074)},
                                            rows, word(total >> nb::int_(64)) << 64 | word(total), share);
  return nb::make_tuple(to_int(first), to_int(last));
}

void read_ordinals(const Array& array, const Array& ordinals) {
  const Values values(array);
  require(ordinals.size() == values.size, "each value needs an ordinal");
  with_ordinal_type(values.type, [&]<class T>(T) {
    read_present(Slice{values}, ordinals.items<T>().data(), thread_limit());
  });
}

void read_sample(const Array& array, uint64_t seed, const Array& ordinals) {
  const Sample sample(Slice{Values(array)}, ordinals.size(), seed);
  with_ordinal_type(ItemType(array),
                    [&]<class T>(T) { read_present(sample.slice(), ordinals.items<T>().data(), 1); });
}

// `Slices`, with the arrays that it looks into and those that take its census.
struct HeldSlices {
  HeldSlices(const Array& values, const Array& absent, const Array& weights, std::optional<int> exponent,
             bool counts_rows, const Array& offsets, const Array& counts, const Array& nans)
      : arrays{values, absent, weights, offsets, counts, nans},
        slices(values, absent, weights, exponent, offsets),
        counts_rows(counts_rows),
        counts(counts.items<int64_t>().data()),
        nans(nans.items<int64_t>().data()) {
    require(counts.size() == slices.count() && nans.size() == slices.count(), "each slice needs a count");
  }

  void solve(const Wanted& wanted, Answers& answers) const {
    answers.count_into(counts, nans);
    unlocked([&] { exactile::solve(slices, wanted, answers, counts_rows); });
  }

  Array arrays[6];
  Slices slices;
  bool counts_rows;
  int64_t *counts, *nans;
};

Table table_of(const Array& results, size_t rows, size_t width) {
  require(results.size() == rows * width, "each slice needs a row of results");
  const ItemType type(results);
  return {type, results.writable_bytes(), ptrdiff_t(width * type.size), ptrdiff_t(type.size)};
}

int64_t* ordinals_of(const Array& ordinals, size_t rows, size_t width) {
  require(ordinals.size() == rows * width, "each slice needs a row of ordinals");
  return ordinals.items<int64_t>().data();
}

void sampled(const HeldSlices& held, const Array& places, bool narrow, const Array& results) {
  require(held.slices.weighted() && held.slices.type().kind == 'f', "the values must be floats with weights");
  require(places.size() % 4 == 0 && results.size() == held.slices.count() * (places.size() / 4),
          "each slice needs a row of results");
  const auto wanted = places.items<const double>();
  double* const table = results.items<double>().data();
  unlocked([&] { sampled_quantiles(held.slices, wanted, narrow, held.counts, held.nans, table); });
}

nb::tuple report(const Answers& answers) {
  nb::list unsettled;
  for (const auto& [row, column, lower, upper] : answers.unsettled)
    unsettled.append(nb::make_tuple(row, column, lower, upper));
  return nb::make_tuple(answers.any_left.load(),
                        answers.any_nans || answers.any_empty || answers.any_undefined, unsettled);
}

nb::tuple percentiles(const HeldSlices& held, const Definition& definition, const Array& ratios,
                      bool omit_nan, bool typed, const Array& results) {
  const std::vector<Quantile> quantiles = quantiles_in(ratios);
  const Wanted wanted(definition, quantiles);
  Answers answers(wanted, omit_nan, held.slices.type(), typed,
                  table_of(results, held.slices.count(), wanted.width()));
  held.solve(wanted, answers);
  return report(answers);
}

bool find_ordinals(const HeldSlices& held, const Wanted& wanted, const Array& lower, const Array& upper) {
  const size_t rows = held.slices.count();
  Answers answers(wanted, true, ordinals_of(lower, rows, wanted.width()),
                  ordinals_of(upper, rows, wanted.width()));
  held.solve(wanted, answers);
  return answers.any_left;
}

nb::tuple round_found(const Array& like, const Definition& definition, const Array& ratios,
                      const Array& count_array, const Array& lower, const Array& upper, bool halfway,
                      bool typed, const Array& results) {
  const std::vector<Quantile> quantiles = quantiles_in(ratios);
  const Wanted wanted(definition, quantiles);
  const auto counts = count_array.items<const int64_t>();
  const size_t rows = counts.size(), width = wanted.width();
  Answers answers(wanted, true, ItemType(like), typed, table_of(results, rows, width));
  unlocked([&] {
    round_neighbours(wanted, counts, ordinals_of(lower, rows, width), ordinals_of(upper, rows, width),
                     halfway, answers);
  });
  return report(answers);
}

GroupReader group_reader(const View& codes, const View& absent, int64_t first_code, const View& occurs) {
  return {Values(codes), Slices(codes, absent, {}, std::nullopt, {})[0].gaps, first_code, occurs.size()};
}

void make_grouping(Grouping* grouping, const Array& codes, const Array& absent, int64_t first_code,
                   const Array& offsets, const Array& occurs) {
  new (grouping) Grouping(group_reader(codes, absent, first_code, occurs), offsets.items<int64_t>(),
                          occurs.items<uint8_t>());
}

bool neighbours_in_groups(const Array& codes, const Array& absent, int64_t first_code, const Array& occurs,
                          const Array& values, const Definition& definition, const Array& ratios,
                          const Array& lower, const Array& upper, const Array& counts, const Array& nans) {
  require(values.size() == codes.size(), "each value needs a code");
  const std::vector<Quantile> quantiles = quantiles_in(ratios);
  const Wanted wanted(definition, quantiles);
  const size_t rows = occurs.size();
  Answers answers(wanted, true, ordinals_of(lower, rows, wanted.width()),
                  ordinals_of(upper, rows, wanted.width()));
  answers.count_into(ordinals_of(counts, rows, 1), ordinals_of(nans, rows, 1));
  return solve_large_groups(Values(values), group_reader(codes, absent, first_code, occurs), wanted, answers,
                            occurs.items<uint8_t>());
}

using PositionRow = std::tuple<int, int, int, int, int>;

void make_definition(Definition* definition, const PositionRow& below_median, const PositionRow& from_median,
                     int past_ends, bool takes_real_weights) {
  const auto position = [](const PositionRow& row) {
    const auto [rule, scale, stretch, offset, then] = row;
    require(scale > 0 && scale <= 8 && std::abs(stretch) <= scale && std::abs(offset) <= scale,
            "a definition's constants must lie from -1 to 1, with denominators up to 8");
    return Position{Rule(rule), scale, stretch, offset, then};
  };
  *definition = {position(below_median), position(from_median), PastEnds(past_ends), takes_real_weights};
}

}  // namespace

void bind_percentiles(nb::module_& module) {
  nb::class_<Definition>(module, "Definition").def("__init__", make_definition);
  nb::class_<HeldSlices>(module, "Slices")
      .def(nb::init<const Array&, const Array&, const Array&, std::optional<int>, bool, const Array&,
                    const Array&, const Array&>(),
           "values"_a, "absent"_a.none(), "weights"_a.none(), "exponent"_a.none(), "counts_rows"_a,
           "offsets"_a.none(), "counts"_a, "nans"_a)
      .def("percentiles", percentiles)
      .def("neighbours",
           [](const HeldSlices& held, const Definition& definition, const Array& ratios, const Array& lower,
              const Array& upper) {
             return find_ordinals(held, Wanted(definition, quantiles_in(ratios)), lower, upper);
           })
      .def("sampled", sampled)
      .def("at_ranks",
           [](const HeldSlices& held, const Array& counts, const Array& ranks, const Array& found) {
             return find_ordinals(held, Wanted(counts, ranks), found, found);
           });
  module.def("round_neighbours", round_found);
  module.def("weight_exponent", Weights::exponent_for);
  module.def("possible_ranks", list_possible_ranks);

  module.def(
      "sort_ordinals",
      [](const Array& ordinals) {
        with_ordinal_type(ItemType(ordinals), [&]<class T>(T) {
          sort_on_threads(ordinals.items<T>().data(), ordinals.size(), thread_limit());
        });
      },
      kUnlocked);
  module.def("ordinal_range", [](const Array& values) { return ordinal_range(Values(values)); }, kUnlocked);
  module.def("read_ordinals", read_ordinals, kUnlocked);
  module.def(
      "write_values", [](const Array& ordinals, const Array& values) { write_values(ordinals, values); },
      kUnlocked);
  module.def(
      "count_at_or_under",
      [](const Array& sorted, const Array& limits, const Array& counts) {
        count_at_or_under(sorted.items<const int64_t>(), limits.items<const int64_t>(),
                          counts.items<int64_t>());
      },
      kUnlocked);
  nb::class_<Grouping>(module, "Grouping")
      .def("__init__", make_grouping, "codes"_a, "absent"_a.none(), "first_code"_a, "offsets"_a, "occurs"_a,
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>(), kUnlocked)
      .def(
          "gather",
          [](const Grouping& self, const Array& items, const Array& to) { self.gather(Values(items), to); },
          kUnlocked)
      .def(
          "scatter",
          [](const Grouping& self, const Array& from, const Array& items) { self.scatter(from, items); },
          kUnlocked);
  module.def("neighbours_in_groups", neighbours_in_groups, "codes"_a, "absent"_a.none(), "first_code"_a,
             "occurs"_a, "values"_a, "definition"_a, "ratios"_a, "lower"_a, "upper"_a, "counts"_a, "nans"_a,
             kUnlocked);

  module.def("sample_size", sample_size);
  module.def("read_sample", read_sample, kUnlocked);
  module.def("bracket_in_sample",
             [](size_t size, double share) { return bracket_in_sample(size, share, tuning.deviations); });
  module.def("sieve", sieve_array, "values"_a, "weights"_a.none(), "exponent"_a.none(), "cuts"_a, "roles"_a,
             "expected"_a);
  module.def("typed_sums", list_typed_sums);
  module.def("fingerprint", [](const std::vector<Array>& columns) {
    return unlocked([&] { return fingerprint(std::vector<View>(columns.begin(), columns.end())); });
  });

  module.def("longest_short_row", longest_short_row);
  nb::class_<Tuning>(module, "Tuning")
      .def_rw("sieve_from", &Tuning::sieve_from)
      .def_rw("short_rows_from", &Tuning::short_rows_from)
      .def_rw("deviations", &Tuning::deviations)
      .def_rw("most_kept", &Tuning::most_kept);
  module.attr("tuning") = nb::cast(&tuning, nb::rv_policy::reference);
}

}  // namespace exactile

// The filters of `exactile._kernel`. Their contracts stand in the headers.
#include "rolling/bindings.hpp"
#include "filters/job.hpp"

namespace nb = nanobind;

namespace exactile {
namespace {

using namespace filters;

// For each axis a size, and how many of its cells lie before a window's own; then as in a Footprint.
using FootprintRow = std::tuple<std::vector<std::pair<size_t, size_t>>, Array, int, uint64_t, size_t>;

Footprint footprint_of(const FootprintRow& row, const Array& values) {
  const auto& [axes, mask, mode, constant, channels] = row;
  require(axes.size() >= 2 && axes.size() == size_t(values.dimensions()),
          "each of 2 or more axes needs a size");
  Footprint footprint = {{}, nullptr, 1, Mode(mode), constant, channels};
  for (const auto& [size, before] : axes) {
    require(before < size && size <= kMostCells / footprint.cells,
            "a window must hold its own item, and fit");
    footprint.axes.push_back({size, int64_t(before)});
    footprint.cells *= size;
  }
  require(channels == 1 || (channels && !mask && values.extent(values.dimensions() - 1) % channels == 0),
          "channels must make whole pixels of a box");
  Extent& last = footprint.axes.back();
  last = {(last.size - 1) * channels + 1, last.before * int64_t(channels)};
  if (mask) {
    const auto cells = mask.items<const uint8_t>();
    require(cells.size() == footprint.cells, "the mask must have the window's size");
    footprint.mask = cells.data();
    footprint.cells -= size_t(std::ranges::count(cells, 0));
    require(footprint.cells > 0, "a window needs a cell");
  }
  return footprint;
}

nb::tuple filter_arrays(const Array& values, const Array& absent, const FootprintRow& row, size_t least,
                        const rolling::QuestionRow& question, const Array& results,
                        std::optional<uint64_t> filler, const Array& states, bool nan_spoils,
                        bool undefined_is_error) {
  const Job job = rolling::job_of(values, absent, least, question, results, filler, states, nan_spoils,
                                  undefined_is_error);
  const Footprint footprint = footprint_of(row, values);
  return rolling::tuple_of(unlocked([&] { return filter(job, footprint); }));
}

}  // namespace

void bind_filters(nb::module_& module) {
  using namespace nb::literals;
  module.attr("MOST_CELLS") = kMostCells;
  module.def("filter", filter_arrays, "values"_a, "absent"_a.none(), "footprint"_a, "least"_a, "question"_a,
             "results"_a.none(), "filler"_a.none(), "states"_a.none(), "nan_spoils"_a,
             "undefined_is_error"_a);
}

}  // namespace exactile

// Reading Python's numbers and arrays into a `Polyline`. Whatever isn't understood here gives None,
// and Python then converts it, names its fault or computes the answer itself.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "curves/along_axis.hpp"
#include "curves/arc.hpp"
#include "curves/periodic.hpp"
#include "curves/polyline.hpp"
#include "runtime/array.hpp"
#include "runtime/bindings.hpp"

namespace nb = nanobind;

namespace exactile::curves {
namespace {

constexpr size_t kWorthReleasingLock = 4096;

// Whether an array's own memory can be read as a span of 8-byte items of this kind.
bool is_packed(const Array& array, char kind) {
  return array.kind() == kind && array.item_size() == 8 && array.packed();
}

std::optional<Wide> read_plain(nb::handle number) {
  if (PyFloat_Check(number.ptr())) return widen(PyFloat_AsDouble(number.ptr()));
  if (!PyLong_Check(number.ptr())) return std::nullopt;
  int overflow;
  const int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  return overflow ? std::nullopt : std::optional(widen(value));
}

bool append_item(Column& column, nb::handle item, bool typed, nb::handle split) {
  if (typed && PyFloat_Check(item.ptr())) {
    if (const auto number = as_typed(PyFloat_AsDouble(item.ptr()))) return column.append(*number), true;
  } else if (const auto value = read_plain(item)) {
    return column.append(*value), true;
  }
  if (split.is_none()) return false;
  const auto parts = nb::cast<std::optional<std::array<double, 6>>>(split(item));
  if (parts) column.append(std::bit_cast<Number>(*parts));
  return parts.has_value();
}

// A subclass of ndarray may mean more than its memory says, as a masked array does.
bool is_array(nb::handle source) {
  static nb::handle ndarray;  // guarded by the GIL, and never freed
  if (!ndarray) ndarray = nb::object(nb::module_::import_("numpy").attr("ndarray")).release();
  return source.type().is(ndarray);
}

template <class Item>
Column copy_of(const Array& array) {
  std::vector<double> hi(array.size()), lo(std::is_integral_v<Item> ? hi.size() : 0);
  const ptrdiff_t stride = array.stride(0);
  const char* const bytes = array.bytes();
  for (size_t i = 0; i < hi.size(); ++i) {
    Item item;
    std::memcpy(&item, bytes + ptrdiff_t(i) * stride, sizeof item);
    if constexpr (std::is_integral_v<Item>) {
      const Wide wide = widen_in_lanes(item);
      hi[i] = wide.hi, lo[i] = wide.lo;
    } else {
      hi[i] = item;
    }
  }
  return Column(std::move(hi), std::move(lo));
}

// A contiguous float64 array is read in place, and must outlive the column.
bool read_column(Column& column, nb::handle source, bool typed, nb::handle split) {
  if (PyList_CheckExact(source.ptr()) || PyTuple_CheckExact(source.ptr())) {
    column.reserve(nb::len(source));
    for (nb::handle item : source) {
      if (!append_item(column, item, typed, split)) return false;
    }
    return true;
  }
  if (typed || !is_array(source)) return false;
  const Array array(source);
  if (array.dimensions() != 1 || array.swapped()) return false;
  if (is_packed(array, 'f')) return column = Column(array.items<const double>()), true;
  if (array.kind() == 'f' && array.item_size() == 8) return column = copy_of<double>(array), true;
  if (array.kind() == 'f' && array.item_size() == 4) return column = copy_of<float>(array), true;
  if (array.kind() == 'i' && array.item_size() == 8) return column = copy_of<int64_t>(array), true;
  return false;
}

// Turns knots round if their positions strictly descend. They must be sums of two doubles.
void turn_if_falling(Column& positions, Column& values) {
  const size_t size = positions.size();
  if (size < 2 || size != values.size() || !positions.binary() || !values.binary()) return;
  for (size_t i = 1; i < size; ++i) {
    if (!precedes(positions.near(i), positions.near(i - 1))) return;
  }
  for (Column* column : {&positions, &values}) {
    Column turned;
    turned.reserve(size);
    for (size_t i = size; i-- > 0;) turned.append(column->near(i));
    *column = std::move(turned);
  }
}

std::optional<Polyline> line_through(Column positions, Column values, std::optional<double> left,
                                     std::optional<double> right) {
  turn_if_falling(positions, values);
  Polyline line(std::move(positions), std::move(values), left, right);
  return line.well_formed() ? std::optional(std::move(line)) : std::nullopt;
}

std::optional<Polyline> make_polyline(nb::handle xs, nb::handle ys, std::optional<double> left,
                                      std::optional<double> right, bool typed, nb::handle split_x,
                                      nb::handle split_y) {
  Column positions, values;
  if (!read_column(positions, xs, false, split_x) || !read_column(values, ys, typed, split_y))
    return std::nullopt;
  return line_through(std::move(positions), std::move(values), left, right);
}

std::optional<double> value_at(const Polyline& line, nb::handle point) {
  const auto plain = read_plain(point);
  return plain ? line.at(*plain) : std::nullopt;
}

// `points` holds float64, int64 or times.
std::vector<size_t> evaluate(const Polyline& line, const Array& points, const Array& values) {
  require(values.kind() == 'f' && values.size() == points.size(), "each point needs a float64 for its value");
  std::optional<Unlocked> unlocked;
  if (points.size() > kWorthReleasingLock) unlocked.emplace();
  if (points.kind() == 'f') return line.evaluate(points.items<const double>(), values.items<double>().data());
  return line.evaluate(points.items<const int64_t>(), values.items<double>().data(), points.kind() != 'i');
}

bool read_end(nb::handle given, std::optional<double>& end) {
  if (given.is_none()) return true;
  if (const auto value = read_plain(given)) end = std::isnan(value->hi) ? kNan : value->hi + 0.0;
  return end.has_value();
}

// The values at an array of points. `empty` makes an array from its shape. With a `period` above 0, the
// points are wrapped first.
nb::object values_at_array(const Polyline& line, nb::handle x, const Array& points, double period,
                           nb::handle empty) {
  const nb::object values =
      empty(points.dimensions() == 1 ? nb::int_(points.size()) : nb::object(x.attr("shape")));
  const Array out(values);
  if (period == 0) return evaluate(line, points, out).empty() ? values : nb::none();
  const bool are_floats = points.kind() == 'f';
  const double* const floats = points.items<const double>().data();
  const int64_t* const integers = points.items<const int64_t>().data();
  const std::span<double> wrapped = out.items<double>();
  for (size_t i = 0; i < wrapped.size(); ++i) {
    const Wide point = are_floats ? widen(floats[i]) : widen(integers[i]);
    if (point.lo != 0) return nb::none();
    wrapped[i] = wrap(point.hi, period);
  }
  return evaluate(line, out, out).empty() ? values : nb::none();
}

// The same at a number, or at a list or another array of them.
nb::object values_at(const Polyline& line, nb::handle x, double period, nb::handle empty) {
  if (const auto point = read_plain(x)) {
    if (period == 0) return nb::cast(line.at(*point));
    return point->lo == 0 ? nb::cast(line.at(widen(wrap(point->hi, period)))) : nb::none();
  }
  Column listed;
  if (!read_column(listed, x, false, nb::none()) || !listed.plain()) return nb::none();
  const nb::object copy = empty(listed.size());
  const Array points(copy);
  std::copy_n(listed.rounded(), listed.size(), points.items<double>().data());
  return values_at_array(line, copy, points, period, empty);
}

// The positions in place, if they are integers or times of the same type as the points `x`.
std::optional<Column> ticks_like(nb::handle x, const Array& points, nb::handle xp) {
  const char kind = points.kind();
  if (!(kind == 'i' || kind == 'm' || kind == 'M') || !is_packed(points, kind) || !is_array(xp))
    return std::nullopt;
  const Array knots(xp);
  if (!is_packed(knots, kind) || knots.dimensions() != 1 || knots.size() == 0) return std::nullopt;
  const auto ticks = knots.items<const int64_t>();
  // In order, a NaT would be at one end.
  if (kind != 'i' &&
      (!x.attr("dtype").equal(xp.attr("dtype")) || std::min(ticks.front(), ticks.back()) == kNotATime))
    return std::nullopt;
  return Column(ticks);
}

// All of an ordinary `interp` call, which for a short table takes less time than a few NumPy calls.
nb::object interp(nb::handle x, nb::handle xp, nb::handle fp, nb::handle left, nb::handle right,
                  nb::handle period, nb::handle empty) {
  std::optional<double> below, above, length;
  if (!read_end(left, below) || !read_end(right, above)) return nb::none();
  if (!period.is_none()) {
    const auto given = read_plain(period);
    if (!given || given->lo != 0) return nb::none();
    length = std::abs(given->hi);
  }
  const Array points = is_array(x) ? Array(x) : Array();
  if (points && points.dimensions() == 0) return nb::none();
  std::optional<Column> positions = points && !length ? ticks_like(x, points, xp) : std::nullopt;
  const bool in_place = positions || (points && (is_packed(points, 'f') || is_packed(points, 'i')));
  Column values;
  if ((!positions && !read_column(positions.emplace(), xp, false, nb::none())) ||
      !read_column(values, fp, false, nb::none()))
    return nb::none();
  const auto line = length ? periodic_line(*positions, values, *length)
                           : line_through(std::move(*positions), std::move(values), below, above);
  if (!line) return nb::none();
  return in_place ? values_at_array(*line, x, points, length.value_or(0), empty)
                  : values_at(*line, x, length.value_or(0), empty);
}

std::vector<size_t> along_axis(const Array& x, const Array& xp, const Array& fp, const Array& results,
                               std::optional<double> left, std::optional<double> right, bool omit,
                               bool for_narrowing) {
  const int last = results.dimensions() - 1;
  const Array& points = x ? x : xp;
  for (const Array* array : {&points, &xp, &fp, &results}) {
    const bool agrees =
        last >= 0 && array->dimensions() == last + 1 &&
        std::equal(results.layout().shape, results.layout().shape + last, array->layout().shape);
    require(agrees && !array->swapped() && (array->item_size() == 8 || array->item_size() == 4),
            "the tables must have the same columns, of 4 or 8 bytes");
  }
  require(xp.extent(last) == fp.extent(last) && points.extent(last) == results.extent(last),
          "each position needs a value, and each point a result");
  return unlocked([&] { return interp_columns({x, xp, fp, results, left, right, omit, for_narrowing}); });
}

void bend_rates(const std::vector<Arc>& arcs, const Array& bounds, const Array& steps, const Array& rates) {
  require(!arcs.empty() && bounds.size() == 2 * arcs.size() && steps.size() == rates.size(),
          "each arc needs two bounds, and each step a rate");
  const Unlocked guard;
  const double* const limits = bounds.items<const double>().data();
  if (steps.kind() == 'f')
    return bend(arcs, limits, steps.items<const double>(), rates.items<double>().data());
  bend(arcs, limits, steps.items<const int64_t>(), rates.items<double>().data());
}

}  // namespace
}  // namespace exactile::curves

namespace exactile {

void bind_curves(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<curves::Polyline>(module, "Polyline")
      .def("at", curves::value_at, "point"_a.none())
      .def("evaluate", curves::evaluate);
  nb::enum_<curves::Shape>(module, "Shape")
      .value("cosine", curves::Shape::cosine)
      .value("sqrt", curves::Shape::sqrt)
      .value("inverse_sqrt", curves::Shape::inverse_sqrt)
      .value("exponential", curves::Shape::exponential)
      .value("power", curves::Shape::power);
  nb::class_<curves::Arc>(module, "Arc")
      .def(nb::init<curves::Shape, bool, double, double, double, double, double, double, double, double>())
      .def("rate", &curves::Arc::rate);
  module.def("interp_columns", curves::along_axis, "x"_a.none(), "xp"_a, "fp"_a, "results"_a, "left"_a.none(),
             "right"_a.none(), "omit"_a, "for_narrowing"_a);
  module.def("bend", curves::bend_rates);
  module.def("polyline", curves::make_polyline, "xs"_a, "ys"_a, "left"_a.none(), "right"_a.none(), "typed"_a,
             "split_x"_a, "split_y"_a, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>());
  module.def("interp", curves::interp, "x"_a.none(), "xp"_a.none(), "fp"_a.none(), "left"_a.none(),
             "right"_a.none(), "period"_a.none(), "empty"_a);
}

}  // namespace exactile

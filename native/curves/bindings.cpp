// Reading Python's numbers and arrays into a `Polyline`. Whatever isn't understood here gives None,
// and Python then converts it, names its fault or computes the answer itself.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <string_view>

#include "curves/arc.hpp"
#include "curves/periodic.hpp"
#include "curves/polyline.hpp"
#include "runtime/array.hpp"
#include "runtime/bindings.hpp"

namespace nb = nanobind;

namespace exactile::curves {
namespace {

// An object's memory, if it is contiguous and aligned.
class Buffer {
 public:
  explicit Buffer(nb::handle source, int flags = 0) {
    held_ = PyObject_GetBuffer(source.ptr(), &view_, flags | PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == 0;
    if (!held_) PyErr_Clear();
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() {
    if (held_) PyBuffer_Release(&view_);
  }

  bool floats() const { return holds("d"); }
  bool integers() const { return holds("l") || holds("q"); }
  int dimensions() const { return view_.ndim; }

  template <class Item>
  std::span<Item> items() const {
    return {static_cast<Item*>(view_.buf), size_t(view_.len) / sizeof(Item)};
  }

 private:
  bool holds(std::string_view format) const {
    return held_ && view_.itemsize == 8 && view_.format == format && uintptr_t(view_.buf) % 8 == 0;
  }

  Py_buffer view_;
  bool held_;
};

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

// A float64 array is read in place, and must outlive the column.
bool read_column(Column& column, nb::handle source, bool typed, nb::handle split) {
  if (PyList_CheckExact(source.ptr()) || PyTuple_CheckExact(source.ptr())) {
    column.reserve(nb::len(source));
    for (nb::handle item : source) {
      if (!append_item(column, item, typed, split)) return false;
    }
    return true;
  }
  if (typed || !is_array(source)) return false;
  const Buffer buffer(source);
  if (buffer.floats() && buffer.dimensions() == 1) return column = Column(buffer.items<const double>()), true;
  if (!buffer.integers()) return false;
  const auto items = buffer.items<const int64_t>();
  if (buffer.dimensions() != 1) return false;
  column.reserve(items.size());
  for (const int64_t item : items) column.append(widen(item));
  return true;
}

std::optional<Polyline> make_polyline(nb::handle xs, nb::handle ys, std::optional<double> left,
                                      std::optional<double> right, bool typed, nb::handle split_x,
                                      nb::handle split_y) {
  Column positions, values;
  if (!read_column(positions, xs, false, split_x) || !read_column(values, ys, typed, split_y))
    return std::nullopt;
  Polyline line(std::move(positions), std::move(values), left, right);
  return line.well_formed() ? std::optional(std::move(line)) : std::nullopt;
}

std::optional<double> value_at(const Polyline& line, nb::handle point) {
  const auto plain = read_plain(point);
  return plain ? line.at(*plain) : std::nullopt;
}

template <class Point>
std::vector<size_t> evaluate_into(const Polyline& line, std::span<const Point> points, nb::handle values) {
  const Buffer out(values, PyBUF_WRITABLE);
  if (!out.floats() || out.items<double>().size() != points.size()) {
    throw nb::type_error("each point needs a contiguous float64 for its value");
  }
  std::optional<Unlocked> unlocked;
  if (points.size() > Block::kSize) unlocked.emplace();
  return line.evaluate(points, out.items<double>().data());
}

std::vector<size_t> evaluate(const Polyline& line, nb::handle points, nb::handle values) {
  const Buffer in(points);
  if (in.floats()) return evaluate_into(line, in.items<const double>(), values);
  if (in.integers()) return evaluate_into(line, in.items<const int64_t>(), values);
  throw nb::type_error("evaluate takes contiguous float64 or int64 points");
}

bool read_end(nb::handle given, std::optional<double>& end) {
  if (given.is_none()) return true;
  if (const auto value = read_plain(given)) end = std::isnan(value->hi) ? kNan : value->hi + 0.0;
  return end.has_value();
}

// The values at `x`, which is a number, a list or an array. `empty` makes an array from its shape. With a
// `period` above 0, the points are wrapped first.
nb::object values_at(const Polyline& line, nb::handle x, double period, nb::handle empty) {
  if (const auto point = read_plain(x)) {
    if (period == 0) return nb::cast(line.at(*point));
    return point->lo == 0 ? nb::cast(line.at(widen(wrap(point->hi, period)))) : nb::none();
  }
  const auto results = [&](auto points, nb::handle shape) -> nb::object {
    const nb::object values = empty(shape);
    if (period == 0) return evaluate_into(line, points, values).empty() ? values : nb::none();
    const Buffer out(values, PyBUF_WRITABLE);
    if (!out.floats() || out.items<double>().size() != points.size()) return nb::none();
    double* wrapped = out.items<double>().data();
    for (const auto item : points) {
      const Wide point = widen(item);
      if (point.lo != 0) return nb::none();
      *wrapped++ = wrap(point.hi, period);
    }
    return evaluate_into(line, out.items<const double>(), values).empty() ? values : nb::none();
  };
  if (is_array(x)) {
    const Buffer in(x);
    if (!(in.floats() || in.integers()) || in.dimensions() == 0) return nb::none();
    const nb::object shape =
        in.dimensions() == 1 ? nb::int_(in.items<double>().size()) : nb::object(x.attr("shape"));
    return in.floats() ? results(in.items<const double>(), shape) : results(in.items<const int64_t>(), shape);
  }
  Column listed;
  if (!read_column(listed, x, false, nb::none()) || !listed.plain()) return nb::none();
  return results(std::span(listed.rounded(), listed.size()), nb::int_(listed.size()));
}

// All of an ordinary `interp` call, which for a short table takes less time than a few NumPy calls.
nb::object interp(nb::handle x, nb::handle xp, nb::handle fp, nb::handle left, nb::handle right,
                  nb::handle period, nb::handle empty) {
  std::optional<double> below, above;
  if (!read_end(left, below) || !read_end(right, above)) return nb::none();
  if (period.is_none()) {
    const auto line = make_polyline(xp, fp, below, above, false, nb::none(), nb::none());
    return line ? values_at(*line, x, 0, empty) : nb::none();
  }
  const auto length = read_plain(period);
  Column positions, values;
  if (!length || length->lo != 0 || !read_column(positions, xp, false, nb::none()) ||
      !read_column(values, fp, false, nb::none()))
    return nb::none();
  const auto line = periodic_line(positions, values, std::abs(length->hi));
  return line ? values_at(*line, x, std::abs(length->hi), empty) : nb::none();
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
  module.def("bend", curves::bend_rates);
  module.def("polyline", curves::make_polyline, "xs"_a, "ys"_a, "left"_a.none(), "right"_a.none(), "typed"_a,
             "split_x"_a, "split_y"_a, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>());
  module.def("interp", curves::interp, "x"_a.none(), "xp"_a.none(), "fp"_a.none(), "left"_a.none(),
             "right"_a.none(), "period"_a.none(), "empty"_a);
}

}  // namespace exactile

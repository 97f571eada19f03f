// Reading Python's numbers and arrays into a `Polyline`. Whatever isn't understood here gives None,
// and Python then converts it, names its fault or computes the answer itself.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <string_view>

#include "curves/polyline.hpp"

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
  if (PyFloat_Check(number.ptr())) return widen(PyFloat_AS_DOUBLE(number.ptr()));
  if (!PyLong_Check(number.ptr())) return std::nullopt;
  int overflow;
  const int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  return overflow ? std::nullopt : std::optional(widen(value));
}

bool append_item(Column& column, nb::handle item, bool typed, nb::handle split) {
  if (typed && PyFloat_Check(item.ptr())) {
    if (const auto number = as_typed(PyFloat_AS_DOUBLE(item.ptr()))) return column.append(*number), true;
  } else if (const auto value = read_plain(item)) {
    return column.append(*value), true;
  }
  if (split.is_none()) return false;
  const auto parts = nb::cast<std::optional<std::array<double, 6>>>(split(item));
  if (parts) column.append(std::bit_cast<Number>(*parts));
  return parts.has_value();
}

bool read_column(Column& column, nb::handle source, bool typed, nb::handle split) {
  if (PyList_CheckExact(source.ptr()) || PyTuple_CheckExact(source.ptr())) {
    column.reserve(nb::len(source));
    for (nb::handle item : source) {
      if (!append_item(column, item, typed, split)) return false;
    }
    return true;
  }
  // A subclass of ndarray may mean more than its memory says, as a masked array does.
  if (typed || std::string_view(Py_TYPE(source.ptr())->tp_name) != "numpy.ndarray") return false;
  const Buffer buffer(source);
  if (!(buffer.floats() || buffer.integers()) || buffer.dimensions() != 1) return false;
  const auto append_all = [&](auto items) {
    column.reserve(items.size());
    for (const auto item : items) column.append(widen(item));
  };
  buffer.floats() ? append_all(buffer.items<const double>()) : append_all(buffer.items<const int64_t>());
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

std::vector<size_t> evaluate(const Polyline& line, nb::handle points, nb::handle values) {
  const Buffer in(points), out(values, PyBUF_WRITABLE);
  if (!(in.floats() || in.integers()) || !out.floats() ||
      in.items<double>().size() != out.items<double>().size()) {
    throw nb::type_error("evaluate takes contiguous float64 or int64 points, and as many float64 values");
  }
  const nb::gil_scoped_release unlocked;
  double* const results = out.items<double>().data();
  return in.floats() ? line.evaluate(in.items<const double>(), results)
                     : line.evaluate(in.items<const int64_t>(), results);
}

}  // namespace
}  // namespace exactile::curves

namespace exactile {

void bind_curves(nb::module_& module) {
  using namespace nb::literals;
  // Frameworks' caches keep curves alive past the interpreter's end, which is no leak to report.
  nb::set_leak_warnings(false);
  nb::class_<curves::Polyline>(module, "Polyline")
      .def("at", curves::value_at, "point"_a.none())
      .def("evaluate", curves::evaluate);
  module.def("polyline", curves::make_polyline, "xs"_a.none(), "ys"_a.none(), "left"_a = nb::none(),
             "right"_a = nb::none(), "typed"_a = false, "split_x"_a = nb::none(), "split_y"_a = nb::none());
}

}  // namespace exactile

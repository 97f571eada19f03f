// Reading the arguments of an everyday call. Each reader gives up on anything unusual.
#pragma once

#include <cmath>
#include <numeric>

#include "columns/arrow.hpp"
#include "exact/wide.hpp"
#include "percentiles/slices.hpp"
#include "percentiles/wanted.hpp"
#include "runtime/array.hpp"

namespace exactile::direct {

namespace nb = nanobind;

// Never freed: they must outlive every call, and the interpreter may be gone before our destructors run.
inline struct Handles {
  nb::handle ndarray, empty, contiguous, float64, one_float, definitions, no_default, no_axis;
  nb::handle numpy, dtype, pandas, values, polars, series, pyarrow, array, chunked_array, export_array,
      export_stream, masked, masked_array;  // names
  double* the_float;
} python;

// Empty for anything but a str.
inline std::string_view text_of(nb::handle object) {
  Py_ssize_t size = 0;
  const char* const text =
      PyUnicode_CheckExact(object.ptr()) ? PyUnicode_AsUTF8AndSize(object.ptr(), &size) : "";
  if (!text) throw nb::python_error();
  return {text, size_t(size)};
}

// Nothing for anything but an int from `least` to `most`.
inline std::optional<int64_t> int_within(nb::handle object, int64_t least, int64_t most) {
  int overflow = !PyLong_CheckExact(object.ptr());
  const int64_t number = overflow ? 0 : PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  return overflow || number < least || number > most ? std::nullopt : std::optional(number);
}

// Whether `object` is of a class of a library, which is not imported to find out.
inline bool is_instance(nb::handle object, nb::handle library, nb::handle name) {
  const nb::handle module = PyDict_GetItem(PyImport_GetModuleDict(), library.ptr());
  const nb::object type = module ? nb::getattr(module, name, nb::none()) : nb::none();
  return PyType_Check(type.ptr()) &&
         PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr()));
}

template <class Struct>
Struct& in_capsule(nb::handle capsule, const char* name) {
  void* const pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (!pointer) throw nb::python_error();
  return *static_cast<Struct*>(pointer);
}

inline bool holds_numbers(const View& array) {
  return (array.kind() == 'f' || array.kind() == 'i' || array.kind() == 'u') && array.item_size() <= 8 &&
         !array.swapped();
}

// Nothing unless the array is of plain integers or floats. Metadata may name an extension type.
inline std::optional<Slice> read_arrow(const ArrowSchema& schema, const ArrowArray& array) {
  constexpr std::string_view kFormats = "csilCSILefg", kKinds = "iiiiuuuufff", kSizes = "12481248248";
  const size_t found = kFormats.find(schema.format[0]);
  if (found == kFormats.npos || schema.format[1] || schema.dictionary || schema.metadata || array.length == 0)
    return std::nullopt;
  const ItemType type(kKinds[found], size_t(kSizes[found] - '0'));
  const Values all(type, static_cast<const char*>(array.buffers[1]), ptrdiff_t(type.size),
                   size_t(array.offset + array.length));
  return Slice{all.part(size_t(array.offset), size_t(array.length)),
               array.null_count ? Gaps(array.buffers[0], size_t(array.offset)) : Gaps()};
}

// Reads one container as a slice, and keeps its memory alive.
class Input {
 public:
  explicit Input(nb::handle source)
      : is_sequence(PyList_CheckExact(source.ptr()) || PyTuple_CheckExact(source.ptr())), source_(source) {
    if (source.type().is(python.ndarray)) array = Array(source);
  }

  // A list or tuple of all floats or all int64, or an ndarray that is one run of numbers.
  std::optional<Values> read_numbers() {
    if (is_sequence)
      return PyList_CheckExact(source_.ptr()) ? read_items(nb::borrow<nb::list>(source_))
                                              : read_items(nb::borrow<nb::tuple>(source_));
    const bool is_plain =
        array && (holds_numbers(array) ||
                  (takes_times && (array.kind() == 'm' || array.kind() == 'M') && !array.swapped()));
    if (!is_plain || array.dimensions() == 0) return std::nullopt;
    if (array.dimensions() == 1) return Values(array);
    if (!array.contiguous()) return std::nullopt;
    return Values(ItemType(array), array.bytes(), ptrdiff_t(array.item_size()), array.size());
  }

  // Those, or a column of Polars or PyArrow in one chunk.
  std::optional<Slice> read() {
    if (is_sequence || array) {
      const auto values = read_numbers();
      return values ? std::optional(Slice{*values}) : std::nullopt;
    }
    if (is_instance(source_, python.polars, python.series) ||
        is_instance(source_, python.pyarrow, python.chunked_array)) {
      capsules_ = source_.attr(python.export_stream)();
      const ArrowArray* const chunk =
          column_.emplace(in_capsule<ArrowArrayStream>(capsules_, "arrow_array_stream")).only_chunk();
      return chunk ? read_arrow(column_->schema(), *chunk) : std::nullopt;
    }
    if (!is_instance(source_, python.pyarrow, python.array)) return std::nullopt;
    capsules_ = source_.attr(python.export_array)();
    return read_arrow(in_capsule<ArrowSchema>(capsules_[0], "arrow_schema"),
                      in_capsule<ArrowArray>(capsules_[1], "arrow_array"));
  }

  const bool is_sequence;
  bool takes_times = false;
  Array array;

 private:
  template <class Sequence>
  std::optional<Values> read_items(const Sequence& sequence) {
    const size_t count = sequence.size();
    int64_t* item = items_.room(count);
    const bool floats = count && PyFloat_CheckExact(nb::handle(*sequence.begin()).ptr());
    for (const nb::handle object : sequence) {
      if (floats ? !PyFloat_CheckExact(object.ptr()) : !PyLong_CheckExact(object.ptr())) return std::nullopt;
      int overflow = 0;
      *item++ = floats ? std::bit_cast<int64_t>(PyFloat_AsDouble(object.ptr()))
                       : PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
      if (overflow) return std::nullopt;
    }
    return Values(ItemType(floats ? 'f' : 'i', 8), reinterpret_cast<const char*>(items_.data()), 8, count);
  }

  nb::handle source_;
  Scratch<int64_t, 256> items_;
  nb::object capsules_;
  std::optional<columns::ArrowColumn> column_;
};

// Floats and ints in range, alone or in a flat list, tuple or ndarray. Equal numbers of these types
// mean the same, whereas np.float32(0.1) and Fraction(0.1) each equal a float that means something else.
class Quantiles {
 public:
  bool read(nb::handle q, int scale) {
    scale_ = scale;
    scalar = !PyList_CheckExact(q.ptr()) && !PyTuple_CheckExact(q.ptr()) && !q.type().is(python.ndarray);
    if (scalar) return add(q);
    if (PyList_CheckExact(q.ptr())) return add_all(nb::borrow<nb::list>(q));
    if (PyTuple_CheckExact(q.ptr())) return add_all(nb::borrow<nb::tuple>(q));
    const Array array(q);
    return array.dimensions() == 1 && holds_numbers(array) &&
           (array.kind() != 'f' || array.item_size() == 8) &&
           add_all(nb::borrow<nb::list>(q.attr("tolist")()));
  }

  bool set(std::initializer_list<Quantile> own) {
    std::copy(own.begin(), own.end(), quantiles_.room(count_ = own.size()));
    return true;
  }

  std::span<const Quantile> all() const { return {quantiles_.data(), count_}; }
  bool scalar = false;

 private:
  template <class Sequence>
  bool add_all(const Sequence& sequence) {
    quantiles_.room(sequence.size());
    for (const nb::handle item : sequence) {
      if (!add(item)) return false;
    }
    return count_ > 0;
  }

  bool add(nb::handle q) {
    int overflow = 0;
    const bool is_float = PyFloat_CheckExact(q.ptr()) || q.type().is(python.float64);
    if (!is_float && !PyLong_CheckExact(q.ptr())) return false;
    const double number =
        is_float ? PyFloat_AsDouble(q.ptr()) : double(PyLong_AsLongLongAndOverflow(q.ptr(), &overflow));
    const auto quantile = meant_quantile(number, scale_);
    if (quantile) quantiles_.data()[count_++] = *quantile;
    return quantile && !overflow;
  }

  Scratch<Quantile, 8> quantiles_;
  size_t count_ = 0;
  int scale_ = 1;
};

// Nothing where a weight is an error, or is a whole float that need not be the integer that was typed.
inline std::optional<Weights> checked_weights(const Values& values, const Definition& definition) {
  Weights weights{values, std::nullopt};
  const bool floats = values.type.kind == 'f';
  if (floats && values.type.size < 4) return std::nullopt;
  bool valid = true, whole = true;
  double largest = 0, block[kBlock];
  for (size_t begin = 0; begin < values.size; begin += kBlock) {
    const size_t count = std::min(kBlock, values.size - begin);
    if (floats) {
      weights.read_floats(begin, count, block);
    } else {
      uint64_t units[kBlock];
      weights.read_units(begin, count, units);
      for (size_t at = 0; at < count; ++at) block[at] = double(int64_t(units[at]));
    }
    // Floats that are not negative order as their bits do, and those that are lie above them all.
    uint64_t most = 0;
    for (size_t at = 0; at < count; ++at) most = std::max(most, std::bit_cast<uint64_t>(block[at]));
    valid &= most < std::bit_cast<uint64_t>(kInfinity);
    largest = std::max(largest, std::bit_cast<double>(most));
    for (size_t at = 0; floats && whole && at < count; ++at) whole = block[at] == std::floor(block[at]);
  }
  if (!valid || largest == 0) return std::nullopt;
  if (!whole) weights.exponent = Weights::exponent_for(largest);
  const bool usable =
      whole ? !floats || largest <= (values.type.wide() ? 0x1p53 : 0x1p24) : definition.takes_real_weights;
  return usable ? std::optional(weights) : std::nullopt;
}

// An ndarray with the axes that are reduced made into one, at the end.
class AxesLast {
 public:
  static constexpr int kMostDimensions = 8;

  // `axis` is None, an int or a tuple of them, and the array has up to kMostDimensions.
  bool read(nb::handle source, const View& array, nb::handle axis) {
    const int dimensions = array.dimensions();
    const auto add = [&](nb::handle item) {
      const auto index = int_within(item, -dimensions, dimensions - 1);
      return index && !std::exchange(is_reduced[(*index + dimensions) % dimensions], true);
    };
    if (axis.is_none()) {
      std::fill_n(is_reduced, dimensions, true);
    } else if (PyTuple_CheckExact(axis.ptr())) {
      for (const nb::handle item : nb::borrow<nb::tuple>(axis)) {
        if (!add(item)) return false;
      }
    } else if (!add(axis)) {
      return false;
    }
    arrange(source, array);
    return true;
  }

  View view() const { return merged_ ? View(merged_) : View(&layout_); }
  bool is_reduced[kMostDimensions] = {};

 private:
  void arrange(nb::handle source, const View& array) {
    const int dimensions = array.dimensions(),
              outer = int(std::count(is_reduced, is_reduced + dimensions, false));
    // Within a slice, the order of the values' memory is the least likely to need a copy.
    int order[kMostDimensions];
    std::iota(order, order + dimensions, 0);
    const auto key = [&](int axis) {
      return std::pair(is_reduced[axis], is_reduced[axis] ? -std::abs(array.stride(axis)) : axis);
    };
    std::ranges::partial_sort(order, order + dimensions, order + dimensions, {}, key);
    layout_ = array.layout();
    layout_.shape = shape_, layout_.strides = strides_;
    for (int at = 0; at < dimensions; ++at)
      shape_[at] = intptr_t(array.extent(order[at])), strides_[at] = array.stride(order[at]);
    if (outer + 1 == dimensions) return;
    nb::list axes, shape;
    for (int at = 0; at < dimensions; ++at) axes.append(order[at]);
    for (int at = 0; at <= outer; ++at) shape.append(at < outer ? shape_[at] : -1);
    merged_ = Array(source.attr("transpose")(axes).attr("reshape")(shape));
  }

  View::Layout layout_;
  intptr_t shape_[kMostDimensions], strides_[kMostDimensions];
  Array merged_;  // where there is not just one axis to reduce
};

}  // namespace exactile::direct

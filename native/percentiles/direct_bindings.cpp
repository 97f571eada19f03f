#include "percentiles/direct_bindings.hpp"

#include <cmath>

#include "columns/arrow.hpp"
#include "percentiles/solve.hpp"
#include "runtime/array.hpp"
#include "runtime/bindings.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace exactile {
namespace {

constexpr size_t kWorthReleasingLock = 8192;
constexpr int kMostDimensions = 8;

// Never freed: they must outlive every call, and the interpreter may be gone before our destructors run.
struct Handles {
  nb::handle ndarray, empty, float64, one_float, definitions;
  nb::handle numpy, dtype, pandas, values, polars, series, pyarrow, array, chunked_array, export_array,
      export_stream;  // names
  double* the_float;
} python;

void set_definitions(nb::dict definitions) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  const auto kept = [&](const char* name) { return nb::object(numpy.attr(name)).release(); };
  const auto name = PyUnicode_InternFromString;
  const nb::handle one_float = numpy.attr("empty")(1).release();
  python = {kept("ndarray"),
            kept("empty"),
            kept("float64"),
            one_float,
            definitions.release(),
            name("numpy"),
            name("dtype"),
            name("pandas"),
            name("values"),
            name("polars"),
            name("Series"),
            name("pyarrow"),
            name("Array"),
            name("ChunkedArray"),
            name("__arrow_c_array__"),
            name("__arrow_c_stream__"),
            Array(one_float).items<double>().data()};
}

// Indexing an array is far quicker than calling np.float64. The GIL guards that array.
nb::object numpy_float(double value) {
  *python.the_float = value;
  PyObject* const scalar = PySequence_GetItem(python.one_float.ptr(), 0);
  if (!scalar) throw nb::python_error();
  return nb::steal(scalar);
}

// Whether `object` is of a class of a library, which is not imported to find out.
bool is_instance(nb::handle object, nb::handle library, nb::handle name) {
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

bool holds_numbers(const View& array) {
  return (array.kind() == 'f' || array.kind() == 'i' || array.kind() == 'u') && array.item_size() <= 8 &&
         !array.swapped();
}

// Nothing unless the array is of plain integers or floats. Metadata may name an extension type.
std::optional<Slice> read_arrow(const ArrowSchema& schema, const ArrowArray& array) {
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
    if (!array || !holds_numbers(array) || array.dimensions() == 0) return std::nullopt;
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
std::optional<Weights> checked_weights(const Values& values, const Definition& definition) {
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

// An ndarray's layout with one axis moved to the end.
class AxisLast {
 public:
  AxisLast(const View& array, int axis) : layout_(array.layout()) {
    for (int to = 0; to < array.dimensions(); ++to) {
      const int from = to + 1 == array.dimensions() ? axis : to + (to >= axis);
      shape_[to] = intptr_t(array.extent(from));
      strides_[to] = array.stride(from);
    }
    layout_.shape = shape_;
    layout_.strides = strides_;
  }

  View view() const { return View(&layout_); }

 private:
  View::Layout layout_;
  intptr_t shape_[kMostDimensions], strides_[kMostDimensions];
};

class Call {
 public:
  // False where the options are not plain.
  bool read_options(nb::handle q, int scale, nb::handle method, nb::handle nan_policy) {
    const bool named = PyUnicode_CheckExact(method.ptr()) || PyLong_CheckExact(method.ptr());
    const nb::handle row = named ? PyDict_GetItem(python.definitions.ptr(), method.ptr()) : nullptr;
    if (!row || !quantiles_.read(q, scale)) return false;
    definition = nb::inst_ptr<Definition>(row);
    const auto policy_is = [&](const char* name) {
      return PyUnicode_CheckExact(nan_policy.ptr()) &&
             !PyUnicode_CompareWithASCIIString(nan_policy.ptr(), name);
    };
    return nan_policy.is_none() || (omit_nan = policy_is("omit")) || policy_is("propagate") ||
           (refuse_nan_ = policy_is("raise"));
  }

  nb::object of_slice(const Slice& slice, bool as_python) const {
    const ItemType source = slice.values.type, type = result_type(source);
    if (quantiles_.scalar && type.wide() && (type.kind == 'f' || as_python)) {
      int64_t bits;
      if (!fill(slice, source, slice.values.size, {type, reinterpret_cast<char*>(&bits), 0, 0}))
        return nb::none();
      if (type.kind == 'i') return nb::int_(bits);
      return as_python ? nb::float_(std::bit_cast<double>(bits)) : numpy_float(std::bit_cast<double>(bits));
    }
    const nb::object results = empty(nb::int_(quantiles_.all().size()), type);
    if (!fill(slice, source, slice.values.size,
              {type, Array(results).writable_bytes(), 0, ptrdiff_t(type.size)}))
      return nb::none();
    return quantiles_.scalar ? nb::object(results[0]) : results;
  }

  // The results have the axis of the quantiles, if any, and then those of `array` but its last.
  nb::object of_rows(const View& array) const {
    const Slices slices(array, {}, {}, std::nullopt, {});
    const ItemType type = result_type(slices.type());
    nb::list shape;
    if (!quantiles_.scalar) shape.append(quantiles_.all().size());
    for (int axis = 0; axis + 1 < array.dimensions(); ++axis) shape.append(array.extent(axis));
    const nb::object results = empty(shape, type);
    const Table table{type, Array(results).writable_bytes(), ptrdiff_t(type.size),
                      ptrdiff_t(slices.count() * type.size)};
    return fill(slices, slices.type(), array.size(), table) ? results : nb::none();
  }

  const Definition* definition = nullptr;
  bool has_default = false, omit_nan = false;

 private:
  ItemType result_type(const ItemType& source) const {
    return definition->picks() || source.kind == 'f' ? source : ItemType('f', 8);
  }

  static nb::object empty(nb::handle shape, const ItemType& type) {
    const char name[] = {type.kind, char('0' + type.size), 0};
    return type.kind == 'f' && type.wide() ? python.empty(shape) : python.empty(shape, &name[0]);
  }

  // False where any result is an error, a default, or needs Python's integers.
  template <class Data>
  bool fill(const Data& data, const ItemType& source, size_t size, const Table& table) const {
    const Wanted wanted(*definition, quantiles_.all());
    Answers answers(wanted, omit_nan, source, false, table);
    std::optional<Unlocked> unlocked;
    if (size >= kWorthReleasingLock) unlocked.emplace();
    solve(data, wanted, answers);
    const bool lacking =
        answers.any_undefined || (answers.any_empty && (has_default || table.type.kind != 'f'));
    return !(lacking || answers.any_left || (refuse_nan_ && answers.any_nans) || !answers.unsettled.empty());
  }

  Quantiles quantiles_;
  bool refuse_nan_ = false;
};

nb::object answer_directly(nb::handle source, nb::handle q, int scale, nb::handle axis, nb::handle method,
                           nb::handle weights, nb::handle nan_policy, bool has_default) {
  Call call;
  call.has_default = has_default;
  if (!call.read_options(q, scale, method, nan_policy)) return nb::none();
  // A pandas Series is read as its array, with NaN for its gaps. Weights would need their index checked.
  nb::object unwrapped;
  if (!source.type().is(python.ndarray) && !PyList_CheckExact(source.ptr()) && weights.is_none() &&
      is_instance(source, python.pandas, python.series)) {
    if (!is_instance(nb::getattr(source, python.dtype), python.numpy, python.dtype)) return nb::none();
    source = unwrapped = source.attr(python.values);
    if (!source.type().is(python.ndarray)) return nb::none();
    call.omit_nan |= nan_policy.is_none();
  }
  Input input(source);
  const int dimensions = input.array ? input.array.dimensions() : 1;
  if (!axis.is_none()) {
    int index;
    if (!PyLong_CheckExact(axis.ptr()) || !nb::try_cast(axis, index) || index < -dimensions ||
        index >= dimensions)
      return nb::none();
    if (dimensions > 1) {
      const bool plain = weights.is_none() && dimensions <= kMostDimensions && holds_numbers(input.array) &&
                         input.array.size();
      return plain ? call.of_rows(AxisLast(input.array, (index + dimensions) % dimensions).view())
                   : nb::none();
    }
  }

  std::optional<Slice> slice = input.read();
  if (!slice || slice->values.size == 0) return nb::none();
  if (weights.is_none()) return call.of_slice(*slice, input.is_sequence);
  Input beside(weights);
  const bool flat = dimensions == 1 && (!beside.array || beside.array.dimensions() == 1);
  const std::optional<Slice> amounts = flat ? beside.read() : std::nullopt;
  if (!amounts || amounts->gaps || amounts->values.size != slice->values.size) return nb::none();
  slice->weights = checked_weights(amounts->values, *call.definition);
  return slice->weights ? call.of_slice(*slice, input.is_sequence) : nb::none();
}

bool read_ratios(nb::handle q, int scale, const Array& ratios) {
  Quantiles quantiles;
  if (!quantiles.read(q, scale)) return false;
  const std::span<uint64_t> words = ratios.items<uint64_t>();
  require(words.size() == 4 * quantiles.all().size(), "each quantile needs four words");
  uint64_t* word = words.data();
  for (const auto [numerator, denominator] : quantiles.all()) {
    for (const u128 term : {numerator, denominator}) *word++ = uint64_t(term), *word++ = uint64_t(term >> 64);
  }
  return true;
}

}  // namespace

void bind_direct_calls(nb::module_& module) {
  module.def("set_definitions", set_definitions);
  module.def("answer_directly", answer_directly, "values"_a.none(), "q"_a.none(), "scale"_a, "axis"_a.none(),
             "method"_a.none(), "weights"_a.none(), "nan_policy"_a.none(), "has_default"_a);
  module.def("read_ratios", read_ratios);
}

}  // namespace exactile

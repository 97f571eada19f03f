#include "percentiles/shortcut.hpp"

#include <optional>

#include "percentiles/bracketing.hpp"
#include "percentiles/places.hpp"
#include "percentiles/results.hpp"
#include "runtime/buffer.hpp"

namespace nb = nanobind;

namespace exactile {
namespace {

constexpr size_t kOnStack = 1024;
constexpr size_t kWorthReleasingLock = 8192;
constexpr size_t kMostQuantiles = 128;
// From this size brackets beat a copy (`make bench`, the sizes suite), unless there are many of them.
constexpr size_t kBracketsFrom = 16384, kMostRanksInBrackets = 32;

// Never freed: they must outlive every call, and the interpreter may be gone before our destructors run.
struct NumPy {
  nb::handle ndarray, empty, float64, float64_dtype;
} numpy;

void import_numpy() {
  const nb::module_ module = nb::module_::import_("numpy");
  const auto kept = [&](const char* name) { return nb::object(module.attr(name)).release(); };
  numpy = {kept("ndarray"), kept("empty"), kept("float64"), module.attr("dtype")("f8").release()};
}

bool is_sequence(PyObject* object) { return PyList_CheckExact(object) || PyTuple_CheckExact(object); }

// np.float64 extends Python's float, and its constructor would take a fifth of a small call.
nb::object numpy_float(double value) {
  PyTypeObject* const type = reinterpret_cast<PyTypeObject*>(numpy.float64.ptr());
  PyObject* const scalar = type->tp_alloc(type, 0);
  if (!scalar) throw nb::python_error();
  reinterpret_cast<PyFloatObject*>(scalar)->ob_fval = value;
  return nb::steal(scalar);
}

template <class T>
class Scratch {
 public:
  explicit Scratch(size_t count) : data(count <= kOnStack ? stack_ : heap_.room(count)) {}

 private:
  T stack_[kOnStack];
  Buffer<T> heap_;

 public:
  T* const data;
};

// The leading fields of an ndarray, which NumPy's ABI fixes. Reading them for the commonest type saves
// the array interface's allocations, a fifth of a small call.
struct ArrayObject {
  PyObject header;
  const char* data;
  int dimensions;
  const intptr_t *shape, *strides;
  PyObject *base, *dtype;
};

// A one-dimensional array of numbers.
std::optional<Values> read_array(nb::handle input) {
  const auto& fields = *reinterpret_cast<const ArrayObject*>(input.ptr());
  if (fields.dimensions != 1) return std::nullopt;
  if (fields.dtype == numpy.float64_dtype.ptr()) {
    return Values(ItemType('f', 8), fields.data, fields.strides[0], size_t(fields.shape[0]));
  }
  const Array array(input);
  const bool numeric = array.kind() == 'f' || array.kind() == 'i' || array.kind() == 'u';
  if (!numeric || array.item_size() > 8 || array.swapped()) return std::nullopt;
  return Values(array);
}

// A sequence of all floats or all int64, copied into `items`.
std::optional<Values> read_sequence(PyObject* sequence, size_t count, int64_t* items) {
  PyObject** objects = PySequence_Fast_ITEMS(sequence);
  const bool floats = count && PyFloat_CheckExact(objects[0]);
  for (size_t at = 0; at < count; ++at) {
    if (floats ? !PyFloat_CheckExact(objects[at]) : !PyLong_CheckExact(objects[at])) return std::nullopt;
    int overflow = 0;
    items[at] = floats ? std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(objects[at]))
                       : PyLong_AsLongLongAndOverflow(objects[at], &overflow);
    if (overflow) return std::nullopt;
  }
  return Values(ItemType(floats ? 'f' : 'i', 8), reinterpret_cast<const char*>(items), 8, count);
}

// Equal numbers of these types mean the same. np.float32(0.1) and Fraction(0.1) each equal a float
// that means something else.
bool read_quantile(nb::handle q, double& number) {
  if (PyFloat_CheckExact(q.ptr()) || q.type().is(numpy.float64))
    return number = PyFloat_AS_DOUBLE(q.ptr()), true;
  int overflow = 0;
  if (PyLong_CheckExact(q.ptr()))
    return number = double(PyLong_AsLongAndOverflow(q.ptr(), &overflow)), !overflow;
  return false;
}

// How many quantiles the sequence `q` has, or 0 where it is not plain.
size_t read_quantiles(nb::handle q, double* numbers) {
  if (q.type().is(numpy.ndarray)) {
    const Array array(q);
    const bool plain = array.dimensions() == 1 && array.extent(0) <= kMostQuantiles &&
                       array.item_size() == 8 && (array.kind() == 'f' || array.kind() == 'i');
    return plain ? read_quantiles(q.attr("tolist")(), numbers) : 0;
  }
  const size_t count = is_sequence(q.ptr()) ? size_t(PySequence_Fast_GET_SIZE(q.ptr())) : 0;
  for (size_t at = 0; at < count; ++at) {
    if (at == kMostQuantiles || !read_quantile(PySequence_Fast_ITEMS(q.ptr())[at], numbers[at])) return 0;
  }
  return count;
}

template <class T>
bool compute(const Values& values, const Places& places, const ItemType& result, int64_t* results) {
  std::optional<nb::gil_scoped_release> unlocked;
  if (values.size >= kWorthReleasingLock) unlocked.emplace();
  const std::vector<size_t>& wanted = places.wanted;
  T found[2 * kMostQuantiles];
  if (values.size >= kBracketsFrom && wanted.size() <= kMostRanksInBrackets) {
    if (!select_by_brackets(values, wanted, found)) return false;
  } else {
    const Scratch<T> ordinals(values.size);
    if (values.read(0, values.size, ordinals.data) && values.type.can_be_missing()) return false;
    active_loops<T>().select(ordinals.data, values.size, wanted.data(), wanted.size());
    for (size_t at = 0; at < wanted.size(); ++at) found[at] = ordinals.data[wanted[at]];
  }

  const Interpolator between(values.type, result.size, false);
  for (size_t at = 0; at < places.ways.size(); ++at) {
    const T* lower = found + places.lower[at];
    const Way way = places.ways[at];
    const auto ordinal = places.picks ? *lower : between(*lower, lower[way.numerator != 0], way);
    if (!ordinal) return false;
    results[at] = *ordinal;
  }
  return true;
}

}  // namespace

nb::object shortcut(nb::handle input, nb::handle q, int scale, nb::handle method, nb::handle prepare) {
  if (!numpy.ndarray) import_numpy();
  const bool is_array = input.type().is(numpy.ndarray);
  if (!is_array && !is_sequence(input.ptr())) return nb::none();
  double qs[kMostQuantiles];
  const bool scalar = read_quantile(q, qs[0]);
  const size_t width = scalar ? 1 : read_quantiles(q, qs);
  if (width == 0) return nb::none();

  const size_t listed = is_array ? 0 : size_t(PySequence_Fast_GET_SIZE(input.ptr()));
  const Scratch<int64_t> sequence(listed);
  const std::optional<Values> values =
      is_array ? read_array(input) : read_sequence(input.ptr(), listed, sequence.data);
  if (!values || values->size == 0) return nb::none();
  const auto places = find_places(values->size, {qs, width}, scale, method, prepare);
  if (!places || places->ways.size() != width) return nb::none();

  const ItemType result = places->picks || values->type.kind == 'f' ? values->type : ItemType('f', 8);
  const bool is_float64 = result.kind == 'f' && result.wide();
  int64_t ordinals[kMostQuantiles];
  if (!(values->type.wide() ? compute<int64_t> : compute<int32_t>)(*values, *places, result, ordinals)) {
    return nb::none();
  }

  if (scalar && is_float64) {
    const double number = double_of_ordinal(ordinals[0]);
    return is_array ? numpy_float(number) : nb::float_(number);
  }
  if (scalar && !is_array) return nb::int_(ordinals[0]);
  const char dtype[] = {result.kind, char('0' + result.size), 0};
  const nb::object results = is_float64 ? numpy.empty(width) : numpy.empty(width, &dtype[0]);
  char* const items = Array(results).writable_bytes();
  for (size_t at = 0; at < width; ++at) write_item(result, ordinals[at], items + at * result.size);
  return scalar ? nb::object(results[0]) : results;
}

namespace {

enum Argument {
  kValues,
  kQ,
  kScale,
  kAxis,
  kOut,
  kMethod,
  kKeepdims,
  kWeights,
  kNanPolicy,
  kExact,
  kDefault
};

bool is_plain(PyObject* const* given) {
  const auto policy_is = [&](const char* name) {
    return PyUnicode_CheckExact(given[kNanPolicy]) &&
           !PyUnicode_CompareWithASCIIString(given[kNanPolicy], name);
  };
  return given[kAxis] == Py_None && given[kOut] == Py_None && given[kWeights] == Py_None &&
         given[kKeepdims] == Py_False && given[kExact] == Py_False &&
         (given[kNanPolicy] == Py_None || policy_is("omit") || policy_is("propagate") || policy_is("raise"));
}

// Not bound by nanobind, whose dispatcher is slower for arguments that may be None.
PyObject* reduce(PyObject* general_and_prepare, PyObject* const* given, Py_ssize_t count) {
  try {
    if (count == kDefault + 1 && is_plain(given)) {
      nb::object result = shortcut(given[kValues], given[kQ], nb::cast<int>(nb::handle(given[kScale])),
                                   given[kMethod], PyTuple_GET_ITEM(general_and_prepare, 1));
      if (!result.is_none()) return result.release().ptr();
    }
    return PyObject_Vectorcall(PyTuple_GET_ITEM(general_and_prepare, 0), given, size_t(count), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
  return nullptr;
}

}  // namespace

nb::object behind_shortcut(nb::handle general, nb::handle prepare) {
  static PyMethodDef definition = {"reduce", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(reduce)),
                                   METH_FASTCALL, nullptr};
  PyObject* const function = PyCFunction_New(&definition, nb::make_tuple(general, prepare).ptr());
  if (!function) throw nb::python_error();
  return nb::steal(function);
}

}  // namespace exactile

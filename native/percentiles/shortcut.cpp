#include "percentiles/shortcut.hpp"

#include <optional>

#include "percentiles/results.hpp"
#include "runtime/buffer.hpp"

namespace nb = nanobind;

namespace exactile {
namespace {

constexpr size_t kOnStack = 512;
constexpr size_t kWorthReleasingLock = 8192;

// Never freed: they must outlive every call, and the interpreter may be gone before our destructors run.
struct NumPy {
  nb::handle ndarray, empty, float64;
} numpy;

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

// Reads a sequence of all floats or all int64 into `items`. Returns NumPy's kind for them, or 0.
char read_sequence(PyObject* sequence, size_t count, int64_t* items) {
  PyObject** objects = PySequence_Fast_ITEMS(sequence);
  const bool floats = PyFloat_CheckExact(objects[0]);
  for (size_t at = 0; at < count; ++at) {
    if (floats ? !PyFloat_CheckExact(objects[at]) : !PyLong_CheckExact(objects[at])) return 0;
    int overflow = 0;
    items[at] = floats ? std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(objects[at]))
                       : PyLong_AsLongLongAndOverflow(objects[at], &overflow);
    if (overflow) return 0;
  }
  return floats ? 'f' : 'i';
}

}  // namespace

Shortcut::Shortcut(size_t count, std::vector<size_t> ranks, const std::vector<int64_t>& numerators,
                   const std::vector<int64_t>& denominators, bool picks, bool scalar)
    : count_(count), ranks_(std::move(ranks)), wanted_(ranks_), picks_(picks), scalar_(scalar) {
  require(!ranks_.empty() && numerators.size() == ranks_.size() && denominators.size() == ranks_.size(),
          "each rank needs a fraction");
  for (size_t at = 0; at < ranks_.size(); ++at) {
    ways_.push_back({numerators[at], denominators[at]});
    require(ways_.back().valid(), "a fraction is out of the kernel's range");
    if (numerators[at]) wanted_.push_back(ranks_[at] + 1);
  }
  std::sort(wanted_.begin(), wanted_.end());
  require(wanted_.back() < count, "a rank lies past the end");
  if (!numpy.ndarray) {
    const nb::module_ module = nb::module_::import_("numpy");
    const auto kept = [&](const char* name) { return nb::object(module.attr(name)).release(); };
    numpy = {kept("ndarray"), kept("empty"), kept("float64")};
  }
}

template <class T>
bool Shortcut::compute(const Values& values, const ItemType& result, int64_t* results) const {
  std::optional<nb::gil_scoped_release> unlocked;
  if (count_ >= kWorthReleasingLock) unlocked.emplace();
  const Scratch<T> ordinals(count_);
  if (values.read(0, count_, ordinals.data) && values.type.can_be_missing()) return false;
  active_loops<T>().select(ordinals.data, count_, wanted_.data(), wanted_.size());

  const Interpolator between(values.type, result.size, false);
  for (size_t at = 0; at < ranks_.size(); ++at) {
    const T* lower = ordinals.data + ranks_[at];
    const auto ordinal = picks_ ? *lower : between(*lower, lower[ways_[at].numerator != 0], ways_[at]);
    if (!ordinal) return false;
    results[at] = *ordinal;
  }
  return true;
}

nb::object Shortcut::operator()(nb::handle input) const {
  const bool is_array = input.type().is(numpy.ndarray);
  if (!is_array && !PyList_CheckExact(input.ptr()) && !PyTuple_CheckExact(input.ptr())) return nb::none();
  const Array array = is_array ? Array(input) : Array();
  const Scratch<int64_t> sequence(is_array ? 0 : count_);
  std::optional<Values> values;
  if (is_array) {
    const char kind = array.kind();
    if (array.dimensions() != 1 || array.extent(0) != count_ || array.item_size() > 8 || array.swapped() ||
        (kind != 'f' && kind != 'i' && kind != 'u')) {
      return nb::none();
    }
    values.emplace(array);
  } else {
    if (size_t(PySequence_Fast_GET_SIZE(input.ptr())) != count_) return nb::none();
    const char kind = read_sequence(input.ptr(), count_, sequence.data);
    if (!kind) return nb::none();
    values.emplace(ItemType(kind, 8), reinterpret_cast<const char*>(sequence.data), 8, count_);
  }

  const ItemType result = picks_ || values->type.kind == 'f' ? values->type : ItemType('f', 8);
  const bool is_float64 = result.kind == 'f' && result.wide();
  const Scratch<int64_t> ordinals(ranks_.size());
  if (!(values->type.wide() ? compute<int64_t>(*values, result, ordinals.data)
                            : compute<int32_t>(*values, result, ordinals.data))) {
    return nb::none();
  }

  if (scalar_ && is_float64) {
    const nb::float_ number(double_of_ordinal(ordinals.data[0]));
    return is_array ? numpy.float64(number) : nb::object(number);
  }
  if (scalar_ && !is_array) return nb::int_(ordinals.data[0]);
  const char dtype[] = {result.kind, char('0' + result.size), 0};
  const nb::object results = is_float64 ? numpy.empty(ranks_.size()) : numpy.empty(ranks_.size(), &dtype[0]);
  char* const items = Array(results).writable_bytes();
  for (size_t at = 0; at < ranks_.size(); ++at)
    write_item(result, ordinals.data[at], items + at * result.size);
  return scalar_ ? nb::object(results[0]) : results;
}

}  // namespace exactile

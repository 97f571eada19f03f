// A whole call in one step, for everyday inputs, on which reading them in Python would be most of the cost.
// Anything unusual, and whatever ends in an error, is declined with None. So Python words every error.
#include <nanobind/nanobind.h>

#include "direct/arguments.hpp"
#include "percentiles/sieve.hpp"
#include "percentiles/solve.hpp"
#include "rolling/job.hpp"
#include "runtime/bindings.hpp"
#include "statistics/statistics.hpp"

namespace exactile::direct {
namespace {

constexpr size_t kWorthReleasingLock = 8192;

void set_definitions(nb::dict definitions, nb::object no_default, nb::object no_axis) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  const auto kept = [&](const char* name) { return nb::object(numpy.attr(name)).release(); };
  const auto name = PyUnicode_InternFromString;
  const nb::handle one_float = numpy.attr("empty")(1).release();
  python = {kept("ndarray"),
            kept("empty"),
            kept("ascontiguousarray"),
            kept("float64"),
            one_float,
            definitions.release(),
            no_default.release(),
            no_axis.release(),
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
            name("numpy.ma"),
            name("MaskedArray"),
            Array(one_float).items<double>().data()};
}

// Indexing an array is far quicker than calling np.float64. The GIL guards that array.
nb::object numpy_float(double value) {
  *python.the_float = value;
  PyObject* const scalar = PySequence_GetItem(python.one_float.ptr(), 0);
  if (!scalar) throw nb::python_error();
  return nb::steal(scalar);
}

nb::object empty(nb::handle shape, const ItemType& type) {
  const char name[] = {type.kind, char('0' + type.size), 0};
  return type.kind == 'f' && type.wide() ? python.empty(shape) : python.empty(shape, &name[0]);
}

template <class Body>
auto unlocked_if_long(size_t size, Body body) {
  std::optional<Unlocked> guard;
  if (size >= kWorthReleasingLock) guard.emplace();
  return body();
}

// Windows of a count of rows over a flat ndarray. This takes the place of the values in a call.
struct Windows {
  nb::object values;
  rolling::Window window;
  size_t least;
};

nb::object plain_windows(nb::handle values, nb::handle count, nb::handle center, nb::handle closed,
                         nb::handle min_periods, nb::handle axis, nb::handle cval, nb::handle origin) {
  if (!(axis.is(python.no_axis) || int_within(axis, 0, 0)) || !int_within(cval, 0, 0) ||
      !int_within(origin, 0, 0))
    return nb::none();
  if (!values.type().is(python.ndarray) || !PyBool_Check(center.ptr())) return nb::none();
  const Array array(values);
  const auto width = array.dimensions() == 1 && holds_numbers(array)
                         ? int_within(count, 1, int64_t(array.size()))
                         : std::nullopt;
  const auto least = width && !min_periods.is_none() ? int_within(min_periods, 1, *width) : width;
  if (!least) return nb::none();
  Windows windows{nb::borrow(values), {}, size_t(*least)};
  windows.window.after = center.is(Py_True) ? (*width - 1) / 2 : 0;
  windows.window.before = *width - 1 - windows.window.after;
  const std::string_view ends = text_of(closed);
  if (ends == "left") ++windows.window.before, --windows.window.after;
  return ends == "left" || ends == "right" ? nb::cast(std::move(windows)) : nb::none();
}

enum class Statistic { percentiles, iqr, mad, trimmed_mean, winsorize, rank, summary };

struct Arguments {
  nb::handle statistic, values, argument, axis, keepdims, method, weights, nan_policy, exact, default_value;
};

class Call {
 public:
  explicit Call(const Arguments& given) : given_(given) {}

  nb::object answer() {
    if (!read_options()) return nb::none();
    // A pandas Series is read as its array, with NaN for its gaps. Weights would need their index checked.
    nb::object source = nb::borrow(given_.values);
    if (!source.type().is(python.ndarray) && !PyList_CheckExact(source.ptr())) {
      if (nb::isinstance<Windows>(source)) return of_windows(*nb::inst_ptr<Windows>(source));
      if (given_.weights.is_none() && is_instance(source, python.pandas, python.series)) {
        if (!is_instance(nb::getattr(source, python.dtype), python.numpy, python.dtype)) return nb::none();
        source = source.attr(python.values);
        if (!source.type().is(python.ndarray)) return nb::none();
        omit_nan_ |= given_.nan_policy.is_none();
      } else if (statistic_ == Statistic::percentiles && is_few_masked(source)) {
        source = source.attr("compressed")();
      }
    }
    Input input(source);
    const int dimensions = input.array ? input.array.dimensions() : 1;
    const nb::handle axis = given_.axis;
    const bool is_whole =
        axis.is_none() || (dimensions == 1 && (axis.is(python.no_axis) || int_within(axis, -1, 0)));
    if (!is_whole || given_.keepdims.is(Py_True))
      return input.array ? along_axes(source, input.array) : nb::none();

    input.takes_times = statistic_ == Statistic::percentiles && source.is(given_.values);
    std::optional<Slice> slice = input.read();
    Input weights(given_.weights);
    if (!slice || slice->values.size == 0 ||
        (!given_.weights.is_none() && (dimensions != 1 || !add_weights(*slice, weights))))
      return nb::none();
    as_python_ = input.is_sequence;
    if (statistic_ == Statistic::winsorize)
      return input.array || input.is_sequence ? winsorized(*slice, source) : nb::none();
    if (statistic_ == Statistic::rank) return ranks(*slice, dimensions == 1);
    return statistic_ == Statistic::summary ? summary(*slice) : of_slice(*slice);
  }

 private:
  // Whether these are masked values that are pooled, and so few that a copy of the rest is the quickest way.
  bool is_few_masked(nb::handle source) const {
    const bool is_pooled = given_.axis.is_none() && given_.weights.is_none() && given_.keepdims.is(Py_False);
    return is_pooled && is_instance(source, python.masked, python.masked_array) &&
           Array(source).size() < kWorthReleasingLock;
  }

  bool read_options() {
    const std::string_view policy = text_of(given_.nan_policy);
    omit_nan_ = policy == "omit", refuse_nan_ = policy == "raise";
    const bool is_policy = given_.nan_policy.is_none() || omit_nan_ || refuse_nan_ || policy == "propagate";
    return is_policy && given_.exact.is(Py_False) && PyBool_Check(given_.keepdims.ptr()) && read_statistic();
  }

  bool read_method(nb::handle method) {
    const bool named = PyUnicode_CheckExact(method.ptr()) || PyLong_CheckExact(method.ptr());
    const nb::handle row = named ? PyDict_GetItem(python.definitions.ptr(), method.ptr()) : nullptr;
    return row && (definition_ = nb::inst_ptr<Definition>(row));
  }

  // Sets the quantiles that the statistic rests on. A rank has its kind in place of a method.
  bool read_statistic() {
    const std::string_view name = text_of(given_.statistic);
    const auto is = [&](std::string_view own, Statistic statistic) {
      return name == own && (statistic_ = statistic, true);
    };
    if (is("rank", Statistic::rank)) {
      const std::string_view kind = text_of(given_.method);
      rank_rule_.ties = kind == "weak" ? Ties::weak : kind == "mean" ? Ties::mean : Ties::strict;
      return rank_rule_.ties != Ties::strict || kind == "strict";
    }
    if (!read_method(given_.method)) return false;
    if (name == "percentile" || name == "quantile")
      return quantiles_.read(given_.argument, name == "quantile" ? 1 : 100);
    if (is("iqr", Statistic::iqr)) return quantiles_.set({{1, 4}, {3, 4}});
    if (is("mad", Statistic::mad)) return quantiles_.set({{1, 2}});
    if (is("summary", Statistic::summary)) return quantiles_.read(given_.argument, 100);
    if (is("trimmed_mean", Statistic::trimmed_mean)) {
      if (!quantiles_.read(given_.argument, 1) || (!quantiles_.scalar && quantiles_.all().size() != 2))
        return false;
      const Quantile low = quantiles_.all().front(), high = quantiles_.all().back();
      return low.share() + high.share() < 0.999 &&
             quantiles_.set({low, {high.denominator - high.numerator, high.denominator}});
    }
    if (!is("winsorize", Statistic::winsorize) || !quantiles_.read(given_.argument, 100)) return false;
    omit_nan_ |= given_.nan_policy.is_none();
    return quantiles_.all().back().share() > std::max(quantiles_.all().front().share(), 0.01) + 1e-9;
  }

  bool add_weights(Slice& slice, Input& beside) const {
    const bool can_read =
        statistic_ == Statistic::percentiles && (!beside.array || beside.array.dimensions() == 1);
    const std::optional<Slice> amounts = can_read ? beside.read() : std::nullopt;
    if (!amounts || amounts->gaps || amounts->values.size != slice.values.size) return false;
    return bool(slice.weights = checked_weights(amounts->values, *definition_));
  }

  statistics::Reduction* reduction() const {
    if (statistic_ == Statistic::iqr) return statistics::interquartile_ranges;
    if (statistic_ == Statistic::mad) return statistics::median_distances;
    return statistic_ == Statistic::trimmed_mean ? statistics::trimmed_means : nullptr;
  }

  bool is_scalar() const { return quantiles_.scalar || reduction(); }

  ItemType result_type(const ItemType& source) const {
    return definition_->picks() && !reduction() ? source : source.of_means();
  }

  nb::object float_result(double value) const { return as_python_ ? nb::float_(value) : numpy_float(value); }

  // False where any result is an error, a default, or needs Python's integers.
  template <class Data>
  bool fill(const Data& data, const ItemType& source, size_t size, const Table& table) {
    const Wanted wanted(*definition_, quantiles_.all());
    Answers answers(reduction() ? Wanted(*definition_, quantiles_.all().first(1)) : wanted, omit_nan_, source,
                    false, table);
    if (statistic_ == Statistic::summary) answers.count_into(&count_, &nans_);
    unlocked_if_long(
        size, [&] { reduction() ? reduction()(data, wanted, answers) : solve(data, wanted, answers); });
    const bool has_default = !given_.default_value.is(python.no_default);
    const bool lacking =
        answers.any_undefined || (answers.any_empty && (has_default || table.type.kind != 'f'));
    return !(lacking || answers.any_left || (refuse_nan_ && answers.any_nans) || !answers.unsettled.empty());
  }

  nb::object of_slice(const Slice& slice) {
    const ItemType source = slice.values.type, type = result_type(source);
    if (is_scalar() && type.wide() && (type.kind == 'f' || as_python_)) {
      int64_t bits;
      if (!fill(slice, source, slice.values.size, {type, reinterpret_cast<char*>(&bits), 0, 0}))
        return nb::none();
      return type.kind == 'i' ? nb::int_(bits) : float_result(std::bit_cast<double>(bits));
    }
    const nb::int_ count(quantiles_.all().size());
    const nb::object results =
        type.is_time() ? python.empty(count, given_.values.attr(python.dtype)) : empty(count, type);
    if (!fill(slice, source, slice.values.size,
              {type, Array(results).writable_bytes(), 0, ptrdiff_t(type.size)}))
      return nb::none();
    return is_scalar() ? nb::object(results[0]) : results;
  }

  // The results have the axis of the quantiles, if any, and then those of `array` that remain.
  nb::object along_axes(nb::handle source, const View& array) {
    const bool reduces = statistic_ == Statistic::percentiles || reduction();
    const bool is_plain =
        given_.weights.is_none() && array.dimensions() <= AxesLast::kMostDimensions && holds_numbers(array);
    AxesLast axes;
    if (!reduces || !is_plain || !array.size() || !axes.read(source, array, given_.axis)) return nb::none();
    const Slices slices(axes.view(), {}, {}, std::nullopt, {});
    const ItemType type = result_type(slices.type());
    nb::list shape;
    if (!is_scalar()) shape.append(quantiles_.all().size());
    for (int axis = 0; axis < array.dimensions(); ++axis) {
      if (!axes.is_reduced[axis] || given_.keepdims.is(Py_True))
        shape.append(axes.is_reduced[axis] ? 1 : array.extent(axis));
    }
    const nb::object results = empty(shape, type);
    const Table table{type, Array(results).writable_bytes(), ptrdiff_t(type.size),
                      ptrdiff_t(slices.count() * type.size)};
    if (!fill(slices, slices.type(), array.size(), table)) return nb::none();
    return shape.size() ? results : nb::object(results[nb::tuple()]);
  }

  // The count, the least and the greatest value, and the percentiles.
  nb::object summary(const Slice& slice) {
    const nb::object middle = of_slice(slice);
    if (middle.is_none() || count_ == 0) return nb::none();
    read_method(nb::str("lower"));
    quantiles_.set({{0, 1}, {1, 1}});
    nb::list figures;
    figures.append(omit_nan_ ? count_ : count_ + nans_);
    for (const nb::object& some : {of_slice(slice), middle})
      figures.extend(as_python_ ? some.attr("tolist")() : some);
    return figures;
  }

  // Rounding keeps order, so holding rounded values between rounded limits rounds each result once.
  nb::object winsorized(const Slice& slice, nb::handle source) {
    const ItemType type = result_type(slice.values.type);
    const nb::object limits = type.wide() || type == ItemType('f', 4) ? of_slice(slice) : nb::none();
    if (limits.is_none() || !(limits[0] <= limits[1])) return nb::none();
    const nb::object values = python.contiguous(source, limits.attr(python.dtype)),
                     held = empty(values.attr("shape"), type);
    const Array from(values), ends(limits), to(held);
    unlocked_if_long(from.size(), [&] { statistics::hold_between(from, {std::nullopt, 0, 1}, ends, to); });
    return held;
  }

  // The rank of one number that the values' type holds, or of each of the values themselves.
  nb::object ranks(const Slice& slice, bool is_flat) const {
    const nb::handle x = given_.argument;
    const size_t size = slice.values.size;
    if (x.is(given_.values) && is_flat && !slice.gaps) {
      const nb::object results = python.empty(size);
      const statistics::Results bits = Array(results).items<int64_t>();
      const bool has_nan =
          unlocked_if_long(size, [&] { return statistics::rank_slice(slice, rank_rule_, bits) < size; });
      return has_nan ? nb::none() : results;
    }
    const auto whole = int_within(x, -(int64_t(1) << 53), int64_t(1) << 53);
    const bool is_float = slice.values.type == ItemType('f', 8);
    const double number = whole                                ? double(*whole)
                          : is_float && PyFloat_Check(x.ptr()) ? PyFloat_AsDouble(x.ptr())
                                                               : kNan;
    if (number != number || !(is_float || slice.values.type == ItemType('i', 8))) return nb::none();
    const int64_t ordinal = is_float ? ordinal_of_double(number) : *whole, cuts[] = {ordinal, ordinal + 1};
    const Role roles[] = {Role::bulk, Role::bulk, Role::bulk};
    const auto rows =
        unlocked_if_long(size, [&] { return sieve<int64_t>(slice, {cuts, roles}, 0, thread_limit()).rows; });
    const int64_t count = int64_t(rows[0] + rows[1] + rows[2]);
    if (count == 0 || (rows[3] && !omit_nan_)) return nb::none();
    return float_result(rank_rule_.result(int64_t(2 * rows[0] + rank_rule_.tie_halves() * rows[1]), count));
  }

  nb::object of_windows(const Windows& windows) const {
    const Array values(windows.values);
    const bool is_rank = statistic_ == Statistic::rank;
    if (refuse_nan_ || !given_.default_value.is(python.no_default) || values.dimensions() != 1 ||
        !holds_numbers(values) || int64_t(values.size()) < windows.window.before)
      return nb::none();
    const int64_t offsets[] = {0, int64_t(values.size())};
    rolling::Job job;
    job.values = values, job.type = ItemType(values), job.offsets = offsets;
    job.window = windows.window, job.least = windows.least, job.nan_spoils = !omit_nan_;
    using enum rolling::Question;
    job.question = is_rank                        ? rank
                   : statistic_ == Statistic::iqr ? spread
                   : statistic_ == Statistic::mad ? distance
                                                  : quantiles;
    job.rank_rule = rank_rule_;
    if (!is_rank) job.definition = *definition_, job.result_type = job.type.of_means();
    job.quantiles.assign(quantiles_.all().begin(), quantiles_.all().end());
    if (std::ranges::any_of(job.quantiles, [](const Quantile& q) { return q.denominator > UINT64_MAX; }))
      return nb::none();
    const nb::object results = empty(
        is_rank || is_scalar() ? nb::object(nb::int_(job.size())) : nb::make_tuple(job.planes(), job.size()),
        job.result_type);
    job.results = Array(results).writable_bytes();
    job.undefined_is_error = true;
    return unlocked_if_long(job.size(), [&] { return roll(job); }).deferred.empty() ? results : nb::none();
  }

  const Arguments& given_;
  Statistic statistic_ = Statistic::percentiles;
  const Definition* definition_ = nullptr;
  Quantiles quantiles_;
  RankRule rank_rule_;
  bool omit_nan_, refuse_nan_, as_python_ = false;
  int64_t count_ = 0, nans_ = 0;  // for a summary
};

// Takes the `Arguments`, and then any other options, each of which must be None. It is a plain C function,
// since matching so many arguments would take nanobind longer than a small array takes.
PyObject* answer_directly(PyObject*, PyObject* const* items, Py_ssize_t count) {
  constexpr Py_ssize_t kNamed = sizeof(Arguments) / sizeof(nb::handle);
  if (count < kNamed)
    return PyErr_Format(PyExc_TypeError, "answer_directly takes %zd arguments or more", kNamed);
  try {
    const Arguments given = {items[0], items[1], items[2], items[3], items[4],
                             items[5], items[6], items[7], items[8], items[9]};
    if (std::count(items + kNamed, items + count, Py_None) == count - kNamed)
      return Call(given).answer().release().ptr();
  } catch (nb::python_error& error) {
    return error.restore(), nullptr;
  } catch (const std::exception&) {
    // Python meets the same error, and words it.
  }
  return nb::none().release().ptr();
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
}  // namespace exactile::direct

namespace exactile {

void bind_direct_calls(nanobind::module_& module) {
  using namespace direct;
  static PyMethodDef functions[] = {
      {"answer_directly", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(answer_directly)),
       METH_FASTCALL, nullptr},
      {}};
  if (PyModule_AddFunctions(module.ptr(), functions)) throw nb::python_error();
  // A copy is None, which leaves the work to Python.
  nb::class_<Windows>(module, "PlainWindows").def("__reduce__", [](nb::handle) {
    return nb::make_tuple(nb::none().type(), nb::tuple());
  });
  const auto any = nb::arg().none();
  module.def("plain_windows", plain_windows, any, any, any, any, any, any, any, any);
  module.def("set_definitions", set_definitions);
  module.def("read_ratios", read_ratios);
}

}  // namespace exactile

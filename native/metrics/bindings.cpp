// A `Counts` that Python can see is touched only with the GIL held, which makes each call atomic.
// Long loops release the GIL and fill a `Counts` of their own.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <utility>

#include "metrics/counts.hpp"
#include "metrics/datagrams.hpp"
#include "metrics/pool.hpp"
#include "runtime/threads.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace exactile {
namespace {

static_assert(std::endian::native == std::endian::little, "stored tallies are little-endian");

template <class T>
using Column = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
nb::bytes as_bytes(std::span<const T> items) {
  return nb::bytes(items.data(), items.size_bytes());
}

Counts count_values(Column<double> values, std::optional<Column<uint64_t>> weights) {
  if (weights && weights->size() != values.size())
    throw nb::value_error("values and weights differ in length");
  const double* data = values.data();
  const uint64_t* times = weights ? weights->data() : nullptr;
  nb::gil_scoped_release released;
  const size_t workers = threads_for(values.size(), 1 << 18);
  std::vector<Counts> parts(workers);
  Chunks chunks(values.size(), 1 << 16);
  run_workers(workers, [&](size_t worker) {
    Counts part;
    for (size_t begin, end; chunks.take(begin, end);) {
      for (size_t i = begin; i < end; ++i) part.add(data[i], times ? times[i] : 1);
    }
    parts[worker] = std::move(part);
  });
  for (size_t worker = 1; worker < workers; ++worker) parts[0].merge(parts[worker]);
  return std::move(parts[0]);
}

Counts restore(int shift, double min, double max, nb::bytes sum, Column<int64_t> keys,
               Column<uint64_t> counts) {
  Counts::Totals totals{0, min, max, {}};
  if (sum.size() != sizeof totals.sum.limbs || keys.size() != counts.size()) {
    throw nb::value_error("the parts have the wrong lengths");
  }
  std::memcpy(totals.sum.limbs.data(), sum.data(), sum.size());
  std::vector<Counts::Entry> entries(keys.size());
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = {keys(i), counts(i)};
  return Counts(shift, std::move(entries), totals);
}

// A series' open bucket. Its usual addition is one atomic call, and so needs no lock.
struct OpenCounts : Counts {
  explicit OpenCounts(int shift) : Counts(shift), first_shift(shift) {}

  // Declines what needs Python: another second, another type, an error, or memory to account for.
  bool offer(nb::handle item, double now) {
    if (!(from <= now && now < until && has_room())) return false;
    double value = NAN;
    if (PyFloat_Check(item.ptr())) {
      value = PyFloat_AsDouble(item.ptr());
    } else if (PyLong_CheckExact(item.ptr())) {
      int overflow;
      const long long whole = PyLong_AsLongLongAndOverflow(item.ptr(), &overflow);
      if (!overflow && -(1LL << 53) <= whole && whole <= 1LL << 53) value = double(whole);
    }
    if (!std::isfinite(value)) return false;
    add(value, 1);
    return true;
  }

  Counts take() { return std::exchange<Counts>(*this, Counts(first_shift)); }

  int first_shift;
  double from = 0, until = 0;
};

// A pool that keeps its parts alive.
struct HeldPool : Pool {
  explicit HeldPool(nb::tuple parts) : Pool(pointers(parts)), held(std::move(parts)) {}

  static std::vector<Counts*> pointers(const nb::tuple& parts) {
    std::vector<Counts*> found;
    for (nb::handle part : parts) found.push_back(&nb::cast<Counts&>(part));
    return found;
  }

  nb::tuple held;
};

template <class T>
nb::class_<T> with_totals(nb::class_<T> type) {
  return type.def_prop_ro("count", [](const T& self) { return self.totals().count; })
      .def_prop_ro("min", [](const T& self) { return self.totals().min; })
      .def_prop_ro("max", [](const T& self) { return self.totals().max; })
      .def_prop_ro("sum", [](const T& self) { return as_bytes<uint64_t>(self.totals().sum.limbs); });
}

}  // namespace

void bind_metrics(nb::module_& module) {
  with_totals(nb::class_<Counts>(module, "Counts"))
      .def(nb::init<int>(), "shift"_a = 0)
      .def_static("of", count_values, "values"_a.noconvert(), "weights"_a.noconvert().none())
      .def_static("restore", restore)
      .def("add", &Counts::add)
      .def("merge", &Counts::merge)
      .def("coarsen", &Counts::coarsen)
      .def("compact", &Counts::compact)
      .def("copy", [](const Counts& counts) { return counts; })
      .def("entries",
           [](Counts& counts) {
             counts.settle();
             return as_bytes(counts.entries());
           })
      .def_prop_ro("shift",
                   [](Counts& counts) {
                     counts.settle();
                     return counts.shift();
                   })
      .def_prop_ro("nbytes", &Counts::bytes);
  nb::class_<OpenCounts, Counts>(module, "OpenCounts")
      .def(nb::init<int>())
      .def("offer", &OpenCounts::offer)
      .def("take", &OpenCounts::take)
      .def("accept",
           [](OpenCounts& open, double from, double until) { open.from = from, open.until = until; })
      .def("accepts",
           [](const OpenCounts& open, double now) { return open.from <= now && now < open.until; });
  with_totals(nb::class_<HeldPool>(module, "Pool"))
      .def(nb::init<nb::tuple>())
      .def_prop_ro("shift", [](const HeldPool& pool) { return pool.shift(); })
      .def("at_ranks",
           [](const HeldPool& pool, const std::vector<uint64_t>& ranks) { return pool.at_ranks(ranks); })
      .def("count_up_to",
           [](const HeldPool& pool, const std::vector<double>& limits) { return pool.count_up_to(limits); });
  module.def("waiting_datagrams", waiting_datagrams);
}

}  // namespace exactile

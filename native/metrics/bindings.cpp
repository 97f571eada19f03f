// A `Counts` that Python can see is touched only with the GIL held, which makes each call atomic.
// Long loops release the GIL and fill a `Counts` of their own.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>
#include <sys/socket.h>

#include <cstring>
#include <string>
#include <utility>

#include "metrics/counts.hpp"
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

// The values at ascending ranks, counted from 0. The two ends are known exactly.
std::vector<double> at_ranks(Counts& counts, const std::vector<uint64_t>& ranks) {
  counts.settle();
  const Counts::Totals& totals = counts.totals();
  if (!std::is_sorted(ranks.begin(), ranks.end()) || (!ranks.empty() && ranks.back() >= totals.count)) {
    throw nb::value_error("ranks must ascend and be below the count");
  }
  std::vector<double> values;
  auto entry = counts.entries().begin();
  uint64_t below = 0;
  for (const uint64_t rank : ranks) {
    while (below + entry->count <= rank) below += entry++->count;
    values.push_back(rank == 0                  ? totals.min
                     : rank == totals.count - 1 ? totals.max
                                                : counts.value_of(*entry));
  }
  return values;
}

// For each ascending limit, how many of the values that `at_ranks` gives are at or under it.
std::vector<uint64_t> count_up_to(Counts& counts, const std::vector<double>& limits) {
  counts.settle();
  const Counts::Totals& totals = counts.totals();
  std::vector<uint64_t> found;
  auto entry = counts.entries().begin();
  uint64_t seen = 0;
  for (const double limit : limits) {
    while (entry != counts.entries().end() && counts.value_of(*entry) <= limit) seen += entry++->count;
    const uint64_t inside = std::min(std::max<uint64_t>(seen, 1), totals.count - 1);
    found.push_back(limit >= totals.max ? totals.count : limit < totals.min ? 0 : inside);
  }
  return found;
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

// Python's `recv` must win the GIL back after each datagram, which beside one busy thread allows
// 200 a second. This wins it back once for all that are waiting.
nb::list waiting_datagrams(int socket) {
  constexpr size_t largest = 1 << 16, enough_bytes = 1 << 20, enough_datagrams = 1 << 14;
  std::vector<std::string> datagrams;
  {
    nb::gil_scoped_release released;
    std::vector<char> buffer(largest);
    for (size_t total = 0; total < enough_bytes && datagrams.size() < enough_datagrams;) {
      const ssize_t size = recv(socket, buffer.data(), largest, MSG_DONTWAIT);
      if (size < 0) break;
      datagrams.emplace_back(buffer.data(), size);
      total += size;
    }
  }
  nb::list list;
  for (const std::string& datagram : datagrams) list.append(nb::bytes(datagram.data(), datagram.size()));
  return list;
}

}  // namespace

void bind_metrics(nb::module_& module) {
  nb::class_<Counts>(module, "Counts")
      .def(nb::init<int>(), "shift"_a = 0)
      .def_static("of", count_values, "values"_a.noconvert(), "weights"_a.noconvert().none())
      .def_static("restore", restore)
      .def_static("pool",
                  [](const std::vector<Counts*>& parts) {
                    if (std::count(parts.begin(), parts.end(), nullptr))
                      throw nb::type_error("a part is None");
                    return Counts::pool(parts);
                  })
      .def("add", &Counts::add)
      .def("merge", &Counts::merge)
      .def("coarsen", &Counts::coarsen)
      .def("compact", &Counts::compact)
      .def("copy", [](const Counts& counts) { return counts; })
      .def("at_ranks", at_ranks)
      .def("count_up_to", count_up_to)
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
      .def_prop_ro("count", [](const Counts& counts) { return counts.totals().count; })
      .def_prop_ro("min", [](const Counts& counts) { return counts.totals().min; })
      .def_prop_ro("max", [](const Counts& counts) { return counts.totals().max; })
      .def_prop_ro("sum", [](const Counts& counts) { return as_bytes<uint64_t>(counts.totals().sum.limbs); })
      .def_prop_ro("nbytes", &Counts::bytes);
  nb::class_<OpenCounts, Counts>(module, "OpenCounts")
      .def(nb::init<int>())
      .def("offer", &OpenCounts::offer)
      .def("take", &OpenCounts::take)
      .def("accept",
           [](OpenCounts& open, double from, double until) { open.from = from, open.until = until; })
      .def("accepts",
           [](const OpenCounts& open, double now) { return open.from <= now && now < open.until; });
  module.def("waiting_datagrams", waiting_datagrams);
}

}  // namespace exactile

// A `Counts` that Python can see is touched only with the GIL held, which makes each call atomic.
// Long loops release the GIL. They fill a `Counts` of their own, and read only compact ones, which
// their owners never change.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <utility>

#include "metrics/bucket.hpp"
#include "metrics/counts.hpp"
#include "metrics/known_lines.hpp"
#include "metrics/pool.hpp"
#include "runtime/system.hpp"
#include "runtime/threads.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace exactile {
namespace {

static_assert(std::endian::native == std::endian::little, "stored tallies are little-endian");

template <class T>
using Column = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

using Ratios = std::vector<std::pair<uint64_t, uint64_t>>;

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
  for_chunks(values.size(), 1 << 16, workers, [&](size_t worker, size_t begin, size_t end) {
    // On the stack, so that two workers never write to one line of the cache.
    Counts part = std::move(parts[worker]);
    for (size_t i = begin; i < end; ++i) part.add(data[i], times ? times[i] : 1);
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

// NaN for anything but a float or an int that is one.
double plain_value(nb::handle item) {
  if (PyFloat_Check(item.ptr())) return PyFloat_AsDouble(item.ptr());
  if (!PyLong_CheckExact(item.ptr())) return NAN;
  int overflow;
  const long long whole = PyLong_AsLongLongAndOverflow(item.ptr(), &overflow);
  return !overflow && -(1LL << 53) <= whole && whole <= 1LL << 53 ? double(whole) : NAN;
}

double parse_value(std::string_view text) {
  char* end;
  const double value = PyOS_string_to_double(text.data(), &end, nullptr);
  if (end == text.data()) PyErr_Clear();
  return !text.empty() && end == text.data() + text.size() ? value : NAN;
}

// Known lines that keep their series alive.
struct HeldLines : KnownLines {
  nb::list held;
};

nb::tuple feed_lines(HeldLines& lines, nb::bytes datagram, double now) {
  std::vector<std::string_view> declined;
  const size_t recorded = lines.feed({datagram.c_str(), datagram.size()}, now, parse_value, declined);
  nb::list rest;
  for (const std::string_view line : declined) rest.append(as_bytes<char>(line));
  return nb::make_tuple(recorded, rest);
}

// Runs `work`, which reads that many keys. Winning the GIL back can take longer than a short loop.
template <class Work>
auto beside_python(size_t keys, const Work& work) {
  std::optional<nb::gil_scoped_release> released;
  if (keys > Counts::max_keys) released.emplace();
  return work();
}

// A pool that keeps its parts alive.
struct HeldPool : Pool {
  explicit HeldPool(nb::tuple parts) : Pool(pointers(parts)), held(std::move(parts)) {}

  static std::vector<Counts*> pointers(const nb::tuple& parts) {
    std::vector<Counts*> found;
    found.reserve(parts.size());
    // Nearly all are buckets, and a cast would look up the base class of each.
    const nb::handle bucket = nb::type<Bucket>();
    for (nb::handle part : parts) {
      found.push_back(part.type().is(bucket) ? nb::inst_ptr<Bucket>(part) : &nb::cast<Counts&>(part));
    }
    return found;
  }

  nb::tuple held;
};

Counts merged(const nb::tuple& held) {
  const std::vector<Counts*> parts = HeldPool::pointers(held);
  if (parts.size() == 1) return parts[0]->compacted();
  constexpr size_t merging_cost = 8;  // as many reads of a key
  const Pool pool(parts);
  return beside_python(merging_cost * pool.keys(), [&] {
    Counts all(pool.shift());
    for (const Counts* part : parts) all.merge(*part);
    all.compact();
    return all;
  });
}

auto quantiles(const HeldPool& pool, const Definition& definition, const Ratios& ratios) {
  std::vector<Quantile> asked;
  for (const auto& [numerator, denominator] : ratios) asked.push_back({numerator, denominator});
  return beside_python(pool.keys(), [&] { return pool.quantiles(definition, asked); });
}

// Python's `recv` must win the GIL back after each datagram, which beside one busy thread allows
// 200 a second. This wins it back once for all that are waiting. The socket must not block.
nb::list waiting_datagrams(intptr_t socket) {
  constexpr size_t largest = 1 << 16, enough_bytes = 1 << 20, enough_datagrams = 1 << 14;
  std::vector<std::string> datagrams;
  {
    nb::gil_scoped_release released;
    char buffer[largest];
    for (size_t total = 0; total < enough_bytes && datagrams.size() < enough_datagrams;) {
      const ptrdiff_t size = receive_datagram(socket, buffer);
      if (size < 0) break;
      total += datagrams.emplace_back(buffer, size).size();
    }
  }
  nb::list list;
  for (const std::string& datagram : datagrams) list.append(as_bytes<char>(datagram));
  return list;
}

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
      .def_static("merged", merged)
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
      .def_prop_ro("is_compact", &Counts::is_compact)
      .def_prop_ro("nbytes", &Counts::bytes);
  nb::class_<Bucket, Counts>(module, "Bucket")
      .def(
          "__init__",
          [](Bucket* made, Counts& counts, int64_t series, int64_t start, std::optional<double> before) {
            new (made) Bucket{counts.compacted(), series, start, before};
          },
          "counts"_a, "series"_a, "start"_a, "before"_a.none())
      .def_ro("series", &Bucket::series)
      .def_ro("start", &Bucket::start)
      .def_ro("before", &Bucket::before)
      .def("pack",
           [](Bucket& bucket) {
             bucket.settle();
             return as_bytes<char>(pack(bucket));
           })
      .def_static("unpack", [](nb::bytes bytes) {
        const std::string_view joined(bytes.c_str(), bytes.size());
        return beside_python(joined.size() / 4, [=] { return unpack(joined); });
      });
  nb::class_<OpenCounts, Counts>(module, "OpenCounts")
      .def(nb::init<int, std::vector<double>>())
      .def("offer",
           [](OpenCounts& open, nb::handle item, double now) { return open.offer(plain_value(item), now); })
      .def("add", &OpenCounts::record)
      .def("merge", &OpenCounts::record_all)
      .def("reserve", &OpenCounts::reserve)
      .def_ro("bins", &OpenCounts::bins)
      .def("take", &OpenCounts::take)
      .def("accept",
           [](OpenCounts& open, double from, double until) { open.from = from, open.until = until; })
      .def("accepts", &OpenCounts::accepts);
  nb::class_<HeldLines>(module, "KnownLines")
      .def(nb::init<>())
      .def("add",
           [](HeldLines& lines, nb::bytes heading, nb::handle open) {
             lines.held.append(open);
             lines.add({heading.c_str(), heading.size()}, nb::cast<OpenCounts&>(open));
           })
      .def("clear", [](HeldLines& lines) { lines.clear(), lines.held = nb::list(); })
      .def("feed", feed_lines);
  with_totals(nb::class_<HeldPool>(module, "Pool"))
      .def(nb::init<nb::tuple>())
      .def_prop_ro("shift", [](const HeldPool& pool) { return pool.shift(); })
      .def("quantiles", quantiles)
      .def("at_ranks",
           [](const HeldPool& pool, const std::vector<uint64_t>& ranks) {
             return beside_python(pool.keys(), [&] { return pool.at_ranks(ranks); });
           })
      .def("count_up_to", [](const HeldPool& pool, const std::vector<double>& limits) {
        return beside_python(pool.keys(), [&] { return pool.count_up_to(limits); });
      });
  module.def("waiting_datagrams", waiting_datagrams);
}

}  // namespace exactile

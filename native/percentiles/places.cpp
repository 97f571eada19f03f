#include "percentiles/places.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <string>

#include "percentiles/values.hpp"

namespace nb = nanobind;

namespace exactile {
namespace {

struct Entry {
  size_t count = 0;
  std::vector<double> qs;
  int scale = 0;
  std::string name;
  long number = 0;
  std::shared_ptr<const Places> places;
};

Entry remembered[1024];

std::shared_ptr<const Places> read_places(nb::handle prepared, size_t count) {
  if (prepared.is_none()) return nullptr;
  using Column = std::vector<int64_t>;
  const auto [ranks, numerators, denominators, picks] =
      nb::cast<std::tuple<Column, Column, Column, bool>>(prepared);
  require(!ranks.empty() && numerators.size() == ranks.size() && denominators.size() == ranks.size(),
          "each rank needs a fraction");
  const auto places = std::make_shared<Places>();
  std::vector<size_t>& wanted = places->wanted;
  places->picks = picks;
  for (size_t at = 0; at < ranks.size(); ++at) {
    places->ways.push_back({numerators[at], denominators[at]});
    require(places->ways.back().valid(), "a fraction is out of the kernel's range");
    wanted.insert(wanted.end(), {size_t(ranks[at]), size_t(ranks[at]) + (numerators[at] != 0)});
  }
  std::sort(wanted.begin(), wanted.end());
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  require(wanted.back() < count, "a rank lies past the end");
  for (const int64_t rank : ranks) {
    places->lower.push_back(
        size_t(std::lower_bound(wanted.begin(), wanted.end(), size_t(rank)) - wanted.begin()));
  }
  return places;
}

}  // namespace

std::shared_ptr<const Places> find_places(size_t count, std::span<const double> qs, int scale,
                                          nb::handle method, nb::handle prepare) {
  std::string_view name;
  long number = 0;
  if (PyUnicode_CheckExact(method.ptr()) && PyUnicode_IS_ASCII(method.ptr())) {
    name = {static_cast<const char*>(PyUnicode_DATA(method.ptr())),
            size_t(PyUnicode_GET_LENGTH(method.ptr()))};
  } else if (!PyLong_CheckExact(method.ptr()) || !nb::try_cast(method, number)) {
    return nullptr;
  }
  uint64_t hash = uint64_t(PyObject_Hash(method.ptr())) + count * 128 + uint64_t(scale);
  for (const double q : qs) hash = scramble(hash ^ std::bit_cast<uint64_t>(q));

  Entry& entry = remembered[hash % std::size(remembered)];
  if (entry.count != count || entry.scale != scale || entry.number != number || entry.name != name ||
      !std::equal(qs.begin(), qs.end(), entry.qs.begin(), entry.qs.end())) {
    std::vector<double> listed(qs.begin(), qs.end());
    auto places = read_places(prepare(count, listed, scale, method), count);
    entry = {count, std::move(listed), scale, std::string(name), number, std::move(places)};
  }
  return entry.places;
}

}  // namespace exactile

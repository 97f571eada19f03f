// Statistics with a result for each row.
#include "runtime/search.hpp"
#include "runtime/threads.hpp"
#include "statistics/statistics.hpp"

namespace exactile::statistics {
namespace {

void read_groups(const RowGroups& groups, size_t begin, size_t count, int64_t* found) {
  groups.codes->read_wide(begin, count, found);
  bool inside = true;
  for (size_t at = 0; at < count; ++at) {
    found[at] = int64_t(uint64_t(found[at]) - uint64_t(groups.first));
    inside &= uint64_t(found[at]) < groups.count;
  }
  require(inside, "the keys changed during the call");
}

// Calls body(begin, count, groups) for blocks of rows. `groups` is null where all are in group 0.
template <class Body>
void for_rows(size_t size, const RowGroups& groups, Body&& body) {
  require(groups.codes ? groups.codes->size == size : groups.count == 1, "each row needs a group");
  for_chunks(size, 256 * kBlock, threads_for(size, kItemsPerThread), [&](size_t, size_t begin, size_t end) {
    int64_t found[kBlock];
    for (; begin < end; begin += kBlock) {
      const size_t count = std::min(kBlock, end - begin);
      if (groups.codes) read_groups(groups, begin, count, found);
      body(begin, count, groups.codes ? found : nullptr);
    }
  });
}

template <class T>
void hold_as(const View& values, const RowGroups& groups, const View& limits, const View& results) {
  const auto from = values.items<const T>(), ends = limits.items<const T>();
  const auto to = results.items<T>();
  require(to.size() == from.size() && ends.size() == 2 * groups.count, "each group needs two limits");
  // A NaN fails both tests, and so stays. Adding zero makes -0 into +0.
  const auto held = [](T value, T low, T high) {
    const T raised = low > value ? low : value;
    return (high < raised ? high : raised) + T(0);
  };
  for_rows(from.size(), groups, [&](size_t begin, size_t count, const int64_t* group) {
    const T* __restrict const source = &from[begin];
    T* __restrict const target = &to[begin];
    if (group) {
      for (size_t at = 0; at < count; ++at)
        target[at] = held(source[at], ends[2 * group[at]], ends[2 * group[at] + 1]);
      return;
    }
    const T low = ends[0], high = ends[1];
    for (size_t at = 0; at < count; ++at) target[at] = held(source[at], low, high);
  });
}

}  // namespace

void hold_between(const View& values, const RowGroups& groups, const View& limits, const View& results) {
  const auto hold = values.kind() == 'u'      ? hold_as<uint64_t>
                    : values.kind() != 'f'    ? hold_as<int64_t>
                    : values.item_size() == 4 ? hold_as<float>
                                              : hold_as<double>;
  hold(values, groups, limits, results);
}

void find_bins(const Values& values, const RowGroups& groups, Table edges, Results bins) {
  if (!values.size) return;
  require(groups.count && edges.size() / groups.count >= 2 && bins.size() == values.size,
          "each group needs two edges");
  const size_t width = edges.size() / groups.count;
  const bool can_be_nan = values.type.can_be_missing();
  for_rows(values.size, groups, [&](size_t begin, size_t count, const int64_t* group) {
    int64_t ordinals[kBlock];
    size_t places[kBlock];
    values.read_wide(begin, count, ordinals);
    const auto row_of = [&](size_t at) { return group ? size_t(group[at]) * width : 0; };
    for (size_t at = 0; at < count; ++at) places[at] = row_of(at);
    search_in_step(width - 2, count, places,
                   [&](size_t at, size_t edge) { return edges[edge + 1] < ordinals[at]; });
    const int64_t lowest = values.type.lowest();
    for (size_t at = 0; at < count; ++at) {
      const int64_t *const row = &edges[row_of(at)], ordinal = ordinals[at];
      const bool inside =
          (ordinal >= row[0]) & (ordinal <= row[width - 1]) & !(can_be_nan & (ordinal == lowest));
      bins[begin + at] = inside ? int64_t(places[at] - row_of(at)) : -1;
    }
  });
}

void find_first_rows(const RowGroups& groups, size_t wanted, Results rows) {
  require(groups.codes && rows.size() == groups.count, "each group needs a row");
  int64_t found[kBlock];
  for (size_t begin = 0; wanted && begin < groups.codes->size; begin += kBlock) {
    const size_t count = std::min(kBlock, groups.codes->size - begin);
    read_groups(groups, begin, count, found);
    for (size_t at = 0; at < count; ++at) {
      if (rows[found[at]] < 0) rows[found[at]] = int64_t(begin + at), --wanted;
    }
  }
}

}  // namespace exactile::statistics

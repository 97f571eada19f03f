// Giving each slice one result, from where two quantiles lie in it.
//
// A statistic has two methods, which give the result's ordinal or, where it has none, nothing.
// of_sorted(places, at) reads a sorted slice by at(rank). of_unsorted(places, slice, found, threads, scratch)
// is for the slices that copies(slice) turns down, once the quantiles' neighbours have been found.
#pragma once

#include "percentiles/each_slice.hpp"
#include "percentiles/solve.hpp"
#include "statistics/ordered.hpp"
#include "statistics/statistics.hpp"

namespace exactile::statistics {

struct Places {
  uint64_t count = 0;
  Place first{}, last{};  // of the first quantile and of the last
};

struct Found {
  int64_t lower[2], upper[2], count, nans;
};

template <class Statistic, class T>
class Reducer {
 public:
  Reducer(const ItemType& type, const Wanted& wanted, Answers& answers)
      : statistic_{type}, wanted_(wanted), answers_(answers) {}

  template <class At>
  void of_sorted(size_t row, Census census, At at) {
    if (open(row, census)) answers_.put_result(row, statistic_.of_sorted(places_, at));
  }

  // For short slices, where it pays to have all of it inline, and the commonest types as constants.
  template <class At>
  [[gnu::flatten]] void of_lane(size_t row, Census census, At at) {
    if (statistic_.type != ItemType('f', sizeof(T))) return of_sorted(row, census, at);
    if (open(row, census))
      answers_.put_result(row, Statistic{ItemType('f', sizeof(T))}.of_sorted(places_, at));
  }

  void of_slice(size_t row, const Slice& slice, size_t threads) {
    if (statistic_.copies(slice)) {
      const Census census = ordered_.read(slice, threads);
      return of_sorted(row, census, [&](size_t rank) { return ordered_.at(rank); });
    }
    Found found{};
    Answers neighbours(wanted_, true, found.lower, found.upper);
    neighbours.count_into(&found.count, &found.nans);
    solve(slice, wanted_, neighbours, threads);
    if (neighbours.any_left) return answers_.leave(row, 0);
    if (open(row, {uint64_t(found.count), uint64_t(found.nans)}))
      answers_.put_result(row, statistic_.of_unsorted(places_, slice, found, threads, ordered_));
  }

 private:
  // False where the slice needs no more work.
  [[gnu::always_inline]] bool open(size_t row, Census census) {
    if (!answers_.open(row, census)) return false;
    if (census.count != places_.count) {
      const Quantile &first = wanted_.quantiles().front(), &last = wanted_.quantiles().back();
      if (!can_place(census.count, first) || !can_place(census.count, last))
        return answers_.leave(row, 0), false;
      places_ = {census.count, place(*wanted_.definition(), census.count, first),
                 place(*wanted_.definition(), census.count, last)};
    }
    return (places_.first.defined && places_.last.defined) || (answers_.put_result(row, std::nullopt), false);
  }

  const Statistic statistic_;
  const Wanted& wanted_;
  Answers& answers_;
  Places places_;
  Ordered<T> ordered_;
};

template <class Statistic>
void reduce(Data data, const Wanted& wanted, Answers& answers) {
  require(wanted.width() == 1 || wanted.width() == 2, "a statistic rests on one quantile or two");
  const ItemType& type = data.slices ? data.slices->type() : data.slice->values.type;
  with_ordinal_type(type, [&]<class T>(T) {
    const auto make = [&] { return Reducer<Statistic, T>(type, wanted, answers); };
    if (data.slice)
      return make().of_slice(0, *data.slice, threads_for(data.slice->values.size, kItemsPerThread));
    const Slices& slices = *data.slices;
    const size_t threads = threads_for(slices, 1);
    if (suits_lanes(slices))
      return for_sorted_lanes<T>(*slices.rows(), threads, make,
                                 [](auto& reducer, auto... row) { reducer.of_lane(row...); });
    for_slices(slices, threads, make, std::mem_fn(&Reducer<Statistic, T>::of_slice));
  });
}

}  // namespace exactile::statistics

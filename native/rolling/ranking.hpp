// A tile's values in sorted order. Only those in a band around the answers need be kept; the rest are
// counted.
#pragma once

#include <cmath>

#include "percentiles/bracketing.hpp"
#include "rolling/marked_rows.hpp"
#include "rolling/sorting.hpp"
#include "runtime/watch.hpp"

namespace exactile::rolling {

// The ordinals of evenly spaced values of a window.
template <class Key>
std::vector<int64_t> sample_of(const Series& series, Rows window) {
  const size_t step = size_t(std::cbrt(double(window.size()))) | 1, count = window.size() / step;
  const size_t words = words_for(count);
  std::vector<Key> keys(64 * words);
  std::vector<uint64_t> left_out(words), spoilers(words);
  series.read(window.begin + step / 2, count, keys.data(), {left_out.data(), spoilers.data()}, step);
  std::vector<int64_t> ordinals(count);
  size_t size = 0;
  for (size_t at = 0; at < count; ++at) {
    ordinals[size] = std::is_integral_v<Key> ? int64_t(keys[at]) : ordinal_of_double(double(keys[at]));
    size += ~(left_out[at / 64] | spoilers[at / 64]) >> at % 64 & 1;
  }
  ordinals.resize(size);
  return ordinals;
}

// For each quantile, a band that should hold it in the windows of all the `rows`. It allows for that many
// standard `deviations` of a sample's quantile. A wrong guess costs only time.
template <class Key>
std::vector<Band<Key>> guess_bands(const Series& series, const Bounds& bounds, Rows rows,
                                   std::span<const Quantile> quantiles, double deviations) {
  constexpr size_t kMostProbes = 12;
  std::vector<Band<Key>> bands(quantiles.size(), {kHighest<Key>, kLowest<Key>});
  for (size_t row = rows.begin;;) {
    const Rows window = bounds.of(row);
    std::vector<int64_t> ordinals = sample_of<Key>(series, window);
    const auto value_at = [&](int64_t position) {
      if (position < 0) return kLowest<Key>;
      const size_t rank = size_t(position);
      if (rank >= ordinals.size()) return kHighest<Key>;
      exactile::active_loops<int64_t>().select(ordinals.data(), ordinals.size(), &rank, 1);
      return std::is_integral_v<Key> ? Key(ordinals[rank]) : Key(double_of_ordinal(ordinals[rank]));
    };
    for (size_t at = 0; at < bands.size(); ++at) {
      const auto [low, high] = bracket_in_sample(ordinals.size(), quantiles[at].share(), deviations);
      bands[at] = {std::min(bands[at].first, value_at(low)), std::max(bands[at].last, value_at(high))};
    }
    if (row + 1 == rows.end) return bands;
    row = std::min(row + std::max(std::min(window.size(), rows.size()) / 2, rows.size() / kMostProbes + 1),
                   rows.end - 1);
  }
}

template <class Key>
struct Ranking : MarkedGaps {
  // Reads the rows, and keeps the values in the band.
  void sieve(const Series& series, Rows span, Band<Key> band) {
    constexpr size_t kRead = 1024;  // rows at a time
    const auto compare = std::get<std::is_integral_v<Key>>(
        std::pair(active_loops().compare_floats, active_loops().compare_integers));
    const bool keeps_all = band.first == kLowest<Key> && band.last == kHighest<Key>;
    for (MarkedRows* rows : {&left_out, &spoilers, &below, &kept}) rows->reset(span.size());
    for (size_t begin = span.begin; begin < span.end; begin += kRead) {
      const size_t count = std::min(kRead, span.end - begin), words = words_for(count);
      Key keys[kRead];
      uint64_t absent[kRead / 64] = {}, nans[kRead / 64] = {}, under[kRead / 64] = {}, over[kRead / 64] = {};
      series.read(begin, count, keys, {absent, nans});
      if (!keeps_all) compare(keys, words, band.first, band.last, under, over);

      Key* next = arrived.room(kept.total() + kRead) + kept.total();
      for (size_t word = 0; word < words; ++word) {
        const uint64_t rows = ~uint64_t(0) >> (64 - std::min<size_t>(count - 64 * word, 64));
        const uint64_t values = rows & ~(absent[word] | nans[word]);
        uint64_t inside = values & ~(under[word] | over[word]);
        left_out.append(absent[word]);
        spoilers.append(nans[word]);
        below.append(values & under[word]);
        kept.append(inside);
        if (inside == ~uint64_t(0)) next = std::copy_n(keys + 64 * word, 64, next), inside = 0;
        for (; inside; inside &= inside - 1) *next++ = keys[64 * word + size_t(std::countr_zero(inside))];
      }
      Watch::spend(count);
    }
    for (MarkedRows* rows : {&left_out, &spoilers, &below, &kept}) rows->finish();
    keeps_every_value = kept.total() + left_out.total() + spoilers.total() == span.size();
    keeps_every_row = kept.total() == span.size();
  }

  void sort() { places = sorting.find_places(sorting.sort(arrived.data(), kept.total(), nullptr)); }

  MarkedRows below, kept;
  bool keeps_every_value, keeps_every_row;
  Buffer<Key> arrived;
  Sorting<Key> sorting;
  const uint32_t* places;  // in order of arrival
};

}  // namespace exactile::rolling

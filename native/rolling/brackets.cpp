#include "rolling/brackets.hpp"

#include <cmath>

#include "percentiles/bracketing.hpp"

namespace exactile::rolling {
namespace {

constexpr size_t kMostProbes = 12;

// The ordinals of evenly spaced values of a window.
template <class Key>
std::vector<int64_t> sample(const Series& series, Rows window) {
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

}  // namespace

template <class Key>
std::vector<Band<Key>> guess_bands(const Series& series, const Bounds& bounds, Rows rows,
                                   std::span<const Quantile> quantiles, double deviations) {
  std::vector<Band<Key>> bands(quantiles.size(), {kHighest<Key>, kLowest<Key>});
  for (size_t row = rows.begin;;) {
    const Rows window = bounds.of(row);
    std::vector<int64_t> ordinals = sample<Key>(series, window);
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

template std::vector<Band<double>> guess_bands(const Series&, const Bounds&, Rows, std::span<const Quantile>,
                                               double);
template std::vector<Band<int64_t>> guess_bands(const Series&, const Bounds&, Rows, std::span<const Quantile>,
                                                double);

}  // namespace exactile::rolling

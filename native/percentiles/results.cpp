#include "percentiles/results.hpp"

#include "runtime/threads.hpp"

namespace exactile {

std::vector<size_t> interpolate(const Array& like, const Array& lower_array, const Array& upper_array,
                                const Array& row_array, const Array& numerator_array,
                                const Array& denominator_array, bool typed, const Array& result_array) {
  const auto lower = lower_array.items<const int64_t>(), upper = upper_array.items<const int64_t>();
  const auto rows = row_array.items<const int64_t>(), numerators = numerator_array.items<const int64_t>();
  const auto denominators = denominator_array.items<const int64_t>();
  const size_t width = denominators.size();
  require(lower.size() == rows.size() * width && upper.size() == lower.size() &&
              result_array.size() == lower.size(),
          "each result needs two neighbours");
  for (size_t at = 0; at < numerators.size(); ++at) {
    require(Way{numerators[at], denominators[at % width]}.valid(), "a fraction is out of the kernel's range");
  }

  const ItemType result_type(result_array);
  const Interpolator between(ItemType(like), result_type.size, typed);
  char* const results = result_array.writable_bytes();
  const size_t workers = threads_for(lower.size(), kItemsPerThread / 16);
  std::vector<std::vector<size_t>> undone(workers);
  for_chunks(rows.size(), rows.size() / (8 * workers), workers, [&](size_t worker, size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const size_t ways = size_t(rows[row]) * width;
      require(rows[row] >= 0 && ways + width <= numerators.size(), "no such row of fractions");
      for (size_t column = 0, at = row * width; column < width; ++column, ++at) {
        const auto ordinal = between(lower[at], upper[at], {numerators[ways + column], denominators[column]});
        write_item(result_type, ordinal.value_or(0), results + at * result_type.size);
        if (!ordinal) undone[worker].push_back(at);
      }
    }
  });
  for (size_t worker = 1; worker < workers; ++worker) {
    undone[0].insert(undone[0].end(), undone[worker].begin(), undone[worker].end());
  }
  return undone[0];
}

}  // namespace exactile

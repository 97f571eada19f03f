#include "percentiles/weights.hpp"

#include <cfloat>
#include <cstring>
#include <mutex>
#include <numeric>

#include "percentiles/segments.hpp"
#include "runtime/threads.hpp"

namespace exactile {
namespace {

// Exact running sums, in units of the smallest decimal place; false where they would pass 128 bits.
bool sum_exactly(std::span<const double> weights, TypedReader& typed, std::vector<u128>& sums) {
  std::vector<Decimal> decimals(weights.size());
  int least = INT32_MAX;
  for (size_t at = 0; at < weights.size(); ++at)
    least = std::min(least, (decimals[at] = typed(weights[at])).exponent);
  u128 sum = 0;
  for (const Decimal decimal : decimals) {
    i128 units = decimal.digits;
    if (!scale_up(units, 10, decimal.exponent - least) || (sum += u128(units)) >> 126) return false;
    sums.push_back(sum);
  }
  return true;
}

}  // namespace

void read_float_weights(const Values& weights, size_t begin, size_t count, double* floats) {
  require(weights.type.kind == 'f' && weights.type.size >= 4, "weights must be float32 or float64 here");
  if (weights.type.wide()) {
    int64_t buffer[kBlock];
    std::memcpy(floats, weights.items(begin, count, buffer), count * sizeof(double));
  } else {
    int32_t buffer[kBlock];
    float narrow[kBlock];
    std::memcpy(narrow, weights.items(begin, count, buffer), count * sizeof(float));
    std::copy_n(narrow, count, floats);
  }
}

void order_segments(const Array& ordinal_array, const Array& offsets, const Array& order_array) {
  const std::span<const int64_t> ordinals = ordinal_array.items<const int64_t>();
  const std::span<int64_t> order = order_array.items<int64_t>();
  const Segments segments(offsets, std::min(ordinals.size(), order.size()));
  segments.share(kItemsPerThread / 32, [&](Chunks& chunks) {
    std::vector<std::pair<int64_t, int64_t>> pairs;
    for (size_t segment, end; chunks.take(segment, end);) {
      for (; segment < end; ++segment) {
        const size_t first = segments.begin(segment);
        pairs.resize(segments.size(segment));
        for (size_t at = 0; at < pairs.size(); ++at) pairs[at] = {ordinals[first + at], first + at};
        std::sort(pairs.begin(), pairs.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
        for (size_t at = 0; at < pairs.size(); ++at) order[first + at] = pairs[at].second;
      }
    }
  });
}

std::vector<size_t> locate_shares(const Array& weight_array, const Array& offsets,
                                  const Array& numerator_array, const Array& denominator_array,
                                  const Array& reach_array, const Array& exceed_array) {
  const Values weights(weight_array);
  const Segments segments(offsets, weights.size);
  const auto numerators = numerator_array.items<const int64_t>();
  const auto denominators = denominator_array.items<const int64_t>();
  const auto reaches = reach_array.items<int64_t>(), exceeds = exceed_array.items<int64_t>();
  const size_t shares = numerators.size();
  require(denominators.size() == shares && reaches.size() == segments.count() * shares &&
              exceeds.size() == reaches.size(),
          "each segment needs a result for each quantile");

  std::vector<size_t> unsettled;
  std::mutex reporting;
  segments.share(kItemsPerThread / 16, [&](Chunks& chunks) {
    std::vector<double> floats, sums;
    std::vector<u128> exact;
    TypedReader typed(weights.type);
    const auto locate = [&](size_t segment) {
      const size_t first = segments.begin(segment), size = segments.size(segment);
      floats.resize(size);
      sums.resize(size);
      exact.clear();
      for (size_t at = 0; at < size; at += kBlock) {
        read_float_weights(weights, first + at, std::min(kBlock, size - at), &floats[at]);
      }
      std::partial_sum(floats.begin(), floats.end(), sums.begin());
      // Reading a weight as typed moves it by half an ulp, and each addition errs by as much again;
      // that holds for a running sum and for the target alike. The last term covers subnormals.
      const bool wide = weights.type.wide();
      const double error = sums.back() * (double(size + 8) * DBL_EPSILON * 2 + (wide ? 0 : FLT_EPSILON * 2)) +
                           double(size) * (wide ? DBL_MIN : FLT_MIN);
      const auto first_where = [&](const auto& running, auto holds) {
        return int64_t(first) +
               (std::partition_point(running.begin(), running.end() - 1, std::not_fn(holds)) -
                running.begin());
      };

      for (size_t share = 0; share < shares; ++share) {
        const uint64_t top = numerators[share], bottom = denominators[share];
        if (bottom == 0) return false;  // a quantile too long for 64 bits
        int64_t &reach = reaches[segment * shares + share], &exceed = exceeds[segment * shares + share];
        const double target = sums.back() * (double(top) / double(bottom));
        reach = first_where(sums, [&](double sum) { return sum >= target - error; });
        exceed = first_where(sums, [&](double sum) { return sum > target + error; });
        if (reach == exceed && error <= DBL_MAX) continue;

        if (exact.empty() && !sum_exactly(floats, typed, exact)) return false;
        const u128 rest = exact.back() % bottom * top, whole = exact.back() / bottom * top + rest / bottom;
        reach = first_where(exact, [&](u128 sum) { return sum >= whole + (rest % bottom != 0); });
        exceed = first_where(exact, [&](u128 sum) { return sum > whole; });
      }
      return true;
    };
    for (size_t segment, end; chunks.take(segment, end);) {
      for (; segment < end; ++segment) {
        if (segments.size(segment) == 0 || locate(segment)) continue;
        const std::lock_guard lock(reporting);
        unsettled.push_back(segment);
      }
    }
  });
  return unsettled;
}

}  // namespace exactile

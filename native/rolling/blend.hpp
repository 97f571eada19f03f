// Copying and interpolating float64, a vector at a time.
#pragma once

#include "exact/bounded.hpp"
#include "rolling/loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile::rolling {
namespace {

struct Blend {
  using V = Ops::Vector;
  using Mask = Bits<V>;
  static constexpr size_t kLanes = sizeof(V) / sizeof(double);

  // Writes compute(load), where load(items) gives the next vector of an array. Returns whether it wrote NaN.
  template <class Result, class Compute>
  [[gnu::always_inline]] static bool fill(Result* results, size_t size, Compute compute) {
    Mask nans{};
    const auto step = [&](size_t at, size_t count) __attribute__((always_inline)) {
      const V vector = compute([=](const void* items) __attribute__((always_inline)) {
        V loaded{};
        std::memcpy(&loaded, static_cast<const char*>(items) + at * sizeof(double), count * sizeof(double));
        return loaded;
      });
      nans |= vector != vector;
      if constexpr (sizeof(Result) == sizeof(double)) {
        std::memcpy(results + at, &vector, count * sizeof(Result));
      } else {
        const auto narrow = __builtin_convertvector(vector, Ops::Floats) + 0.0f;  // never -0
        std::memcpy(results + at, &narrow, count * sizeof(Result));
      }
    };
    size_t at = 0;
    for (; at + kLanes <= size; at += kLanes) step(at, kLanes);
    if (at < size) step(at, size - at);
    int64_t any = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) any |= nans[lane];
    return any;
  }

  static bool copy_floats(const void* items, size_t size, double* keys) {
    return fill(keys, size, [=](auto load) { return load(items) + 0.0; });
  }

  static void rank_by_comparing(const double* keys, size_t width, size_t own, const RankTerms& given,
                                size_t size, double* ranks) {
    const RankTerms terms = given;
    const auto load = [](const double* items) __attribute__((always_inline)) {
      V vector;
      return std::memcpy(&vector, items, sizeof vector), vector;
    };
    fill(ranks, size, [&](auto) __attribute__((always_inline)) {
      const V ranked = load(keys + own);
      Mask less{}, at_most{};
      for (size_t at = 0; terms.per_less != 0 && at < width; ++at) less -= load(keys + at) < ranked;
      for (size_t at = 0; terms.per_at_most != 0 && at < width; ++at) at_most -= load(keys + at) <= ranked;
      keys += kLanes;
      return (terms.base + terms.per_less * __builtin_convertvector(less, V) +
              terms.per_at_most * __builtin_convertvector(at_most, V)) /
             terms.divisor;
    });
  }

  static V unless(Mask proved, V value) { return V(Mask(value) | ~proved); }  // all ones is a NaN

  // As `round_to_float64`, but it settles ties too. The exact value and any midpoint between two floats are
  // multiples of a unit, 2^-54 / bottom of the smallest number in play or more. So where the error is well
  // below that, a bound that holds a midpoint proves a tie, and the mean of its ends rounds to even.
  [[gnu::always_inline]] static V between(V lower, V upper, V top, double bottom) {
    const auto [head, tail, error] = bounded_between(lower, upper, top, bottom);
    const V low = head + (tail - error), high = head + (tail + error), result = (low + high) * 0.5;

    const V smallest = Ops::min(Ops::min(absolute(lower), absolute(upper)), absolute(result));
    const Mask settled = (low == high) | (error * (bottom * 0x1p58) < smallest);
    const Mask in_range = (error > 0x1p-1000) & (absolute(result) < kInfinity);  // so underflow is no matter
    return ((top == 0) | (lower == upper)) ? lower : unless(settled & in_range, result);
  }

  static bool blend_doubles(const double* lower, const double* upper, const double* tops, double bottom,
                            size_t size, double* results) {
    if (bottom == 0) return fill(results, size, [=](auto load) { return load(lower); });
    if (bottom == 2) {
      // A sum that rounds is large enough to halve exactly.
      return fill(results, size, [=](auto load) {
        const V top = load(tops), mean = (load(lower) + load(upper)) * 0.5 + 0.0;
        return top == 0 ? load(lower) : unless((top == 1) & (absolute(mean) < kInfinity), mean);
      });
    }
    return fill(results, size,
                [=](auto load) { return between(load(lower), load(upper), load(tops), bottom); });
  }

  // For neighbours that are float32, both products are exact. If their sum is too, the quotient is either a
  // midpoint of two float32 or more than half a float64's last place from one, so it may round twice.
  static bool blend_floats(const double* lower, const double* upper, const double* tops, double bottom,
                           size_t size, float* results) {
    if (bottom == 0) return fill(results, size, [=](auto load) { return load(lower); });
    return fill(results, size, [=](auto load) {
      const V top = load(tops);
      const auto [sum, lost] = exact_sum(load(lower) * (bottom - top), load(upper) * top);
      const V quotient = sum / bottom;
      return top == 0 ? load(lower) : unless((lost == 0) & (absolute(quotient) < 0x1p127), quotient);
    });
  }
};

}  // namespace
}  // namespace exactile::rolling

// Numbers held as the sum of two doubles, and the error-free sums and products that make them.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace exactile {

// The number hi + lo, where lo is at most half a unit in the last place of hi. `V` is a double, or a
// vector of them.
template <class V>
struct Pair {
  V hi, lo;
};
using Wide = Pair<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// a + b exactly (Knuth). An overflow makes lo NaN.
template <class V>
[[gnu::always_inline]] inline Pair<V> exact_sum(V a, V b) {
  const V sum = a + b, from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

// a * b exactly, unless lo underflows. An overflow leaves lo infinite or NaN.
[[gnu::always_inline]] inline Wide exact_product(double a, double b) {
  const double product = a * b;
#ifdef FP_FAST_FMA
  return {product, std::fma(a, b, -product)};
#else
  // Dekker: halves of 26 bits multiply without rounding.
  constexpr double kSplitter = 0x1p27 + 1;
  const double a_big = kSplitter * a, a_hi = a_big - (a_big - a), a_lo = a - a_hi;
  const double b_big = kSplitter * b, b_hi = b_big - (b_big - b), b_lo = b - b_hi;
  return {product, ((a_hi * b_hi - product) + a_hi * b_lo + a_lo * b_hi) + a_lo * b_lo};
#endif
}

// a - b, within 2^-104 (|a| + |b|); exact where both are plain doubles.
template <class V>
[[gnu::always_inline]] inline Pair<V> difference(Pair<V> a, Pair<V> b) {
  const Pair<V> leading = exact_sum(a.hi, -b.hi);
  return exact_sum(leading.hi, leading.lo + (a.lo - b.lo));
}

// a / b, within 2^-102 of itself. `product` is `exact_product` for `V`.
template <class V, class Product>
[[gnu::always_inline]] inline Pair<V> quotient(Pair<V> a, Pair<V> b, Product product) {
  const V leading = a.hi / b.hi;
  const Pair<V> back = product(leading, b.hi);
  return {leading, (((a.hi - back.hi) - back.lo) + (a.lo - leading * b.lo)) / b.hi};
}

inline Wide widen(double value) { return {value, 0}; }

inline Wide widen(int64_t value) {
  constexpr int64_t kLowBits = 0xffffffff;
  return exact_sum(double(value & ~kLowBits), double(value & kLowBits));
}

// The integers that hold the bits of a `V`.
template <class V>
using Bits = std::conditional_t<std::is_same_v<V, double>, int64_t, decltype(V{} < V{})>;

template <class V>
[[gnu::always_inline]] inline V absolute(V value) {
  return __builtin_bit_cast(V, __builtin_bit_cast(Bits<V>, value) & INT64_MAX);
}

// The largest power of two that divides a finite `value`; infinity for 0.
template <class V>
[[gnu::always_inline]] inline V lowest_bit(V value) {
  constexpr int64_t kFractionBits = (int64_t{1} << 52) - 1;
  const V size = absolute(value);
  const auto bits = __builtin_bit_cast(Bits<V>, size);
  const V cleared = size - __builtin_bit_cast(V, bits & (bits - 1));
  return (bits & kFractionBits) != 0 ? cleared : bits != 0 ? size : V{} + kInfinity;
}

template <class V>
[[gnu::always_inline]] inline V lowest_bit(Pair<V> value) {
  return lowest_bit(value.lo != 0 ? value.lo : value.hi);
}

}  // namespace exactile

// Interpolation in two float64 and an error bound: a tenth of the cost of interpolate.hpp's integers,
// which settle what this leaves open. It needs the processor to round to nearest.
#pragma once

#include <cfenv>
#include <cmath>

#include "exact/interpolate.hpp"
#include "exact/wide.hpp"

namespace exactile {

inline bool rounds_to_nearest() {
  const volatile double tiny = 0x1p-60;
  return 1 + tiny == 1 - tiny;
}

// While one exists, floats round to nearest, and subnormals are not zero, whatever another library has set.
class StandardFloats {
 public:
  StandardFloats() { std::fegetenv(&before_), std::fesetenv(FE_DFL_ENV); }
  ~StandardFloats() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_;
};

// The exact value lies within `error` of head + tail. `V` is a double, or a vector of them.
template <class V>
struct BoundedOf {
  V head, tail, error;
};
using Bounded = BoundedOf<double>;

// The ends must be 0 or lie between 2^-500 and 2^500 in size, so that nothing overflows or underflows,
// and the denominator below kShortDenominator, so that its product with 26 bits is exact.
constexpr int64_t kShortDenominator = 1 << 27;

template <class V>
[[gnu::always_inline]] inline V leading_26_bits(V value) {
  return __builtin_bit_cast(V, __builtin_bit_cast(Bits<V>, value) & -(int64_t(1) << 27));
}

// The point top / bottom of the way.
template <class V>
[[gnu::always_inline]] inline BoundedOf<V> bounded_between(V lower, V upper, V top, double bottom) {
  const V share = top / bottom, share_head = leading_26_bits(share);
  const V share_tail = (top - share_head * bottom) / bottom;
  const auto [rise, rise_lost] = exact_sum(upper, -lower);
  const V rise_head = leading_26_bits(rise), step = rise_head * share_head;
  const auto [head, head_lost] = exact_sum(lower, step);
  // The first three terms come to under 2^-23 of `step`, the last to 2^-53 of `head`, and each of the
  // eight roundings costs 2^-53 of that at most.
  const V tail = (rise - rise_head) * share_head + rise * share_tail + rise_lost * share + head_lost;
  return {head, tail, absolute(step) * 0x1p-71 + absolute(head) * 0x1p-100};
}

inline Bounded bounded_between(double lower, double upper, Way way) {
  if (2 * way.numerator == way.denominator) return {lower / 2, upper / 2, 0};  // half of these are ties
  return bounded_between(lower, upper, double(way.numerator), double(way.denominator));
}

// Rounding is monotonic, so where both ends of the bound round alike, the exact value does too.
inline bool round_to_float64(Bounded value, int64_t& ordinal) {
  const double low = value.head + (value.tail - value.error), high = value.head + (value.tail + value.error);
  ordinal = ordinal_of_double(low);
  return low == high;
}

// A sum of two float32 that is rounded to float64 first rounds the same, so a midpoint needs no margin.
inline bool round_to_float32(Bounded value, int64_t& ordinal) {
  const double sum = value.head + value.tail, size = std::abs(sum);
  const double margin = value.error > 0 ? 2 * value.error + size * 0x1p-50 : 0;
  if (!(size > 0x1p-120 && size < 0x1p127 && margin < size)) return false;
  const float low = float(size - margin), high = float(size + margin);
  ordinal = sum < 0 ? -std::bit_cast<int32_t>(low) : std::bit_cast<int32_t>(low);
  return low == high;
}

}  // namespace exactile

// An exact sum of values of one type, given as ordinals, and its quotient rounded once.
#pragma once

#include <memory>

#include "exact/exact_sum.hpp"
#include "percentiles/values.hpp"

namespace exactile {

// All the `times` of one total add up to less than 2^62 in size.
class Total {
 public:
  explicit Total(const ItemType& type) : type_(type), format_(FloatFormat::of_size(type.size)) {}

  [[gnu::always_inline]] Total& add(int64_t ordinal, int64_t times = 1) {
    if (type_.kind != 'f') return whole_ += type_.integer(ordinal) * times, *this;
    const int64_t sign = ordinal >> 63;  // as a mask, since a branch on it can't be foreseen
    const uint64_t size = uint64_t(ordinal ^ sign) - uint64_t(sign);
    if (size >= uint64_t(format_.infinity)) {
      if (times) ((ordinal < 0) != (times < 0) ? falls_ : rises_) = true;
      return *this;
    }
    const int64_t steps = std::max<int64_t>(int64_t(size >> format_.fraction_bits) - 1, 0);
    const int64_t digits = int64_t(size) - (steps << format_.fraction_bits);
    add_scaled((digits ^ sign) - sign, format_.least_exponent + int(steps), times);
    return *this;
  }

  // Adds the point between two values, `times` its denominator over. Equal values count as one, so that
  // extending an infinity doesn't subtract it from itself.
  [[gnu::always_inline]] Total& add_between(int64_t lower, int64_t upper, Way way, int64_t times = 1) {
    if (way.numerator == 0) return add(lower, way.denominator * times);
    const int64_t rise = lower == upper ? 0 : way.numerator;
    return add(lower, (way.denominator - rise) * times).add(upper, rise * times);
  }

  void add(const Total& other) {
    type_.kind == 'f' ? floats().add(other.all_floats()) : void(whole_ += other.whole_);
    rises_ |= other.rises_, falls_ |= other.falls_;
  }

  // For those who have summed finite floats' digits themselves.
  ExactSum& floats() {
    if (!far_) far_.reset(new ExactSum());
    return *far_;
  }

  // Opposite infinities count as zero.
  bool negative() const { return rises_ || falls_ ? !rises_ : far_ ? all_floats().negative() : whole_ < 0; }

  // The quotient's ordinal as a `result`, which is a float or a time. Nothing if it is too large for that.
  [[gnu::always_inline]] Rounded over(uint64_t divisor, const ItemType& result) const {
    if (result.is_time()) return round_to_ticks(whole_, divisor);
    const FloatFormat format = FloatFormat::of_size(result.size);
    if (rises_ && falls_) return result.lowest();
    if (rises_ || falls_) return rises_ ? format.infinity : -format.infinity;
    if (far_) return all_floats().over(divisor, format);
    return round_ratio(whole_ < 0, magnitude(whole_), false, divisor, exponent_, format);
  }

 private:
  // Floats within 2^31 times of the first, taken a few times each, add up in 128 bits. That is far quicker.
  [[gnu::always_inline]] void add_scaled(int64_t digits, int exponent, int64_t times) {
    if (whole_ == 0) exponent_ = std::max(exponent - 31, format_.least_exponent);
    const unsigned shift = unsigned(exponent - exponent_);
    const bool is_near = shift <= 62 && uint64_t(times + 512) <= 1024 && uint64_t((whole_ >> 125) + 1) <= 1;
    if (is_near) return void(whole_ += i128(digits * times) * (int64_t(1) << shift));
    if (digits && times)
      floats().add_scaled((digits < 0) != (times < 0), uint64_t(magnitude(digits)), exponent,
                          uint64_t(magnitude(times)));
  }

  [[gnu::always_inline]] ExactSum all_floats() const {
    ExactSum sum = far_ ? *far_ : ExactSum();
    sum.add_scaled(whole_ < 0, uint64_t(magnitude(whole_)), exponent_, 1);
    sum.add_scaled(whole_ < 0, uint64_t(magnitude(whole_) >> 64), exponent_ + 63, 2);
    return sum;
  }

  ItemType type_;
  FloatFormat format_;
  i128 whole_ = 0;  // in units of 2^exponent_
  int exponent_ = 0;
  bool rises_ = false, falls_ = false;
  std::unique_ptr<ExactSum> far_;
};

// The point `second` of the way between the last two `ordinals`, less that `first` of the way between the
// other two. Both ways have one denominator, as the quartiles of a definition do.
[[gnu::always_inline]] inline Rounded range_between(const ItemType& type,
                                                    std::span<const int64_t, 4> ordinals, Way first,
                                                    Way second, const ItemType& result) {
  Total total(type);
  total.add_between(ordinals[0], ordinals[1], first, -1).add_between(ordinals[2], ordinals[3], second);
  return total.over(uint64_t(first.denominator), result);
}

}  // namespace exactile

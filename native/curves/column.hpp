// The positions or the values of a line's knots.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "exact/wide.hpp"

namespace exactile::curves {

// A rational number. The denominator is a positive integer; a NaN numerator means that the number
// has too many digits to be held.
struct Ratio {
  Wide numerator, denominator;

  bool binary() const { return denominator.hi == 1 && !std::isnan(numerator.hi); }
};

// `near.hi` is the number correctly rounded, and `near` is within 2^-103 of it, relatively.
struct Number {
  Wide near;
  Ratio exact;
};

// The shortest decimal that gives `value` back, unless it is past 2^53 or has over 45 places.
std::optional<Number> as_typed(double value);

// As `widen`, but with no conversion instruction, so that a loop of these is vectorised on any processor.
inline Wide widen_in_lanes(int64_t value) {
  const uint64_t bits = uint64_t(value) ^ (uint64_t{1} << 63);
  const double high = std::bit_cast<double>(bits >> 32 | std::bit_cast<uint64_t>(0x1p84)) - (0x1p84 + 0x1p63);
  const double low = std::bit_cast<double>((bits & 0xffffffff) | std::bit_cast<uint64_t>(0x1p52)) - 0x1p52;
  const double sum = high + low;
  return {sum, low - (sum - high)};
}

// A list of numbers that takes 8 bytes for each for as long as all are plain doubles.
class Column {
 public:
  Column() = default;
  // Reads `values` in place, so they must outlive it. Nothing may be appended.
  explicit Column(std::span<const double> values) : rounded_(values) {}
  Column(std::vector<double> hi, std::vector<double> lo) : hi_(std::move(hi)), lo_(std::move(lo)) {
    rounded_ = hi_;
    while (!lo_.empty() && lo_.back() == 0) lo_.pop_back();
  }
  Column(Column&&) = default;
  Column& operator=(Column&&) = default;

  void reserve(size_t size) { hi_.reserve(size); }

  void append(Wide value) {
    hi_.push_back(value.hi);
    rounded_ = hi_;
    if (value.lo == 0) return;
    lo_.resize(size());
    lo_.back() = value.lo;
  }

  void append(const Number& number) {
    append(number.near);
    if (number.exact.binary()) return;
    ratios_.resize(size());
    ratios_.back() = number.exact;
  }

  size_t size() const { return rounded_.size(); }
  // Whether every number is a double.
  bool plain() const { return lo_.empty() && ratios_.empty(); }
  // Whether every number is the sum of two.
  bool binary() const { return ratios_.empty(); }
  // What rounding leaves out, up to the last number of which it leaves anything.
  std::span<const double> rests() const { return lo_; }
  const double* rounded() const { return rounded_.data(); }

  Wide near(size_t i) const { return {rounded_[i] + 0.0, i < lo_.size() ? lo_[i] : 0}; }

  Ratio exact(size_t i) const {
    return i < ratios_.size() && ratios_[i].denominator.hi != 0 ? ratios_[i] : Ratio{near(i), {1, 0}};
  }

 private:
  std::span<const double> rounded_;
  // The last two end at their last entry that says anything, and hold zeros for those that don't.
  std::vector<double> hi_, lo_;
  std::vector<Ratio> ratios_;
};

}  // namespace exactile::curves

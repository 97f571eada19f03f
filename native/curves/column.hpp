// The positions or the values of a line's knots.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "curves/wide.hpp"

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

// A list of numbers that takes 8 bytes for each for as long as all are plain doubles.
class Column {
 public:
  void reserve(size_t size) { hi_.reserve(size); }

  void append(Wide value) {
    hi_.push_back(value.hi + 0.0);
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

  size_t size() const { return hi_.size(); }
  bool plain() const { return lo_.empty(); }
  const double* rounded() const { return hi_.data(); }

  Wide near(size_t i) const { return {hi_[i], i < lo_.size() ? lo_[i] : 0}; }

  Ratio exact(size_t i) const {
    return i < ratios_.size() && ratios_[i].denominator.hi != 0 ? ratios_[i] : Ratio{near(i), {1, 0}};
  }

 private:
  // The last two end at their last entry that says anything, and hold zeros for those that don't.
  std::vector<double> hi_, lo_;
  std::vector<Ratio> ratios_;
};

}  // namespace exactile::curves

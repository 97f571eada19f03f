// The positions or the values of a line's knots.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "curves/bracket.hpp"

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

// As `widen`, in a form of which a loop is vectorised.
inline Wide widen_in_lanes(int64_t value) { return widen_bits<double>(uint64_t(value), uint64_t{1} << 63); }

// A list of numbers that takes 8 bytes for each for as long as all are plain doubles.
class Column {
 public:
  Column() = default;
  // These two read `values` in place, so they must outlive it. Nothing may be appended.
  explicit Column(std::span<const double> values) : rounded_(values) {}
  explicit Column(std::span<const int64_t> values) : integers_(values) {}
  Column(std::vector<double> hi, std::vector<double> lo) : hi_(std::move(hi)), lo_(std::move(lo)) {
    rounded_ = hi_;
    if (std::ranges::all_of(lo_, std::logical_not())) lo_.clear();
  }
  Column(Column&&) = default;
  Column& operator=(Column&&) = default;

  void reserve(size_t size) { hi_.reserve(size); }

  void append(Wide value) {
    hi_.push_back(value.hi);
    rounded_ = hi_;
    if (value.lo == 0 && lo_.empty()) return;
    lo_.resize(size());
    lo_.back() = value.lo;
  }

  void append(const Number& number) {
    append(number.near);
    if (number.exact.binary()) return;
    ratios_.resize(size());
    ratios_.back() = number.exact;
  }

  size_t size() const { return rounded_.size() + integers_.size(); }
  // Whether every number is a double.
  bool plain() const { return lo_.empty() && ratios_.empty() && !integers(); }
  // Whether every number is the sum of two.
  bool binary() const { return ratios_.empty(); }
  // A column has either integers that it reads in place, or rounded numbers. The other is null.
  const int64_t* integers() const { return integers_.data(); }
  const double* rounded() const { return rounded_.data(); }
  // What rounding leaves out, or null if nothing.
  const double* rests() const { return lo_.empty() ? nullptr : lo_.data(); }

  Wide near(size_t i) const {
    return integers() ? widen(integers_[i]) : Wide{rounded_[i] + 0.0, lo_.empty() ? 0 : lo_[i]};
  }

  Ratio exact(size_t i) const {
    return i < ratios_.size() && ratios_[i].denominator.hi != 0 ? ratios_[i] : Ratio{near(i), {1, 0}};
  }

 private:
  std::span<const double> rounded_;
  std::span<const int64_t> integers_;
  std::vector<double> hi_, lo_;
  std::vector<Ratio> ratios_;  // up to the last that is not binary, with zeros for those that are
};

}  // namespace exactile::curves

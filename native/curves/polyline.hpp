// A piecewise-linear function, correctly rounded at one point or at millions.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "curves/column.hpp"

namespace exactile::curves {

constexpr int64_t kNotATime = INT64_MIN;

// Piece p is the stretch that has p knots at or before it, so the first and last pieces are flat.
// A point's value comes from the first of these that can prove it: its bracket, the segment's grains,
// `round_exactly`. What is left (exponents hundreds apart, numbers of over 106 bits) is the caller's.
class Polyline {
 public:
  // `left` and `right` replace the end values outside the knots.
  Polyline(Column xs, Column ys, std::optional<double> left, std::optional<double> right)
      : xs_(std::move(xs)), ys_(std::move(ys)), left_(left), right_(right) {}

  // Whether there are knots, each with a value, at finite positions that never fall. Nothing else
  // may be called otherwise.
  bool well_formed() const;

  std::optional<double> at(Wide point, size_t likely_piece = 0) const;

  // Writes each point's value, and returns the indices of those left undecided. `values` may be the points'
  // own memory. Another thread's writes to the points or the knots can only change the answer. Positions
  // that are read in place as integers need points that are integers.
  std::vector<size_t> evaluate(std::span<const double> points, double* values) const;
  std::vector<size_t> evaluate(std::span<const int64_t> points, double* values, bool are_times = false) const;

 private:
  size_t piece_of(Wide point, size_t likely) const;
  double value_of(size_t knot) const;
  std::optional<double> between(Wide point, size_t lower) const;

  template <class Position, class Point>
  std::vector<size_t> evaluate_among(const Position* xs, std::span<const Point> points, double* values,
                                     bool are_times) const;

  Column xs_, ys_;
  std::optional<double> left_, right_;
};

}  // namespace exactile::curves

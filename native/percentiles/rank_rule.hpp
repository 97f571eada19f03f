// How a value's rank follows from the values that come before it and those that tie with it.
#pragma once

#include <cstdint>

#include "runtime/view.hpp"

namespace exactile {

// The first three count the values before it, with none, half or all of those that tie: itself among them.
// `weak` is also the highest rank of those that tie. `first` breaks ties by row, and `dense` counts each
// distinct value once.
enum class Ties { strict, mean, weak, average, min, first, dense };

struct RankRule {
  Ties ties = Ties::weak;
  bool descending = false;
  int scale = 100;  // what the rank's share of the count is multiplied by; with 0 the rank stays as it is

  static RankRule checked(unsigned ties, bool descending, int scale) {
    require(ties <= unsigned(Ties::dense) && scale >= 0 && scale <= 100, "there is no such rank");
    return {Ties(ties), descending, scale};
  }

  // Twice the rank.
  int64_t halves(int64_t before, int64_t tied) const {
    return 2 * before + tie_halves() * tied + added_halves();
  }
  unsigned tie_halves() const {
    if (ties == Ties::strict || ties == Ties::min) return 0;
    return ties == Ties::mean || ties == Ties::average ? 1 : 2;
  }
  // The same, where a descending rank is found as twice the count less an ascending one.
  unsigned rising_tie_halves() const { return descending ? 2 - tie_halves() : tie_halves(); }
  unsigned added_halves() const { return ties == Ties::average ? 1 : ties == Ties::min ? 2 : 0; }

  // For a count under 2^45 both sides are exact as floats, so the division rounds once.
  double result(int64_t halves, int64_t count) const {
    return scale ? double(scale * halves) / double(2 * count) : 0.5 * double(halves);
  }
};

}  // namespace exactile

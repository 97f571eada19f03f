// Exact sums of products of doubles, for the few points whose rounding an error bound can't decide.
#pragma once

#include <cmath>

#include "exact/wide.hpp"

namespace exactile {

// A number held as doubles whose bits don't overlap, smallest first (Shewchuk's expansion). One that
// outgrows its room or the range of doubles is marked lost, as is everything computed from it.
class Expansion {
 public:
  Expansion() {}
  explicit Expansion(Wide value, double power_of_two = 1) {
    for (const double part : {value.lo, value.hi}) {
      if (part == 0) continue;
      parts_[size_++] = part * power_of_two;
      lost_ |= !std::isnormal(part * power_of_two);
    }
  }

  bool lost() const { return lost_; }
  int sign() const { return size_ == 0 ? 0 : parts_[size_ - 1] > 0 ? 1 : -1; }

  // The value, within two units in the last place.
  double estimate() const {
    double sum = 0;
    for (int i = 0; i < size_; ++i) sum += parts_[i];
    return sum;
  }

  Expansion& add_product(const Expansion& a, double b) {
    lost_ |= a.lost_;
    if (b == 0) return *this;
    for (int i = 0; i < a.size_; ++i) {
      const Wide product = exact_product(a.parts_[i], b);
      const double size = std::abs(product.hi);
      lost_ |= !(size > 0x1p-900 && size < 0x1p900 && std::isfinite(product.lo));
      add(product.lo);
      add(product.hi);
    }
    return *this;
  }

  Expansion& add_product(const Expansion& a, const Expansion& b) {
    lost_ |= b.lost_;
    for (int i = 0; i < b.size_; ++i) add_product(a, b.parts_[i]);
    return *this;
  }

  void add(double value) {
    lost_ |= size_ == kRoom;
    if (value == 0 || lost_) return;
    int kept = 0;
    for (int i = 0; i < size_; ++i) {
      const Wide sum = exact_sum(value, parts_[i]);
      value = sum.hi;
      parts_[kept] = sum.lo;
      kept += sum.lo != 0;
    }
    parts_[kept] = value;
    size_ = kept + (value != 0);
  }

 private:
  static constexpr int kRoom = 48;
  double parts_[kRoom];
  int size_ = 0;
  bool lost_ = false;
};

}  // namespace exactile

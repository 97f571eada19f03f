// Float weights, which stand for the decimals that were typed.
#pragma once

#include <vector>

#include "exact/decimal.hpp"
#include "percentiles/values.hpp"

namespace exactile {

// At most kBlock float32 or float64 weights.
void read_float_weights(const Values& weights, size_t begin, size_t count, double* floats);

// Reads weights as typed, remembering the last: ties come mostly from weights that are all alike.
class TypedReader {
 public:
  explicit TypedReader(const ItemType& type) : wide_(type.wide()) {}

  Decimal operator()(double weight) {
    if (weight != last_) decimal_ = wide_ ? shortest_decimal(weight) : shortest_decimal(float(weight));
    last_ = weight;
    return decimal_;
  }

 private:
  bool wide_;
  double last_ = 0;
  Decimal decimal_{0, 0};
};

// Fills `order` with the indices that sort each segment of the int64 `ordinals`.
void order_segments(const Array& ordinals, const Array& offsets, const Array& order);

// For each segment of positive `weights` and each quantile, finds the first index at which the running
// sum reaches that share of the total (`reaches`) and the first at which it exceeds it, or else the
// last (`exceeds`). Returns the segments that are too wide in range to settle in 128 bits.
std::vector<size_t> locate_shares(const Array& weights, const Array& offsets, const Array& numerators,
                                  const Array& denominators, const Array& reaches, const Array& exceeds);

}  // namespace exactile

// From neighbouring ordinals to rounded results.
#pragma once

#include "exact/bounded.hpp"
#include "percentiles/total.hpp"

namespace exactile {

// Interpolates values of one type into another: a time into itself, anything else into a float.
class Interpolator {
 public:
  Interpolator(const ItemType& source, size_t result_size, bool typed)
      : source_(source),
        result_(source.is_time() ? source.kind : 'f', result_size),
        source_format_(FloatFormat::of_size(source.size)),
        result_format_(FloatFormat::of_size(result_size)),
        keeps_type_(source.is_time() || (source.kind == 'f' && source.size == result_size)),
        typed_(typed && source.kind == 'f' && source.wide()),
        quick_(quick_kind(source, result_size, typed_)) {}

  // The result's ordinal, or nothing where Python must work it out.
  [[gnu::always_inline]] Rounded operator()(int64_t lower, int64_t upper, Way way) const {
    if (keeps_type_ && way.numerator == 0) return lower;
    int64_t ordinal;
    if (quickly(lower, upper, way, ordinal)) return ordinal;
    return in_integers(lower, upper, way);
  }

 private:
  enum class Quick { none, float64, float32, integer };

  // The result's ordinal, where an error bound settles it.
  bool quickly(int64_t lower, int64_t upper, Way way, int64_t& ordinal) const {
    if (way.denominator >= kShortDenominator) return false;
    const auto both_within = [=](int64_t least, int64_t most) {
      const auto within = [=](int64_t end) {
        const uint64_t size = end < 0 ? -uint64_t(end) : uint64_t(end);
        return (size == 0) | (size - uint64_t(least) <= uint64_t(most - least));
      };
      return within(lower) & within(upper);
    };
    switch (quick_) {
      case Quick::float64:
        return both_within(std::bit_cast<int64_t>(0x1p-500), std::bit_cast<int64_t>(0x1p500)) &&
               round_to_float64(bounded_between(double_of_ordinal(lower), double_of_ordinal(upper), way),
                                ordinal);
      case Quick::float32:
        return both_within(std::bit_cast<int32_t>(0x1p-126f), std::bit_cast<int32_t>(0x1p127f)) &&
               round_to_float32(bounded_between(float_of_ordinal(lower), float_of_ordinal(upper), way),
                                ordinal);
      case Quick::integer:
        return both_within(0, int64_t(1) << 53) &&
               round_to_float64(bounded_between(double(lower), double(upper), way), ordinal);
      default:
        return false;
    }
  }

  static Quick quick_kind(const ItemType& source, size_t result_size, bool typed) {
    if (typed || source.is_time() || !rounds_to_nearest()) return Quick::none;
    if (source.kind != 'f') {
      return result_size == 8 && source.encoding() == Encoding::signed_integer ? Quick::integer : Quick::none;
    }
    if (source.size != result_size || source.size == 2) return Quick::none;
    return source.wide() ? Quick::float64 : Quick::float32;
  }

  [[gnu::noinline]] Rounded in_integers(int64_t lower, int64_t upper, Way way) const {
    if (keeps_type_ && lower == upper) return lower;
    const auto is_finite = [&](int64_t end) { return magnitude(end) < u128(source_format_.infinity); };
    if (source_.kind != 'f' || !is_finite(lower) || !is_finite(upper))
      return Total(source_).add_between(lower, upper, way).over(uint64_t(way.denominator), result_);
    if (typed_) return between_decimals(lower, upper, way, result_format_);
    return between_floats(lower, upper, way, source_format_, result_format_);
  }

  ItemType source_, result_;
  FloatFormat source_format_, result_format_;
  bool keeps_type_, typed_;
  Quick quick_;
};

}  // namespace exactile

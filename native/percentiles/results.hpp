// From neighbouring ordinals to rounded results.
#pragma once

#include <vector>

#include "exact/interpolate.hpp"
#include "percentiles/values.hpp"

namespace exactile {

// Interpolates values of one type into another: a time into itself, anything else into a float.
class Interpolator {
 public:
  Interpolator(const ItemType& source, size_t result_size, bool typed)
      : source_(source),
        source_format_(FloatFormat::of_size(source.size)),
        result_format_(FloatFormat::of_size(result_size)),
        keeps_type_(source.is_time() || (source.kind == 'f' && source.size == result_size)),
        typed_(typed && source.kind == 'f' && source.wide()) {}

  // The result's ordinal, or nothing where Python must work it out.
  std::optional<int64_t> operator()(int64_t lower, int64_t upper, Way way) const {
    if (keeps_type_ && (way.numerator == 0 || lower == upper)) return lower;
    if (source_.is_time()) return between_ticks(lower, upper, way);
    if (source_.kind != 'f') return between_integers(integer(lower), integer(upper), way, result_format_);

    const int64_t infinity = source_format_.infinity;
    if (lower <= -infinity || lower >= infinity || upper <= -infinity || upper >= infinity) {
      const bool inside = way.numerator > 0 && way.numerator < way.denominator;
      if (!inside || lower + i128(upper) == 0) return std::nullopt;
      return lower == -infinity ? -result_format_.infinity : result_format_.infinity;
    }
    if (typed_) return between_decimals(lower, upper, way, result_format_);
    return between_floats(lower, upper, way, source_format_, result_format_);
  }

 private:
  i128 integer(int64_t ordinal) const {
    if (source_.encoding() != Encoding::unsigned_integer) return ordinal;
    return i128(ordinal) + (i128(1) << (8 * source_.size - 1));
  }

  ItemType source_;
  FloatFormat source_format_, result_format_;
  bool keeps_type_, typed_;
};

// Fills `results` from the neighbours, whose values have the type of `like`. Result (i, j) lies
// numerators[rows[i], j] / denominators[j] of the way. Returns the flat indices that it left undone.
std::vector<size_t> interpolate(const Array& like, const Array& lower, const Array& upper, const Array& rows,
                                const Array& numerators, const Array& denominators, bool typed,
                                const Array& results);

}  // namespace exactile

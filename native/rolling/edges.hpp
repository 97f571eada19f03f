// Continuing an axis past its ends.
#pragma once

#include <algorithm>
#include <cstdint>

namespace exactile::rolling {

// What lies past the ends of an axis: nothing, so that windows shrink there, or what SciPy's modes put there.
enum class Mode { shrink, constant, nearest, reflect, mirror, wrap };

constexpr int64_t kOutside = INT64_MIN;

// The index whose item stands at `index` of an axis that is continued past its ends, or kOutside.
inline int64_t fold(int64_t index, int64_t length, Mode mode) {
  if (index >= 0 && index < length) return index;
  const auto within = [=](int64_t period) {
    const int64_t rest = index > -period && index < period ? index : index % period;  // which seldom divides
    return rest < 0 ? rest + period : rest;
  };
  switch (mode) {
    case Mode::nearest:
      return index < 0 ? 0 : length - 1;
    case Mode::wrap:
      return within(length);
    case Mode::reflect:
      return std::min(within(2 * length), 2 * length - 1 - within(2 * length));
    case Mode::mirror:
      return length == 1 ? 0 : std::min(within(2 * length - 2), 2 * length - 2 - within(2 * length - 2));
    default:
      return kOutside;
  }
}

}  // namespace exactile::rolling

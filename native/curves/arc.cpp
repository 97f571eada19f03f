#include "curves/arc.hpp"

#include <algorithm>
#include <numbers>

#include "exact/wide.hpp"
#include "runtime/threads.hpp"

namespace exactile::curves {
namespace {

constexpr size_t kStepsPerThread = 1 << 14;

// Stored rates were computed with the C library's pow(x, 2), which is within 0.52 ulp. So it can differ from
// x * x only next to a tie, and only there is it worth its time.
double square_as_pow(double x) {
  const Wide square = exact_product(x, x);
  if (square.hi + square.lo * 1.06 == square.hi) return square.hi;
  volatile double two = 2;  // or the compiler would multiply
  return std::pow(x, two);
}

// Stored rates were computed in this very order, so it must not change.
double formula(const Arc& arc, double from_low, double from_high) {
  switch (arc.shape) {
    case Shape::cosine:
      return arc.low + arc.height * square_as_pow(std::sin(std::numbers::pi / 2 * from_low / arc.width));
    case Shape::sqrt:
      return arc.low + arc.height * (from_low / arc.width / (1 + std::sqrt(from_high / arc.width)));
    case Shape::inverse_sqrt: {
      const double rise = arc.height / arc.high * (1 + arc.ratio);
      return arc.low / std::sqrt(arc.ratio * arc.ratio + rise * (from_high / arc.width));
    }
    case Shape::exponential:
      return arc.high * std::pow(arc.ratio, from_high / arc.width);
    default:
      return arc.low + arc.height * std::pow(from_low / arc.width, arc.power);
  }
}

}  // namespace

double Arc::rate(double done, double left) const {
  return std::clamp(rises ? formula(*this, done, left) : formula(*this, left, done), low, high);
}

template <class Step>
void bend(std::span<const Arc> arcs, const double* bounds, std::span<const Step> steps, double* rates) {
  const size_t workers = threads_for(steps.size(), kStepsPerThread);
  for_chunks(steps.size(), kStepsPerThread, workers, [&](size_t, size_t begin, size_t end) {
    size_t at = 0;
    for (size_t i = begin; i < end; ++i) {
      const double step = double(steps[i]);
      if (!(bounds[2 * at] <= step && step < bounds[2 * at + 1])) {
        const size_t passed = std::upper_bound(bounds, bounds + 2 * arcs.size(), step) - bounds;
        if (passed % 2 == 0) continue;
        at = passed / 2;
      }
      rates[i] = arcs[at].rate(step - arcs[at].start, arcs[at].end - step);
    }
  });
}

template void bend(std::span<const Arc>, const double*, std::span<const double>, double*);
template void bend(std::span<const Arc>, const double*, std::span<const int64_t>, double*);

}  // namespace exactile::curves

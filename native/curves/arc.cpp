#include "curves/arc.hpp"

#include <algorithm>
#include <numbers>

#include "exact/wide.hpp"
#include "runtime/threads.hpp"

namespace exactile::curves {
namespace {

constexpr size_t kStepsPerThread = 1 << 14, kRun = 256;

// Stored rates were computed with the C library's pow(x, 2), which is within 0.52 ulp. So it can differ from
// x * x only next to a tie, and only there is it worth its time. Each loop is short and has no branch, so
// that its turns overlap.
void fill_squared_sines(const double* from_low, double width, size_t count, double* squares) {
  double sines[kRun];
  size_t near_ties[kRun], ties = 0;
  for (size_t i = 0; i < count; ++i) sines[i] = std::numbers::pi / 2 * from_low[i] / width;
  for (size_t i = 0; i < count; ++i) sines[i] = std::sin(sines[i]);
  double nudged[kRun];
  for (size_t i = 0; i < count; ++i) {
    const Wide square = exact_product(sines[i], sines[i]);
    squares[i] = square.hi, nudged[i] = square.hi + square.lo * 1.06;
  }
  for (size_t i = 0; i < count; ++i) near_ties[ties] = i, ties += nudged[i] != squares[i];
  volatile double two = 2;  // or the compiler would multiply
  for (const size_t i : std::span(near_ties, ties)) squares[i] = std::pow(sines[i], two);
}

// For all but a cosine. Stored rates were computed in this very order, so it must not change.
double formula(const Arc& arc, double from_low, double from_high) {
  switch (arc.shape) {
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

// Takes `kRun` steps at the most.
void fill_rates(const Arc arc, const double* done, const double* left, size_t count, double* rates) {
  const double *const from_low = arc.rises ? done : left, *const from_high = arc.rises ? left : done;
  if (arc.shape == Shape::cosine) {
    fill_squared_sines(from_low, arc.width, count, rates);
    for (size_t i = 0; i < count; ++i) rates[i] = arc.low + arc.height * rates[i];
  } else {
    for (size_t i = 0; i < count; ++i) rates[i] = formula(arc, from_low[i], from_high[i]);
  }
  for (size_t i = 0; i < count; ++i) rates[i] = std::min(std::max(rates[i], arc.low), arc.high);
}

}  // namespace

double Arc::rate(double done, double left) const {
  double found;
  fill_rates(*this, &done, &left, 1, &found);
  return found;
}

template <class Step>
void bend(std::span<const Arc> arcs, const double* bounds, std::span<const Step> steps, double* rates) {
  const size_t workers = threads_for(steps.size(), kStepsPerThread);
  for_chunks(steps.size(), kStepsPerThread, workers, [&](size_t, size_t begin, size_t end) {
    while (begin < end) {
      const size_t passed = std::upper_bound(bounds, bounds + 2 * arcs.size(), double(steps[begin])) - bounds;
      size_t count = 0;
      if (passed % 2 == 1) {
        const Arc& arc = arcs[passed / 2];
        double done[kRun], left[kRun];
        for (; count < std::min(kRun, end - begin); ++count) {
          const double step = double(steps[begin + count]);
          if (count > 0 && !(bounds[passed - 1] <= step && step < bounds[passed])) break;
          done[count] = step - arc.start, left[count] = arc.end - step;
        }
        fill_rates(arc, done, left, count, rates + begin);
      }
      begin += std::max<size_t>(count, 1);
    }
  });
}

template void bend(std::span<const Arc>, const double*, std::span<const double>, double*);
template void bend(std::span<const Arc>, const double*, std::span<const int64_t>, double*);

}  // namespace exactile::curves

// Quantiles that interpolate under sampling weights, in pairs of float64 with a bound on their error.
// `Ordered._sampled_quantiles`, in Python, defines them, and settles what the bound leaves open.
#pragma once

#include "percentiles/slices.hpp"

namespace exactile {

// A quantile is the mean of a stretch of the weight. With W for the total, the stretch is D = (the sum of
// squares) / W long, and starts at share * W + shift * D, unless it would then pass an end.
// `places` has four numbers for each quantile: the head and the tail of its share, and of its shift.
//
// Values and weights are floats. Each slice gets a count, a count of NaNs, and a row of `results`, which
// are good only for rounding to float32 if they are `narrow`. A result that is left open is NaN.
void sampled_quantiles(const Slices& slices, std::span<const double> places, bool narrow, int64_t* counts,
                       int64_t* nans, double* results);

}  // namespace exactile

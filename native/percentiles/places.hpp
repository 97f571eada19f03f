// The places of some percentiles among some number of values: worked out by Python, then remembered.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <span>
#include <vector>

#include "exact/interpolate.hpp"

namespace exactile {

struct Places {
  std::vector<size_t> wanted;  // the distinct ranks of the neighbours, ascending
  std::vector<size_t> lower;   // for each percentile, where its lower neighbour stands in `wanted`
  std::vector<Way> ways;
  bool picks;
};

// Null where `prepare` declines. The caller holds the GIL, which guards what is remembered.
std::shared_ptr<const Places> find_places(size_t count, std::span<const double> qs, int scale,
                                          nanobind::handle method, nanobind::handle prepare);

}  // namespace exactile

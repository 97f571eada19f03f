// A whole call in one step, for small plain inputs, where Python's overhead would be most of the cost.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "exact/interpolate.hpp"
#include "percentiles/values.hpp"

namespace exactile {

// The places of some percentiles among `count` values, worked out once by Python.
class Shortcut {
 public:
  Shortcut(size_t count, std::vector<size_t> ranks, const std::vector<int64_t>& numerators,
           const std::vector<int64_t>& denominators, bool picks, bool scalar);

  // The percentiles of a one-dimensional ndarray, or of a list or tuple of floats or of ints. None
  // where the input is anything else, or holds a NaN, and so needs the general path.
  nanobind::object operator()(nanobind::handle values) const;

 private:
  template <class T>
  bool compute(const Values& values, const ItemType& result, int64_t* results) const;

  size_t count_;
  std::vector<size_t> ranks_, wanted_;
  std::vector<Way> ways_;
  bool picks_, scalar_;
};

}  // namespace exactile

// A whole call in one step, for plain inputs, where Python's overhead would be much of the cost.
#pragma once

#include <nanobind/nanobind.h>

namespace exactile {

// The percentiles `q` (a float or an int, or a sequence of them) of a one-dimensional ndarray, or of a
// list or tuple of floats or of ints. None where the input is anything else, or holds a NaN, and so
// needs the general path, which also words every error.
//
// `prepare(count, qs, scale, method)` gives the ranks, numerators and denominators of the places and
// whether the definition only picks, or None. Its answers are remembered.
nanobind::object shortcut(nanobind::handle values, nanobind::handle q, int scale, nanobind::handle method,
                          nanobind::handle prepare);

// A function with the arguments of `general`, which is `reduce_generally` in reduction.py. It tries the
// shortcut where no option is given, and otherwise calls `general`. Deciding that in Python would take
// a quarter of a call on 100 values.
nanobind::object behind_shortcut(nanobind::handle general, nanobind::handle prepare);

}  // namespace exactile

// What every folder's bindings share.
#pragma once

#include <nanobind/nanobind.h>

#include "runtime/watch.hpp"

namespace exactile {

// While this exists, other Python threads run, and Ctrl-C ends the kernel's work with an exception.
class Unlocked {
  static void run_signal_handlers() {
    const nanobind::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals()) throw nanobind::python_error();
  }

  nanobind::gil_scoped_release release_;
  Watch watch_{run_signal_handlers};
};

// Gives a bound function one for the whole of its call.
constexpr nanobind::call_guard<Unlocked> kUnlocked;

template <class Body>
auto unlocked(Body&& body) {
  const Unlocked guard;
  return body();
}

}  // namespace exactile

// Reading all that waits on a UDP socket in one call.
#pragma once

#include <nanobind/nanobind.h>

namespace exactile {

// Python's `recv` must win the GIL back after each datagram, which beside one busy thread allows
// 200 a second. This wins it back once for all that are waiting.
nanobind::list waiting_datagrams(int socket);

}  // namespace exactile

#include "metrics/datagrams.hpp"

#include <sys/socket.h>

#include <string>
#include <vector>

namespace nb = nanobind;

namespace exactile {

nb::list waiting_datagrams(int socket) {
  constexpr size_t largest = 1 << 16, enough_bytes = 1 << 20, enough_datagrams = 1 << 14;
  std::vector<std::string> datagrams;
  {
    nb::gil_scoped_release released;
    std::vector<char> buffer(largest);
    for (size_t total = 0; total < enough_bytes && datagrams.size() < enough_datagrams;) {
      const ssize_t size = recv(socket, buffer.data(), largest, MSG_DONTWAIT);
      if (size < 0) break;
      datagrams.emplace_back(buffer.data(), size);
      total += size;
    }
  }
  nb::list list;
  for (const std::string& datagram : datagrams) list.append(nb::bytes(datagram.data(), datagram.size()));
  return list;
}

}  // namespace exactile

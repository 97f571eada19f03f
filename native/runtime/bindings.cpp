// The instruction set and the thread count, from the environment and from Python.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cctype>
#include <cstdlib>
#include <stdexcept>

#include "runtime/isa.hpp"
#include "runtime/threads.hpp"

namespace exactile {
namespace {

constexpr long kMostThreads = 1024;

std::vector<std::string> available_isas() { return {kIsaNames, kIsaNames + int(best_isa()) + 1}; }

void set_isa(std::string name) {
  for (char& letter : name) letter = char(std::tolower(static_cast<unsigned char>(letter)));
  std::string choices;
  for (int isa = 0; isa <= int(best_isa()); ++isa) {
    if (name == kIsaNames[isa]) return set_active_isa(Isa(isa));
    choices += (isa ? ", " : "") + std::string(kIsaNames[isa]);
  }
  throw std::invalid_argument("EXACTILE_ISA=" + name + " is not available; this processor has " + choices);
}

void set_threads(const std::string& text) {
  char* end;
  const long count = std::strtol(text.c_str(), &end, 10);
  if (*end || count < 1 || count > kMostThreads) {
    throw std::invalid_argument("EXACTILE_THREADS=" + text + " is not a whole number from 1 to " +
                                std::to_string(kMostThreads));
  }
  set_thread_limit(size_t(count));
}

}  // namespace

void bind_runtime(nanobind::module_& module) {
  if (const char* name = std::getenv("EXACTILE_ISA"); name && *name) set_isa(name);
  if (const char* count = std::getenv("EXACTILE_THREADS"); count && *count) set_threads(count);

  module.def("available_isas", available_isas);
  module.def("isa", [] { return kIsaNames[int(active_isa())]; });
  module.def("set_isa", set_isa);
  module.def("threads", thread_limit);
  module.def("work_alone", work_alone);
  module.def("set_threads", [](long count) { set_threads(std::to_string(count)); });
}

}  // namespace exactile

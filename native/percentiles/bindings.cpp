#include <nanobind/nanobind.h>

namespace exactile {

void bind_percentiles(nanobind::module_&) {}

}  // namespace exactile

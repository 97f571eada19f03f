#include <nanobind/nanobind.h>

namespace exactile {

void bind_metrics(nanobind::module_&) {}

}  // namespace exactile

#include <nanobind/nanobind.h>

namespace exactile {

void bind_curves(nanobind::module_&) {}

}  // namespace exactile

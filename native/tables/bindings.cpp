#include <nanobind/nanobind.h>

namespace exactile {

void bind_tables(nanobind::module_&) {}

}  // namespace exactile

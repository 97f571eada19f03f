// The module `exactile._kernel`. Each folder registers its own functions.
#include <nanobind/nanobind.h>

namespace exactile {
void bind_runtime(nanobind::module_& module);
void bind_columns(nanobind::module_& module);
void bind_percentiles(nanobind::module_& module);
void bind_statistics(nanobind::module_& module);
void bind_rolling(nanobind::module_& module);
void bind_filters(nanobind::module_& module);
void bind_direct_calls(nanobind::module_& module);
void bind_curves(nanobind::module_& module);
void bind_tables(nanobind::module_& module);
void bind_metrics(nanobind::module_& module);
}  // namespace exactile

NB_MODULE(_kernel, module) {
  // Frameworks' caches and daemon threads keep objects past the interpreter's end, which is no leak.
  nanobind::set_leak_warnings(false);
  exactile::bind_runtime(module);
  exactile::bind_columns(module);
  exactile::bind_percentiles(module);
  exactile::bind_statistics(module);
  exactile::bind_rolling(module);
  exactile::bind_filters(module);
  exactile::bind_direct_calls(module);
  exactile::bind_curves(module);
  exactile::bind_tables(module);
  exactile::bind_metrics(module);
}

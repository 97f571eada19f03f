"""A pytest plugin that puts our filters in SciPy's place, and keeps those of SciPy's tests that use them."""

import inspect
import re

import scipy.ndimage

from exactile import ndimage

NAMED = re.compile(r"\b(median|percentile|rank)_filter\b")


def pytest_configure(config):
    # SciPy's marks look each function up in a table of its own.
    capabilities = getattr(scipy._lib._array_api, "xp_capabilities_table", {})
    for name in ndimage.__all__:
        capabilities[getattr(ndimage, name)] = capabilities.get(getattr(scipy.ndimage, name))
        setattr(scipy.ndimage, name, getattr(ndimage, name))
    config.addinivalue_line("markers", "array_api_backends: SciPy's")


def pytest_collection_modifyitems(items):
    def uses_ours(item):
        functions = [
            own
            for own in getattr(item, "callspec", item).__dict__.get("params", {}).values()
            if callable(own)
        ]
        names = " ".join(getattr(function, "__name__", "") for function in functions)
        return NAMED.search(names) if "_filter" in names else NAMED.search(inspect.getsource(item.function))

    items[:] = filter(uses_ours, items)

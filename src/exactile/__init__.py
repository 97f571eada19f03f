"""Exact percentiles and piecewise-linear curves: the true value, rounded once."""

import lazy_loader

__version__ = "0.3.0"

# __init__.pyi lists the public names. Each loads on first use, so a short run pays only for what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def load_ipython_extension(shell):
    """`%load_ext exactile` is `accelerate()`."""
    shell.meta["exactile"] = __getattr__("accelerate")()


def unload_ipython_extension(shell):
    shell.meta.pop("exactile").__exit__()

"""Optional libraries, imported on first use and named with their install command when missing."""

import importlib
from types import ModuleType


class MissingExtraError(ImportError):
    """A feature needs a library that a plain install leaves out."""


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, which the package's extra named `extra` provides."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {error.name}, which is not installed; "
            f"in exactile's source folder run: pip install '.[{extra}]'"
        ) from error

"""Putting our functions in the place of the hosts', as each host is imported, and putting theirs back."""

import contextlib
import functools
import importlib.abc
import inspect
import pkgutil
import sys
import threading
import types
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from typing import Any, Self, cast

from exactile.acceleration.table import HOSTS, DeclinedError


class _Thread(threading.local):
    is_inside = False  # a replacement. Whatever that calls in turn is the host's own


_thread = _Thread()
_lock = threading.RLock()
_users: list["Acceleration"] = []
_replacements: dict[str, list["Replacement"]] = {}  # by host


class Replacement:
    """Stands where a host's function stood.

    It equals that function, since libraries such as astropy and numba keep tables of NumPy's.
    """

    def __init__(self, library: str, owner: Any, name: str) -> None:
        """`owner` is a module or a class of the `library`."""
        self.library, self.owner, self.name, self.host = library, owner, name, getattr(owner, name)
        self._was_inherited = name not in vars(owner)
        functools.update_wrapper(self, self.host, updated=())

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        latest = _users[-1:]  # one read, as another thread may be leaving
        if _thread.is_inside or not latest:
            return self.host(*arguments, **options)
        _thread.is_inside = True
        try:
            return latest[0].answer(self, arguments, options)
        finally:
            _thread.is_inside = False

    def ask_ours(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """Raises for whatever we decline."""
        if options and not self._host_options.issuperset(options):
            raise DeclinedError(f"the option {min(options.keys() - self._host_options)}=")
        if isinstance(self.owner, type) and type(arguments[0]).__module__.partition(".")[0] != self.library:
            raise DeclinedError(f"{type(arguments[0]).__name__} is a subclass of the program's own")
        for given in (*arguments, *options.values()):
            if hasattr(type(given), "__next__"):
                raise DeclinedError("an iterator can be read only once")
        return self.ours(self.name, *arguments, **options)

    @functools.cached_property
    def ours(self) -> Callable[..., Any]:
        return cast(Callable[..., Any], pkgutil.resolve_name(HOSTS[self.library].ours))

    @functools.cached_property
    def _host_options(self) -> frozenset[str]:
        names = frozenset(inspect.signature(self.host).parameters)
        # A resampler of pandas takes this one among its `**kwargs`.
        return names | {"interpolation"} if self.name == "quantile" and "kwargs" in names else names

    def put_back(self) -> None:
        """Unless the program has put something of its own there since."""
        owner, name = self.owner, self.name
        if vars(owner).get(name) is self:
            delattr(owner, name) if self._was_inherited else setattr(owner, name, self.host)

    def __get__(self, holder: Any, owner: type | None = None) -> Any:
        return self if holder is None else types.MethodType(self, holder)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.host, name)

    def __eq__(self, other: object) -> bool:
        return bool(self.host == (other.host if isinstance(other, Replacement) else other))

    def __hash__(self) -> int:
        return hash(self.host)

    def __reduce__(self) -> tuple[Any, ...]:
        owner, name = self.owner, self.name
        path = (
            f"{owner.__module__}:{owner.__qualname__}." if isinstance(owner, type) else f"{owner.__name__}:"
        )
        return pkgutil.resolve_name, (path + name,)

    def __repr__(self) -> str:
        return repr(self.host)


class Acceleration:
    """In force from when it is made until it is left. The hosts get their functions back when none is."""

    def __init__(self) -> None:
        with _lock:
            _users.append(self)
            if _finder not in sys.meta_path:
                sys.meta_path.insert(0, _finder)
        for host in HOSTS.keys() & sys.modules.keys():
            # Importing it again waits for any other thread that is still importing it.
            _replace_in(importlib.import_module(host))

    def answer(self, replacement: Replacement, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """Whatever we decline or refuse goes to the host, so an error is always the host's own."""
        try:
            return replacement.ask_ours(arguments, options)
        except Exception:
            pass
        return replacement.host(*arguments, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with _lock:
            if self not in _users:
                return
            _users.remove(self)
            if not _users:
                sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not _finder]
                while _replacements:
                    for replacement in _replacements.popitem()[1]:
                        replacement.put_back()

    def __repr__(self) -> str:
        return f"<exactile's acceleration, {'on' if self in _users else 'off'}>"


def accelerate() -> Acceleration:
    """From here on, exactile answers the percentiles and ranks of NumPy, SciPy, pandas, xarray and Polars.

    Results have the host's types, and whatever exactile declines goes to the host. It holds for every
    thread. As a context manager, it puts the hosts' functions back on leaving.

    >>> import numpy as np
    >>> with accelerate():
    ...     int(np.quantile(np.arange(200, 301), 0.29, method="lower"))
    229
    """
    return Acceleration()


def _replace_in(module: types.ModuleType) -> None:
    library, (_, names, paths), owners = module.__name__, HOSTS[module.__name__], []
    for path in paths:
        with contextlib.suppress(ImportError, AttributeError):  # a class that has moved stays the host's
            owners.append(pkgutil.resolve_name(f"{library}.{path}") if path else module)
    with _lock:
        if _users and library not in _replacements:
            # All are made before any is set, so that a subclass's finds the host's own method.
            found = [(owner, name) for owner in owners for name in names if hasattr(owner, name)]
            _replacements[library] = [Replacement(library, owner, name) for owner, name in found]
            for replacement in _replacements[library]:
                setattr(replacement.owner, replacement.name, replacement)


class _HostFinder(importlib.abc.MetaPathFinder):
    """Lets the other finders find a host, and replaces its functions once it has been run."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = next(self._found_by_others(name, path, target), None) if name in HOSTS else None
        if spec is not None and isinstance(loader := spec.loader, importlib.abc.FileLoader):

            def run_and_replace(module: types.ModuleType) -> None:
                del loader.exec_module
                loader.exec_module(module)
                _replace_in(module)

            loader.exec_module = run_and_replace  # type: ignore[method-assign]
        return spec

    def _found_by_others(self, name: str, path: Any, target: Any) -> Iterator[ModuleSpec]:
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                yield spec


_finder = _HostFinder()

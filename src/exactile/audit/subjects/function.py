"""Calling a Python function in a worker process."""

import contextlib
import functools
import inspect
import itertools
import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import cloudpickle

import exactile
from exactile.audit.subjects.outline import Outline, source_of
from exactile.audit.subjects.subject import FIRST_CALL, LOADING, Call, NotAuditedError, Reply, Subject
from exactile.cases.programs import in_file, load_function
from exactile.cases.sandbox import GIB, Child, ChildError
from exactile.cases.worker import decode

# The worker needs only the standard library. Empty stand-ins for our packages let it be imported without
# their `__init__` files, which load NumPy. They are then removed, since the subject may use the real ones.
_START_WORKER = """
import sys, types
for name in ("", ".cases", ".audit", ".audit.subjects"):
    package = sys.modules["exactile" + name] = types.ModuleType("exactile" + name)
    package.__path__ = [sys.argv[1] + name.replace(".", "/")]
from exactile.audit.subjects.worker import main
for name in [name for name in sys.modules if name.partition(".")[0] == "exactile"]:
    del sys.modules[name]
main()
"""


class Function(Subject):
    """A Python function, given as "FILE.py:NAME" or as itself, and kept loaded in one worker.

    `project` is the folder of a repository in which the function was found. Its file is then never run whole.
    """

    def __init__(self, function: Any, timeout: float, project: Path | None = None) -> None:
        super().__init__(timeout)
        self._files: dict[str, bytes] = {}
        self.source: tuple[str, str] | None = None
        if isinstance(function, str):
            path, name = self.source = split_target(function)
            self.name, self._target = f"{Path(path).name}:{name}", in_file(path, name)
            self._target |= {"project": os.path.abspath(project or ""), "may_run_whole": project is None}
        elif callable(function) or isinstance(function, property):
            inner = function.fget if isinstance(function, property) else function
            self.name = getattr(inner, "__name__", type(inner).__name__)
            owner = _class_of(inner)
            self._target = {"pickle": "function.pickle", "member": owner and self.name}
            # Code that is pickled by value loses the name of its file.
            self._target |= {"source": source_of(inner), "surroundings": source_of(owner)}
            self._files = {"function.pickle": _pickled(owner or function)}
            if code := getattr(inner, "__code__", None):
                self.source = code.co_filename, code.co_qualname
        else:
            raise TypeError(f"{function!r} is neither a function nor text such as 'stats.py:percentile'")

    def open(self) -> None:
        self._start()

    def _replies(self, batch: list[Call]) -> Generator[Reply, None, None]:
        child = self._child or self._start()
        for wrapper, calls in itertools.groupby(batch, key=lambda call: call.wrapper):
            child.tell(
                {"wrapper": wrapper}, *({"arguments": list(call.arguments.values())} for call in calls)
            )
        for call in batch:
            seconds = self._patience()
            while "importing" in (message := child.hear(seconds)):
                seconds = self.timeout * FIRST_CALL
            self._answers += "result" in message
            changed = decode(message.get("arguments"))
            yield Reply(
                decode(message.get("result")),
                message.get("error"),
                tuple(message.get("kinds", ())),
                changed and dict(zip(call.arguments, changed, strict=True)),
                bool(message.get("deliberate")),
            )

    def _start(self) -> Child:
        command = [sys.executable, "-P", "-c", _START_WORKER, str(Path(exactile.__file__).parent)]
        # A callable is already part of the caller's program.
        self._child = Child(command, files=self._files, memory=2 * GIB, trusted="pickle" in self._target)
        try:
            message = load_function(self._child, self._target, LOADING * self.timeout)
        except ChildError as error:
            kind, _, reason = str(error).partition(": ")
            if kind == "UnavailableError":
                raise NotAuditedError(f"It can't be loaded: {reason}.") from None
            raise ValueError(f"can't load {self.name}: {error}") from None
        self.outline = Outline.from_json(message["outline"])
        return self._child


def split_target(text: str) -> tuple[str, str]:
    """The file and the name in "FILE.py:FUNCTION"."""
    path, _, name = text.replace("::", ":").rpartition(":")
    if not path or not name:
        raise ValueError(f"{text!r} doesn't name a function; write FILE.py:FUNCTION")
    return path, name


def _class_of(function: Any) -> type | None:
    """The class of a method that was given without an instance."""
    if not inspect.isfunction(function) or function.__code__.co_varnames[:1] != ("self",):
        return None
    first, *inner = function.__qualname__.split(".")[:-1] or [""]
    owner = functools.reduce(
        lambda outer, name: getattr(outer, name, None), inner, function.__globals__.get(first)
    )
    return owner if isinstance(owner, type) else None


def _pickled(function: Any) -> bytes:
    """A module that can't be imported by its name, as a test file often can't, travels by value."""
    inner = function.func if isinstance(function, functools.partial) else function
    module = sys.modules.get(getattr(inner, "__module__", ""))
    with contextlib.ExitStack() as stack:
        if (
            module
            and (file := getattr(module, "__file__", None))
            and not _importable(module.__name__, Path(file))
        ):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(function))
        except Exception as error:
            raise TypeError(
                f"{function!r} can't be sent to a child process ({error}); name it as 'FILE.py:FUNCTION'"
            ) from None


def _importable(name: str, file: Path) -> bool:
    depth = name.count(".") + (file.stem == "__init__")
    roots = {Path(folder).resolve() for folder in sys.path}
    is_test = file.name.startswith("test_") or file.stem.endswith("_test") or file.stem == "conftest"
    return not is_test and any(root in roots for root in file.resolve().parents[depth : depth + 1])

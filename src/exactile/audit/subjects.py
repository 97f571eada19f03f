"""The code under audit, which is only ever called: a Python function, or a command in any language."""

import contextlib
import functools
import json
import os
import shlex
import shutil
import sys
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self

import cloudpickle

from exactile.cases import functions
from exactile.cases.functions import WORKER, ChildError, line, receive
from exactile.cases.sandbox import GIB, Child, LimitError, TimeLimitError, check_timeout
from exactile.cases.worker import decode
from exactile.exact.numbers import Exact, datum, parse

DEFAULT_TIMEOUT = 1.0

# In units of the timeout for one call. A process's first call may have to import or compile.
_FIRST_CALL, _LOADING, _WHOLE_AUDIT = 3, 30, 120
_MOST_HANGS, _MOST_DEATHS = 2, 40
_NO_NUMBER = ("undefined", "none", "nil", "na", "n/a")


class Call(NamedTuple):
    """`arguments` by name, as `worker.encode` writes them. Calls that share a trait tend to fail alike."""

    arguments: dict[str, Any]
    traits: tuple[Hashable, ...] = ()


@dataclass(frozen=True)
class Reply:
    """What came of one call. `after` has the arguments, by name, if the call changed them."""

    result: Any = None
    error: str | None = None
    kinds: tuple[str, ...] = ()  # the exception's class and its bases
    after: dict[str, Any] | None = None

    @functools.cached_property
    def number(self) -> Exact | None:
        """The answer as a number, an infinity included. NaN is no answer."""
        try:
            number = parse(self.result) if isinstance(self.result, str) else datum(self.result)
        except (TypeError, ValueError):
            return None
        return None if isinstance(self.result, bool) or number != number else number

    @property
    def finite(self) -> Fraction | None:
        return self.number if isinstance(self.number, Fraction) else None


class Subject(ABC):
    """Answers batches of calls. A process that hangs or dies is replaced, a limited number of times."""

    name: str
    takes_python_objects = True

    def __init__(self, timeout: float) -> None:
        check_timeout(timeout)
        self.timeout = timeout
        self.last_death: str | None = None
        self._deadline = time.monotonic() + (_LOADING + _WHOLE_AUDIT) * timeout
        self._hangs = self._deaths = 0
        self._survived: set[Hashable] = set()
        self._fatal: Counter[Hashable] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ask(self, calls: Sequence[Call]) -> list[Reply | None]:
        """A reply for each call, or None for one that was left out as likely to end the process again."""
        replies: list[Reply | None] = [None] * len(calls)
        while waiting := [
            i for i, call in enumerate(calls) if replies[i] is None and self._worth_trying(call)
        ]:
            with contextlib.closing(self._replies([calls[i].arguments for i in waiting])) as answers:
                for index in waiting:
                    try:
                        replies[index] = next(answers)
                    except (ChildError, LimitError) as error:
                        replies[index] = self._lost(calls[index], error)
                        break
                    self._survived.update((*calls[index].traits, "any"))
                    if time.monotonic() > self._deadline:
                        raise TimeoutError(
                            f"{self.name} is too slow to audit in {_WHOLE_AUDIT * self.timeout:g} s; "
                            "a larger timeout allows more"
                        )
        return replies

    @property
    def has_answered(self) -> bool:
        return bool(self._survived)

    def forgive(self) -> None:
        """Let calls like those that ended the process be tried again, within the overall limits."""
        self._fatal.clear()

    def close(self) -> None:  # noqa: B027
        """End the process that is kept between batches, if there is one."""

    @abstractmethod
    def _replies(self, batch: list[dict[str, Any]]) -> Generator[Reply, None, None]:
        """Raises `ChildError` or `LimitError` at the call that the process doesn't survive."""

    def _worth_trying(self, call: Call) -> bool:
        if self._hangs >= (_MOST_HANGS if self.has_answered else 1) or self._deaths >= _MOST_DEATHS:
            return False
        return not any(self._fatal[trait] >= 2 and trait not in self._survived for trait in call.traits)

    def _lost(self, call: Call, error: Exception) -> Reply:
        self.close()
        if isinstance(error, TimeLimitError):
            self._hangs += 1
            self._fatal.update(call.traits * 2)
            return Reply(error="no answer within the time limit", kinds=("timeout",))
        self._deaths += 1
        self._fatal.update(call.traits)
        self.last_death = str(error)
        return Reply(error=str(error), kinds=("exit",))


class Function(Subject):
    """A Python function, given as "FILE.py:NAME" or as itself, and kept loaded in one worker."""

    def __init__(self, function: str | Callable[..., Any], timeout: float) -> None:
        super().__init__(timeout)
        self._child: Child | None = None
        self._warm = False
        self._files: dict[str, bytes] = {}
        if isinstance(function, str):
            path, _, name = function.replace("::", ":").rpartition(":")
            if not path or not name:
                raise ValueError(f"{function!r} doesn't name a function; write FILE.py:FUNCTION")
            self.name, self._target = f"{Path(path).name}:{name}", functions.in_file(path, name)
            self.source: tuple[str, str] | None = path, name
        elif callable(function):
            self.name = getattr(function, "__name__", type(function).__name__)
            self._target, self._files = {"pickle": "function.pickle"}, {"function.pickle": _pickled(function)}
            code = getattr(function, "__code__", None)
            self.source = (code.co_filename, code.co_qualname) if code else None
        else:
            raise TypeError(f"{function!r} is neither a function nor text such as 'stats.py:percentile'")

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child, self._warm = None, False

    def _replies(self, batch: list[dict[str, Any]]) -> Generator[Reply, None, None]:
        child = self._child or self._start()
        child.send(b"".join(line({"arguments": list(arguments.values())}) for arguments in batch))
        for arguments in batch:
            message = receive(child, self.timeout * (1 if self._warm else _FIRST_CALL))
            self._warm = self._warm or "result" in message
            after = (
                dict(zip(arguments, decode(message["arguments"]), strict=True))
                if "arguments" in message
                else None
            )
            yield Reply(
                decode(message.get("result")), message.get("error"), tuple(message.get("kinds", ())), after
            )

    def _start(self) -> Child:
        self._child = Child([*WORKER, "serve"], files=self._files, environment=os.environ, memory=2 * GIB)
        try:
            functions.load(self._child, self._target, _LOADING * self.timeout)
        except (ChildError, LimitError) as error:
            raise ValueError(f"can't load {self.name}: {error}") from None
        return self._child


class Command(Subject):
    """A program that reads a JSON line for each call and prints a line for each answer.

    It is started for each batch and its input is then closed, so it may read everything first.
    """

    takes_python_objects = False

    def __init__(self, command: str | Sequence[str], timeout: float) -> None:
        super().__init__(timeout)
        words = shlex.split(command) if isinstance(command, str) else [os.fspath(word) for word in command]
        if not words:
            raise ValueError("the command is empty")
        program = shutil.which(words[0])
        if program is None:
            raise FileNotFoundError(f"{words[0]} is not a program that can be run")
        self.name = shlex.join(words)
        # It runs in a scratch folder, so the paths that it was given are made absolute.
        self._words = [
            os.path.abspath(program),
            *(os.path.abspath(w) if _is_path(w) else w for w in words[1:]),
        ]
        import_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), os.getcwd()]))
        self._environment = {**os.environ, "PYTHONPATH": import_path}

    def _replies(self, batch: list[dict[str, Any]]) -> Generator[Reply, None, None]:
        with Child(self._words, environment=self._environment, memory=2 * GIB) as child:
            child.send(b"".join(map(line, batch)), last=True)
            for index, arguments in enumerate(batch):
                text: bytes | None = b""
                while text is not None and not text.strip():
                    text = child.read_line(self.timeout * (1 if index else _FIRST_CALL))
                if text is None:
                    raise ChildError(child.last_words())
                yield self._reply(text.decode(errors="replace").strip(), arguments)

    def _reply(self, text: str, arguments: dict[str, Any]) -> Reply:
        try:
            answer = json.loads(text)
        except (ValueError, RecursionError):
            answer = None if text.lower() in _NO_NUMBER else text
            with contextlib.suppress(ValueError):
                parse(answer or "0")
                return Reply(answer)
        if isinstance(answer, dict) and answer.keys() & {"result", "error", *arguments}:
            after = {name: answer.get(name, value) for name, value in arguments.items()}
            error = str(answer["error"])[:300] if answer.get("error") else None
            return Reply(
                None if error else answer.get("result"), error, (), after if after != arguments else None
            )
        if isinstance(answer, dict) or answer is text:
            raise ValueError(
                f"{self.name} printed {text!r:.60}, which is not an answer. For each line read, print "
                'a number, a fraction such as "3/2", or {"result": ...}. Logs belong on standard error'
            )
        return Reply(answer)


def _is_path(word: str) -> bool:
    return os.path.isfile(word) or (os.path.isdir(word) and ("/" in word or word in (".", "..")))


def _pickled(function: Callable[..., Any]) -> bytes:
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

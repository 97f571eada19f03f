"""The code under audit, which is only ever called: a Python function, or a command in any language."""

import contextlib
import functools
import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Generator, Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from exactile.audit.subjects.outline import Outline
from exactile.cases.sandbox import Child, ChildError, TimeLimitError, check_timeout
from exactile.exact.numbers import Exact, datum, parse

DEFAULT_TIMEOUT = 1.0

# In units of the timeout for one call. A process's first call may have to import or compile.
FIRST_CALL, LOADING, _WHOLE_AUDIT = 3, 30, 120
_MOST_HANGS, _MOST_DEATHS = 2, 40


class NotAuditedError(Exception):
    """The subject can't be judged. The message says why, as a sentence about "it"."""


class Call(NamedTuple):
    """`arguments` by name, as `worker.encode` writes them. Calls that share a trait tend to fail alike.

    `wrapper` is the source of a function `solve` that takes those arguments and calls the subject its way.
    """

    arguments: dict[str, Any]
    traits: tuple[Hashable, ...] = ()
    wrapper: str = ""
    length: int = 0  # of a long input. After one runs out of time, none as long is tried

    def key(self) -> str:
        return f"{self.wrapper}{self.arguments!r}"


@dataclass(frozen=True)
class Reply:
    """What came of one call. `after` has the arguments, by name, if the call changed them."""

    result: Any = None
    error: str | None = None
    kinds: tuple[str, ...] = ()  # the exception's class and its bases
    after: dict[str, Any] | None = None
    deliberate: bool = False  # the error comes from a `raise` or an `assert` that checks the input

    @functools.cached_property
    def number(self) -> Exact | None:
        """The answer as a number, an infinity included. NaN is no answer."""
        try:
            number = parse(self.result) if isinstance(self.result, str) else datum(self.result)
        except (TypeError, ValueError):
            return None
        return None if isinstance(self.result, bool) or number != number else number

    @functools.cached_property
    def finite(self) -> Fraction | None:
        return self.number if isinstance(self.number, Fraction) else None


class Subject(ABC):
    """Answers batches of calls. A process that hangs or dies is replaced, a limited number of times."""

    name: str
    outline = Outline("")
    takes_python_objects = True

    def __init__(self, timeout: float) -> None:
        check_timeout(timeout)
        self.timeout = timeout
        self.last_death: str | None = None
        self.name_error: tuple[Call, Reply] | None = None  # the first use of a name that is defined nowhere
        self._deadline = time.monotonic() + (LOADING + _WHOLE_AUDIT) * timeout
        self._child: Child | None = None
        self._answers = 0  # from that child
        self._startup = 0.0  # seconds until the very first answer
        self._first_reply: Reply | None = None
        self._losses: dict[str, Reply] = {}
        self._hangs = self._deaths = 0
        self._too_long = math.inf
        self._survived: set[Hashable] = set()
        self._fatal: Counter[Hashable] = Counter()

    def ask(self, calls: Sequence[Call]) -> list[Reply | None]:
        """A reply for each call, or None for one that was left out as likely to end the process again."""
        replies = [self._losses.get(call.key()) if self._losses else None for call in calls]
        started = time.monotonic()
        while waiting := [
            i for i, call in enumerate(calls) if replies[i] is None and self._worth_trying(call)
        ]:
            with contextlib.closing(self._replies([calls[i] for i in waiting])) as answers:
                for index in waiting:
                    try:
                        reply = replies[index] = next(answers)
                    except ChildError as error:
                        replies[index] = self._losses[calls[index].key()] = self._lost(calls[index], error)
                        break
                    if reply.kinds[:1] == ("NameError",):
                        self.name_error = self.name_error or (calls[index], reply)
                    self._startup = self._startup or time.monotonic() - started
                    self._survived.update((*calls[index].traits, "any"))
                    if time.monotonic() > self._deadline:
                        raise TimeoutError(
                            f"{self.name} is too slow to audit in {_WHOLE_AUDIT * self.timeout:g} s; "
                            "a larger timeout allows more"
                        )
        self._first_reply = self._first_reply or next(filter(None, replies), None)
        return replies

    def first_outcome(self) -> str:
        """A sentence on the first call, which was the likeliest to work."""
        reply = self._first_reply
        return f" The first try gave {reply.error or f'{reply.result!r:.60}'}." if reply else ""

    @property
    def has_answered(self) -> bool:
        return bool(self._survived)

    def forgive(self) -> None:
        """Let calls like those that ended the process be tried again, within the overall limits."""
        self._fatal.clear()

    def open(self) -> None:  # noqa: B027
        """Load the code, which gives its `outline`."""

    def check_in_step(self) -> None:  # noqa: B027
        """Raise if replies may have been paired with the wrong calls."""

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child, self._answers = None, 0

    @abstractmethod
    def _replies(self, batch: list[Call]) -> Generator[Reply, None, None]:
        """Raises `ChildError` at the call that the process doesn't survive."""

    def _patience(self) -> float:
        """The seconds allowed for the next answer."""
        if not self.has_answered:
            return FIRST_CALL * self.timeout
        return self.timeout + (0 if self._answers else 2 * self._startup)

    def _worth_trying(self, call: Call) -> bool:
        if self._hangs >= (_MOST_HANGS if self.has_answered else 1) or self._deaths >= _MOST_DEATHS:
            return False
        return call.length < self._too_long and not any(
            self._fatal[trait] >= 2 and trait not in self._survived for trait in call.traits
        )

    def _lost(self, call: Call, error: Exception) -> Reply:
        self.close()
        if isinstance(error, TimeLimitError):
            self._hangs += 1
            self._too_long = call.length or self._too_long
            self._fatal.update(call.traits * 2)
            return Reply(error="no answer within the time limit", kinds=("timeout",))
        self._deaths += 1
        self._fatal.update(call.traits)
        self.last_death = str(error)
        return Reply(error=str(error), kinds=("exit",))

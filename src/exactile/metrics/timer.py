"""Timing a block or a function into a distribution."""

import functools
import inspect
import time
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

from exactile.notation.durations import NANOSECONDS_IN

Function = TypeVar("Function", bound=Callable[..., Any])


class Timer:
    """A context manager (`with`, `async with`) for one block at a time, or a decorator.

    It reads the monotonic performance counter, and records calls that raise as well.
    """

    def __init__(self, observe: Callable[[float], None], unit: str) -> None:
        if unit not in NANOSECONDS_IN:
            raise ValueError(f"unit={unit!r} is not one of {', '.join(NANOSECONDS_IN)}")
        self._observe = observe
        self._unit = unit
        self._started: int | None = None

    def __enter__(self) -> Self:
        if self._started is not None:
            raise RuntimeError("this timer is already running; call .time() once for each block")
        self._started = time.perf_counter_ns()
        return self

    def __exit__(self, *exception: object) -> None:
        started, self._started = self._started, None
        if started is not None:
            self._observe((time.perf_counter_ns() - started) / NANOSECONDS_IN[self._unit])

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        self.__exit__()

    def __call__(self, function: Function) -> Function:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator returns before it does its work; time a `with` block inside it")

        @functools.wraps(function)
        def timed(*arguments: Any, **keywords: Any) -> Any:
            with Timer(self._observe, self._unit):
                return function(*arguments, **keywords)

        @functools.wraps(function)
        async def timed_coroutine(*arguments: Any, **keywords: Any) -> Any:
            with Timer(self._observe, self._unit):
                return await function(*arguments, **keywords)

        return cast(Function, timed_coroutine if inspect.iscoroutinefunction(function) else timed)

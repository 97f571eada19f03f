"""Mapping on threads, with results in order."""

import collections
import contextvars
import itertools
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from exactile import _kernel

T = TypeVar("T")


def prefetching_map(work: Callable[[Any], T], items: Iterator[Any], workers: int) -> Generator[T, None, None]:
    """`map(work, items)` on threads, a few items ahead. The first is done alone, as it tells what to read.

    `concurrent.futures` takes as long to import as some megabytes do to read.
    """
    yield from map(work, itertools.islice(items, 1))
    if (second := next(items, None)) is None:
        return
    # Once it has freed a block this large, glibc keeps smaller ones, and batches stop faulting in new pages.
    np.empty(24 << 20, np.uint8)
    jobs: SimpleQueue[tuple[Any, SimpleQueue[Any]] | None] = SimpleQueue()
    pending: collections.deque[SimpleQueue[T | BaseException]] = collections.deque()

    def serve() -> None:
        _kernel.work_alone()
        for item, outcome in iter(jobs.get, None):
            try:
                outcome.put(work(item))
            except BaseException as error:
                outcome.put(error)

    def oldest() -> T:
        if isinstance(outcome := pending.popleft().get(), BaseException):
            raise outcome
        return outcome

    threads: list[threading.Thread] = []
    try:
        for item in itertools.chain([second], items):
            if len(threads) < workers:
                thread = threading.Thread(target=contextvars.copy_context().run, args=[serve], daemon=True)
                thread.start()
                threads.append(thread)
            pending.append(SimpleQueue())
            jobs.put((item, pending[-1]))
            if len(pending) > 2 * workers:
                yield oldest()
        while pending:
            yield oldest()
    finally:
        for _ in threads:
            jobs.put(None)
        if not sys.is_finalizing():  # By then they have been stopped, and would never answer.
            for thread in threads:
                thread.join()

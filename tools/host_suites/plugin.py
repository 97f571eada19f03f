"""A pytest plugin that sends a host's own tests through exactile, and records how each ends."""

import importlib
import json
import os
import sys
from collections import Counter
from pathlib import Path

import pytest

from exactile.acceleration.replacing import Acceleration

ERRORS = "errors"  # calls that the host refuses too, and must word
MODE = os.environ["HOST_SUITES_MODE"]
calls: Counter[str] = Counter()
records: dict[str, dict] = {}


class Counting(Acceleration):
    def answer(self, replacement, arguments, options):
        try:
            result = replacement.ask_ours(arguments, options)
        except Exception as error:
            reason = f"{replacement.name}: {type(error).__name__}: {str(error)[:90]}"
        else:
            calls["ours"] += 1
            return result
        calls[ERRORS] += 1
        result = replacement.host(*arguments, **options)
        calls.update({ERRORS: -1, reason: 1})
        return result


class TypedIn(Acceleration):
    """As if `.ex` stood before each method that a test calls itself. Nothing falls back on the host."""

    def answer(self, replacement, arguments, options):
        is_from_test = ".tests." in sys._getframe(2).f_globals["__name__"]
        if not (is_from_test and isinstance(replacement.owner, type)):
            return replacement.host(*arguments, **options)
        calls["ours"] += 1
        importlib.import_module(f"exactile.{replacement.library}")
        return getattr(arguments[0].ex, replacement.name)(*arguments[1:], **options)


if MODE != "alone":
    {"typed": TypedIn, "accelerated": Counting}[MODE]()


def pytest_collection_modifyitems(items):
    if listed := os.environ.get("HOST_SUITES_ONLY"):
        wanted = set(json.loads(Path(listed).read_text()))
        items[:] = [item for item in items if item.nodeid in wanted]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    calls.clear()
    try:
        return (yield)
    finally:
        records[item.nodeid] = {"calls": dict(calls)}


def pytest_runtest_logreport(report):
    if report.when == "call":
        crash = getattr(report.longrepr, "reprcrash", None)
        message = (crash.message if crash else str(report.longrepr)) if report.failed else ""
        records[report.nodeid] |= {"outcome": report.outcome, "message": " ".join(message.split())[:200]}


def pytest_sessionfinish():
    Path(os.environ["HOST_SUITES_RECORDS"]).write_text(json.dumps(records))

"""Checking a series' name and labels, and the errors at a limit."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import TypeAlias

MAX_LABELS = 32
LONGEST_TEXT = 256
# The labels of the series that takes a name's values once the server has no room for more series.
OVERFLOW = {"overflow": "true"}

Labels: TypeAlias = Mapping[str, str | int] | None


class LimitError(ValueError):
    """A stated limit was reached: on series, on the length of a name or label, or on memory."""


class SeriesLimitError(LimitError):
    """There is no room for another series."""


def read_labels(labels: Labels) -> dict[str, str]:
    if labels is None:
        return {}
    if not isinstance(labels, Mapping):
        raise TypeError(f"labels={reprlib.repr(labels)} is not a mapping such as {{'route': '/search'}}")
    if len(labels) > MAX_LABELS:
        raise LimitError(f"a series has at most {MAX_LABELS} labels, not {len(labels):,}")
    checked = {}
    for key, value in labels.items():
        if value != "":  # As in Prometheus, a label with an empty value is no label.
            text = str(value) if isinstance(value, int) else value
            checked[check_text(key, "label name")] = check_text(text, "label value")
    return dict(sorted(checked.items()))


def check_text(text: object, role: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"the {role} {reprlib.repr(text)} is not text")
    if not text:
        raise ValueError(f"a {role} can't be empty")
    if len(text) > LONGEST_TEXT:
        raise LimitError(
            f"the {role} {reprlib.repr(text)} has {len(text):,} characters; the limit is {LONGEST_TEXT}"
        )
    try:
        return text.encode().decode()
    except UnicodeEncodeError:
        raise ValueError(f"the {role} {reprlib.repr(text)} is not valid Unicode") from None


def read_by(by: str | Iterable[str] | None) -> tuple[str, ...] | None:
    """The labels to merge by, from a list or from text with commas. None merges nothing."""
    if by is None:
        return None
    names = filter(None, map(str.strip, by.split(","))) if isinstance(by, str) else by
    return tuple(sorted({check_text(name, "label name") for name in names}))

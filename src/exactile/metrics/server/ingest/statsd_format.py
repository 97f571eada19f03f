"""The parts of a StatsD or DogStatsD line."""

import re
from fractions import Fraction
from typing import NamedTuple

from exactile.exact.numbers import written_value
from exactile.metrics.storage.recorder import Kind, sample_weight

NOT_METRICS = (b"_e{", b"_sc|")
# In `a:1|c:2|ms`, what follows the first bar.
ANOTHER_TYPED_VALUE = re.compile(rb"[a-z]{1,2}(\|@[^:|]*+)?:")

# SignalFx's `name[k=v,k2=v2]`, whose tags may stand anywhere in the name.
_BRACKETED = re.compile(rb"([^\[:]*+)\[([^\]=:]*+=[^\]]*+)\]([^:]*+)")
# Influx's `name,k=v,k2=v2`, Graphite's `name;k=v;k2=v2` and Librato's `name#k=v,k2=v2`.
_APPENDED = re.compile(rb"([^,;#:]*+)([,;#])([^=:]*+=.*+)", re.DOTALL)

_KINDS: dict[str, Kind] = {
    "ms": "distribution",
    "h": "distribution",
    "d": "distribution",
    "c": "counter",
    "g": "gauge",
    "s": "gauge",
}


class Heading(NamedTuple):
    """All of a line but its value."""

    name: str
    labels: dict[str, str]
    type: str
    kind: Kind
    rate: Fraction | None  # None where the line was not sampled
    weight: float
    dogstatsd: bool

    @property
    def series_key(self) -> bytes:
        return repr((self.name, sorted(self.labels.items()))).encode()


def split_name(head: bytes) -> tuple[bytes, bytes]:
    """The name and the values in what precedes a line's first bar. A tag in the name may hold colons.

    >>> split_name(b"t:1:2"), split_name(b"t,host=db:5432:7"), split_name(b"t[host=db:5432]:7:8")
    ((b't', b'1:2'), (b't,host=db:5432', b'7'), (b't[host=db:5432]', b'7:8'))
    """
    name, _, text = head.partition(b":")
    if b"=" in name:
        if bracketed := _BRACKETED.match(head):
            return bracketed[0], head[bracketed.end() + 1 :]
        if text and _APPENDED.match(name):
            name, _, text = head.rpartition(b":")
    return name, text


def read_heading(name: bytes, tail: bytes) -> Heading:
    """`tail` is what follows the line's first bar."""
    kind, *fields = tail.decode().strip().split("|")
    name, tags_in_name = _without_tags(name)
    if not name.strip() or not kind or ":" in kind:
        raise ValueError("a line is name:value|type")
    if kind not in _KINDS:
        raise ValueError(f"the type is not one of {', '.join(_KINDS)}")
    rate, weight, dogstatsd = 1.0, 1.0, False
    tags = [tag.decode().strip().partition("=") for tag in tags_in_name if tag.strip()]
    for field in filter(None, map(str.strip, fields)):
        if field[0] == "@":
            rate = read_number(field[1:].encode(), "sample rate")
            weight = sample_weight(rate)
        elif field[0] in "0123456789.":
            raise ValueError("a number follows the type; write a sample rate as |@0.5")
        else:
            # DogStatsD goes on adding fields, so any but its tags are passed over.
            dogstatsd = True
            if field[0] == "#":
                tags += [tag.strip().partition(":") for tag in field[1:].split(",") if tag.strip()]
    values: dict[str, set[str]] = {}
    for key, separator, value in tags:
        values.setdefault(key, set()).add(value if separator else "true")
    labels = {key: ",".join(sorted(own)) for key, own in values.items()}
    exact_rate = Fraction(written_value(rate)) if rate < 1 and _KINDS[kind] != "gauge" else None
    return Heading(name.decode().strip(), labels, kind, _KINDS[kind], exact_rate, weight, dogstatsd)


def _without_tags(name: bytes) -> tuple[bytes, list[bytes]]:
    if match := _BRACKETED.fullmatch(name):
        return match[1] + match[3], match[2].split(b",")
    before, _, after = name.partition(b"[")
    if b"=" in after and b"=" not in before and b"]" not in after:
        raise ValueError("the tags in the name have no closing bracket")
    if match := _APPENDED.fullmatch(name):
        return match[1], match[3].split(b";" if match[2] == b";" else b",")
    return name, []


def read_number(text: bytes, role: str) -> float:
    try:
        if b"_" not in text:  # Python would read 1_0 as ten
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"the {role} is not a number")

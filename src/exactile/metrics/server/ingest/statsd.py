"""StatsD and DogStatsD lines, read into series. A bad line is counted and spoils no other."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, TypeAlias

from exactile._kernel import KnownLines
from exactile.metrics.server.ingest.intake import SEARCH_INTERVAL, Intake, NotFiniteError, Rejections
from exactile.metrics.server.ingest.levels import Levels
from exactile.metrics.server.ingest.sets import Sets
from exactile.metrics.server.ingest.statsd_format import (
    ANOTHER_TYPED_VALUE,
    NOT_METRICS,
    Heading,
    read_heading,
    read_number,
    split_name,
)
from exactile.metrics.storage.labels import LimitError
from exactile.metrics.storage.recorder import Recorder

NegativeGauges: TypeAlias = Literal["auto", "delta", "absolute"]

_MAX_TARGETS = 20_000
_LONGEST_REMEMBERED_LINE = 1024


@dataclass(slots=True)
class _Target:
    """Where lines with one heading go. The series is made only once a good value has come."""

    heading: Heading
    text: bytes | None = None  # the line without its value, if the target is remembered
    series: Recorder | None = None


class StatsD:
    def __init__(self, intake: Intake, negative_gauges: NegativeGauges = "auto") -> None:
        self._intake, self._clock = intake, intake.registry.clock
        self._negative_gauges = negative_gauges
        self._targets: dict[tuple[bytes, bytes], _Target] = {}
        self._known = KnownLines()
        self.sets, self._levels = Sets(), Levels()
        self._datagrams = self._values = self._ignored = 0
        self._rejections = Rejections(self._clock)
        self._overflowed_at: float | None = None
        intake.on_evicting += [self._expire_sets, self.sets.forget_empty, self._forget_targets]

    def feed(self, datagram: bytes) -> None:
        # DogStatsD's clients end every datagram with a newline, and StatsD's end none with one.
        ends_line = datagram.endswith(b"\n")
        with self._intake.lock:
            # Nearly every line is one plain value for a known series. The rest go the long way.
            recorded, rest = self._known.feed(datagram, self._clock())
            self._values += recorded
            for line in b"\n".join(rest).splitlines():
                self._read_line(line, ends_line)
            self._datagrams += 1

    def tend(self) -> None:
        """Do what is due even if no line comes."""
        with self._intake.lock:
            self._expire_sets()
            # Lines that went to an overflow series try again for one of their own.
            if self._overflowed_at is not None and abs(self._clock() - self._overflowed_at) > SEARCH_INTERVAL:
                self._forget_targets()

    def restore_sets(self, stored: dict[str, Any]) -> None:
        self._resize(self.sets.restore(stored, self._intake.registry.find()))
        self._expire_sets()

    def status(self) -> dict[str, Any]:
        received = {"datagrams": self._datagrams, "values": self._values, "ignored": self._ignored}
        return received | self._rejections.status()

    def _forget_targets(self) -> None:
        self._targets.clear()
        self._known.clear()
        self._overflowed_at = None

    def _expire_sets(self) -> None:
        self._resize(self.sets.expire(self._clock()))

    def _resize(self, sizes: dict[Recorder, int]) -> None:
        for gauge, size in sizes.items():
            try:
                gauge.set(size)
            except LimitError as error:
                self._reject(gauge.name.encode(), error)

    def _read_line(self, line: bytes, ends_line: bool) -> None:
        head, _, tail = line.partition(b"|")
        name, text = split_name(head)
        target = self._targets.get((name, tail))
        if target is None:
            if line.startswith(NOT_METRICS):
                self._ignored += 1
                return
            if not line.strip():
                return
            has_more = text and ANOTHER_TYPED_VALUE.match(tail) and b"|#" not in tail
            if has_more and len(name) <= _LONGEST_REMEMBERED_LINE:
                for part in (text + b"|" + tail).split(b":"):
                    self._read_line(name + b":" + part, ends_line)
                return
            try:
                target = _Target(read_heading(name, tail))
            except ValueError as error:
                self._reject(line, error)
                return
            if len(name) + len(tail) <= _LONGEST_REMEMBERED_LINE:
                if len(self._targets) >= _MAX_TARGETS:
                    self._forget_targets()
                target.text = name + b":|" + tail
                self._targets[name, tail] = target
        for one in (text,) if target.heading.type == "s" else text.split(b":"):
            try:
                self._record(target, one, ends_line)
                self._values += 1
            except (ValueError, OverflowError) as error:
                self._reject(line, error)
                if target.series is None and isinstance(error, LimitError):
                    break

    def _record(self, target: _Target, text: bytes, ends_line: bool) -> None:
        heading = target.heading
        if heading.type == "s":
            gauge = target.series or self._attach(target)
            # Merged sets add up their sizes, so in an overflow series each keeps its own members.
            self.sets.add(gauge, heading.series_key + text if gauge.is_overflow else text)
            return
        value = read_number(text, "value")
        if not math.isfinite(value):
            raise NotFiniteError("the value is not finite")
        series = target.series or self._attach(target)
        if heading.type == "g":
            self._set_gauge(
                series, heading, value, self._is_delta(text.lstrip(), heading.dogstatsd or ends_line)
            )
        elif heading.rate is None:
            series.record(value)
        elif heading.type == "c":
            series.record(float(Fraction(value) / heading.rate))
        else:
            series.record_sample(value, heading.weight)

    def _set_gauge(self, series: Recorder, heading: Heading, value: float, is_delta: bool) -> None:
        if is_delta:
            value += (self._levels.get(heading.series_key) if series.is_overflow else series.value) or 0.0
            if math.isinf(value):
                raise NotFiniteError("the gauge would overflow")
        if series.is_overflow:
            self._levels.set(heading.series_key, value, series)
        else:
            series.set(value)

    def _is_delta(self, text: bytes, dogstatsd: bool) -> bool:
        if not text.startswith(b"-"):
            return text.startswith(b"+")
        return not dogstatsd if self._negative_gauges == "auto" else self._negative_gauges == "delta"

    def _attach(self, target: _Target) -> Recorder:
        heading = target.heading
        target.series = series = self._intake.series(heading.kind, heading.name, heading.labels)
        if series.is_overflow:
            self._overflowed_at = self._overflowed_at or self._clock()
        elif heading.type == "g":
            self._levels.drop(heading.series_key)
        if heading.rate is not None:
            series.sampled = True
        elif heading.kind != "gauge" and target.text:
            self._known.add(target.text, series.open)
        return series

    def _reject(self, line: bytes, error: Exception) -> None:
        self._rejections.add(line[:200].decode(errors="backslashreplace"), error)

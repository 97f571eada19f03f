"""StatsD and DogStatsD lines, read into an aggregator. A bad line is counted and spoils no other."""

import math
import re
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, TypeAlias

from exactile.exact.numbers import typed
from exactile.metrics.aggregator import Aggregator
from exactile.metrics.budget import LimitError
from exactile.metrics.series import Counter, Distribution, Gauge, sample_weight

NegativeGauges: TypeAlias = Literal["auto", "delta", "absolute"]

SET_WINDOW = 60
MAX_SET_MEMBERS = 100_000

_KINDS = {"ms": Distribution, "h": Distribution, "d": Distribution, "c": Counter, "g": Gauge, "s": Gauge}
_NOT_METRICS = (b"_e{", b"_sc|")
# In `a:1|c:2|ms`, what follows the first bar.
_ANOTHER_TYPED_VALUE = re.compile(rb"[a-z]{1,2}(\|@[^:|]*+)?:")
_MAX_ROUTES = 20_000
_LONGEST_ROUTED_LINE = 1024
_FORGETTING_INTERVAL = 300


class _NotFiniteError(ValueError):
    pass


@dataclass(slots=True)
class _Route:
    """All of a line but its value. The series is made only once a good value has come."""

    name: str
    labels: dict[str, str]
    type: str
    rate: Fraction | None
    weight: int
    dogstatsd: bool
    series: Any = None
    offer: Callable[[float, float], bool] | None = None  # where a value is recorded just as it is


def _read_route(name: bytes, tail: bytes) -> _Route:
    kind, *fields = tail.decode().strip().split("|")
    if not name.strip() or b"|" in name or not kind:
        raise ValueError("a line is name:value|type")
    if kind not in _KINDS:
        raise ValueError(f"the type is not one of {', '.join(_KINDS)}")
    rate, weight, dogstatsd = 1.0, 1, False
    tags: dict[str, set[str]] = {}
    for field in filter(None, fields):
        if field[0] == "@":
            rate = _read_number(field[1:].encode(), "sample rate")
            weight = sample_weight(rate)
        elif field.startswith(("#", "c:", "e:", "card:", "T")):
            dogstatsd = True
            for tag in filter(None, map(str.strip, field[1:].split(","))) if field[0] == "#" else ():
                key, colon, value = tag.partition(":")
                tags.setdefault(key, set()).add(value if colon else "true")
        else:
            raise ValueError("a field after the type is neither @rate nor #tags")
    labels = {key: ",".join(sorted(values)) for key, values in tags.items()}
    sampled = rate < 1 and _KINDS[kind] is not Gauge
    return _Route(
        name.decode().strip(), labels, kind, Fraction(typed(rate)) if sampled else None, weight, dogstatsd
    )


def _read_number(text: bytes, role: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"the {role} is not a number") from None


class StatsD:
    """One thread feeds it; any may read `status`."""

    def __init__(self, metrics: Aggregator, negative_gauges: NegativeGauges = "auto") -> None:
        self._metrics = metrics
        self._negative_gauges = negative_gauges
        self._routes: dict[tuple[bytes, bytes], _Route] = {}
        # When each member of each set was last seen, oldest first. A member is known by its hash.
        self._members: OrderedDict[tuple[Gauge, int], float] = OrderedDict()
        self._set_sizes: dict[Gauge, int] = {}
        self._forgot_at = -math.inf
        self._datagrams = self._values = self._ignored = 0
        self._rejected = {"malformed": 0, "not_finite": 0, "over_limit": 0}
        self._recent: deque[dict[str, Any]] = deque(maxlen=20)

    def feed(self, datagram: bytes) -> None:
        self._datagrams += 1
        # DogStatsD's clients end every datagram with a newline, and StatsD's end none with one.
        ends_line = datagram.endswith(b"\n")
        now, routes = self._metrics._clock(), self._routes
        for line in datagram.splitlines():
            # Nearly every line is one plain value for a known series. The rest go the long way.
            name, _, rest = line.partition(b":")
            text, _, tail = rest.partition(b"|")
            route = routes.get((name, tail))
            try:
                if route and route.offer and route.offer(float(text), now):
                    self._values += 1
                    continue
            except ValueError:
                pass
            self._read_line(line, ends_line)

    def expire_sets(self) -> None:
        now, shrunk = self._metrics._clock(), set()
        while self._members and abs(now - next(iter(self._members.values()))) > SET_WINDOW:
            (gauge, _), _ = self._members.popitem(last=False)
            self._set_sizes[gauge] -= 1
            shrunk.add(gauge)
        for gauge in shrunk:
            try:
                gauge.set(self._set_sizes[gauge] or self._set_sizes.pop(gauge))
            except LimitError as error:
                self._reject(gauge.name.encode(), error)

    def status(self) -> dict[str, Any]:
        return {
            "datagrams": self._datagrams,
            "values": self._values,
            "ignored": self._ignored,
            "rejected": dict(self._rejected),
            "recent_rejections": list(self._recent.copy()),
        }

    def _read_line(self, line: bytes, ends_line: bool) -> None:
        name, _, rest = line.partition(b":")
        text, _, tail = rest.partition(b"|")
        route = self._routes.get((name, tail))
        if route is None:
            if line.startswith(_NOT_METRICS):
                self._ignored += 1
                return
            if not line.strip():
                return
            if _ANOTHER_TYPED_VALUE.match(tail) and b"|#" not in tail and len(name) <= _LONGEST_ROUTED_LINE:
                for part in rest.split(b":"):
                    self._read_line(name + b":" + part, ends_line)
                return
            try:
                route = _read_route(name, tail)
            except ValueError as error:
                self._reject(line, error)
                return
            if len(name) + len(tail) <= _LONGEST_ROUTED_LINE:
                if len(self._routes) >= _MAX_ROUTES:
                    self._routes.clear()
                self._routes[name, tail] = route
        for one in (text,) if route.type == "s" else text.split(b":"):
            try:
                self._record(route, one, ends_line)
                self._values += 1
            except (ValueError, OverflowError) as error:
                self._reject(line, error)
                if route.series is None and isinstance(error, LimitError):
                    break

    def _record(self, route: _Route, text: bytes, ends_line: bool) -> None:
        if route.type == "s":
            self._count_member(route, text)
            return
        value = _read_number(text, "value")
        if not math.isfinite(value):
            raise _NotFiniteError("the value is not finite")
        series = route.series or self._attach(route)
        if route.type == "g":
            if self._is_delta(text.lstrip(), route.dogstatsd or ends_line):
                value += series.value or 0.0
                if math.isinf(value):
                    raise _NotFiniteError("the gauge would overflow")
            series.set(value)
        elif route.type == "c":
            series._record(value if route.rate is None else float(Fraction(value) / route.rate), 1)
        else:
            series._record(value, route.weight)

    def _is_delta(self, text: bytes, dogstatsd: bool) -> bool:
        if not text.startswith(b"-"):
            return text.startswith(b"+")
        return not dogstatsd if self._negative_gauges == "auto" else self._negative_gauges == "delta"

    def _count_member(self, route: _Route, member: bytes) -> None:
        gauge = route.series or self._attach(route)
        key = (gauge, hash(member))
        if key not in self._members and len(self._members) >= MAX_SET_MEMBERS:
            raise LimitError(f"sets hold at most {MAX_SET_MEMBERS:,} members in all")
        size = self._set_sizes.get(gauge, 0) + (key not in self._members)
        gauge.set(size)
        self._set_sizes[gauge] = size
        self._members[key] = self._metrics._clock()
        self._members.move_to_end(key)

    def _attach(self, route: _Route) -> Any:
        try:
            route.series = self._metrics._get(_KINDS[route.type], route.name, route.labels)
        except LimitError:
            if not self._forget_idle_series():
                raise
            return self._attach(route)
        if route.rate is not None:
            route.series.sampled = True
        elif not isinstance(route.series, Gauge):
            route.offer = route.series._open.offer
        return route.series

    def _forget_idle_series(self) -> bool:
        """Whether it was time to look for them."""
        metrics, now = self._metrics, self._metrics._clock()
        if len(metrics._series) < metrics._max_series or abs(now - self._forgot_at) < _FORGETTING_INTERVAL:
            return False
        self._forgot_at = now
        self.expire_sets()
        self._routes.clear()
        metrics._forget_idle()
        return True

    def _reject(self, line: bytes, error: Exception) -> None:
        reason, cause = "malformed", str(error)
        if isinstance(error, LimitError):
            reason = "over_limit"
        elif isinstance(error, _NotFiniteError | OverflowError):
            reason = "not_finite"
        elif isinstance(error, UnicodeDecodeError):
            cause = "the line is not UTF-8"
        self._rejected[reason] += 1
        shown = line[:200].decode(errors="backslashreplace")
        self._recent.append({"time": self._metrics._clock(), "line": shown, "reason": reason, "cause": cause})

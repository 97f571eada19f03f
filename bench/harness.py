"""Timing exactile beside its peers in one run, and the rows that report it."""

import gc
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

OURS = "exactile"
patience = 1.0  # what each timing's budget of seconds is multiplied by


@dataclass
class Target:
    """A goal and whether it was reached. `figure` is what was measured, if the row's times don't show it."""

    goal: str
    met: bool
    figure: str = ""


@dataclass
class Row:
    """One piece of work. `seconds` has exactile's time under `OURS`, and each peer's."""

    work: str
    seconds: dict[str, float] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)

    @property
    def fastest_peer(self) -> str | None:
        peers = {name: seconds for name, seconds in self.seconds.items() if name != OURS}
        return min(peers, key=peers.__getitem__) if peers else None

    def speedup(self, peer: str | None = None) -> float:
        """How many times faster we are than `peer`, or than the fastest one."""
        return self.seconds[peer or self.fastest_peer or OURS] / self.seconds[OURS]

    def at_least(self, times: float, peer: str | None = None) -> "Row":
        return self.expect(f"{times:g}x {peer or 'fastest'}", self.speedup(peer) >= times)

    def within(self, times: float, seconds: float, name: str) -> "Row":
        """Target: our time is at most `times` the `seconds` of a yardstick that is not a peer."""
        return self._at_most(times, self.seconds[OURS] / seconds, name)

    def beside(
        self, times: float, ours: Callable[[], object], other: Callable[[], object], name: str
    ) -> "Row":
        """As `within`, for a yardstick so close to our time that the two must be timed in turns."""
        ratios = [clock(ours, 0.1) / clock(other, 0.1) for _ in range(9)]
        return self._at_most(times, statistics.median(ratios), name)

    def _at_most(self, times: float, measured: float, name: str) -> "Row":
        return self.expect(f"within {times:g}x", measured <= times, f"{measured:.2f}x {name}")

    def expect(self, goal: str, met: bool, figure: str = "") -> "Row":
        self.targets.append(Target(goal, bool(met), figure))
        return self


def clock(call: Callable[[], object], budget: float = 0.6) -> float:
    """The median seconds of one call: a warm-up, then 3 to 31 timings of at least 2 ms each."""
    gc.collect()
    call()
    loops = 1
    while (first := _time(call, loops)) < 0.002:
        loops *= 4
    repeats = max(2, min(30, int(patience * budget / first)))
    return statistics.median([first, *(_time(call, loops) for _ in range(repeats))]) / loops


def race(work: str, ours: Callable[[], object], peers: Mapping[str, Callable[[], object]]) -> Row:
    """The close contenders take turns for several rounds, so that a busy spell slows them alike."""
    calls = {OURS: ours, **peers}
    first = {name: clock(call) for name, call in calls.items()}
    close = [OURS, *sorted(peers, key=first.__getitem__)[:1]]
    rounds = [first] + [
        {name: clock(calls[name], 0.15) for name in close} for _ in range(4 * (first[close[-1]] < 0.6))
    ]
    return Row(work, {name: statistics.median(own[name] for own in rounds if name in own) for name in calls})


def _time(call: Callable[[], object], loops: int) -> float:
    start = time.perf_counter()
    for _ in range(loops):
        call()
    return time.perf_counter() - start

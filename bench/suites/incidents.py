"""`exactile why`: how often it names what was planted in made-up days, and how long it takes."""

import datetime as dt
import functools
import multiprocessing
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from bench import harness
from bench.harness import OURS, Row
from bench.processes import alternate, exactile, scratch
from exactile import why

MIDNIGHT, HOUR = 1_740_960_000, 3600
DAYS = 60
ROUTES = 20
CAUSES = {"path": ROUTES, "host": 8, "client": 5, "zone": 3}
IRRELEVANT = {f"tag{index}": size for index, size in enumerate((2, 2, 3, 3, 4, 5, 6, 8, 10, 12, 20, 40))}


class Planted(NamedTuple):
    where: dict[str, str]
    start: float


def _label(field: str, code: int) -> str:
    return f"/route{code}/:id" if field == "path" else f"{field}-{code}"


class Day:
    """Lognormal times. Routes differ in traffic, speed and spread, a zone is slower, and nights are quiet."""

    def __init__(self, seed: int, requests: int = 100_000, fields: dict[str, int] = CAUSES | IRRELEVANT):
        rng = self.rng = np.random.default_rng(seed)
        minutes = np.arange(24 * 60)
        traffic = 1 - 0.7 * np.cos((minutes / 60 - 3) * np.pi / 12)
        self.seconds = np.sort(
            60 * (rng.choice(minutes, requests, p=traffic / traffic.sum()) + rng.random(requests))
        )
        self.codes = {}
        for name, size in fields.items():
            shares = np.ones(size) if name in ("host", "zone") else 1 / np.arange(1, size + 1)
            self.codes[name] = rng.choice(size, requests, p=shares / shares.sum())
        self.medians, self.spreads = rng.lognormal(4, 1, ROUTES), rng.uniform(0.3, 0.6, ROUTES)
        self.factors = np.where(self.codes["zone"] == 2, 1.8, 1.0)

    def slow_down(
        self, fields: int, hours: float | None = 2, first: float = 0, last: float = 22, most: int = 10**9
    ) -> Planted:
        """Slow 50 to `most` requests 4x, chosen by that many fields. With no `hours`, a route for good."""
        for _ in range(100_000):
            start = self.rng.uniform(first, last) * HOUR
            rows = np.flatnonzero((self.seconds >= start) & (self.seconds < start + (hours or 24) * HOUR))
            names = self.rng.choice(list(CAUSES), fields, replace=False) if hours else ["path"]
            where = {str(name): int(self.rng.integers(CAUSES[name])) for name in names}
            for name, code in where.items():
                rows = rows[self.codes[name][rows] == code]
            if 50 <= len(rows) <= most:
                self.factors[rows] *= 4
                return Planted({name: _label(name, code) for name, code in where.items()}, start)
        raise ValueError("no such requests")

    def time_out(self, share: float) -> Planted:
        """That share of some requests has no value, as one in 200 always has, and every one of a route."""
        usual = self.factors.copy()
        while (planted := self.slow_down(1)).where == {"path": "/route5/:id"} or (
            self.factors != usual
        ).sum() < 150:
            self.factors = usual.copy()
        chances = np.where(self.codes["path"] == 5, 1, np.where(self.factors != usual, share, 0.005))
        self.factors = np.where(self.rng.random(len(usual)) < chances, np.nan, usual)
        return planted

    def bring_in(self, field: str, factor: float) -> Planted:
        """From some time on, a new route or host takes 2% of the requests, and that many times as long."""
        start = self.rng.uniform(4, 20) * HOUR
        rows = (self.seconds >= start) & (self.rng.random(len(self.seconds)) < 0.02)
        self.medians = np.append(self.medians, np.percentile(self.medians[self.codes["path"]], 50))
        self.spreads = np.append(self.spreads, 0.4)
        self.codes[field][rows] = code = CAUSES[field]
        self.factors[rows] *= factor
        return Planted({field: _label(field, code)}, start)

    def bring_in_an_ordinary_route(self) -> list[Planted]:
        self.bring_in("path", 1)
        return []

    def crowd_the_slowest_route(self) -> list[Planted]:
        start = self.rng.uniform(0, 22) * HOUR
        rows = (
            (self.seconds >= start)
            & (self.seconds < start + 2 * HOUR)
            & (self.rng.random(len(self.seconds)) < 0.4)
        )
        self.codes["path"][rows] = self.medians.argmax()
        return []

    def slow_down_at_peak(self) -> list[Planted]:
        """By a fifth, which is no incident."""
        self.factors *= 1 - 0.2 * np.cos((self.seconds / HOUR - 3) * np.pi / 12)
        return []

    def table(self) -> pl.DataFrame:
        route, size = self.codes["path"], len(self.seconds)
        ms = self.medians[route] * self.factors * self.rng.lognormal(0, self.spreads[route])
        ids = {name: self.rng.integers(1, 10**9, size) for name in ("item", "request_id")}
        table = pl.DataFrame(
            {"ts": (1000 * (MIDNIGHT + self.seconds)).astype(int), "ms": ms.round(1), **ids, **self.codes}
        )
        return table.select(
            pl.from_epoch("ts", "ms").dt.replace_time_zone("UTC"),
            pl.format("r{}", "request_id").alias("request_id"),
            pl.format("/route{}/{}", "path", "item").alias("path"),
            *(pl.format(f"{name}-{{}}", name).alias(name) for name in self.codes if name != "path"),
            pl.col("ms").fill_nan(None),
        )


CASES: dict[str, Callable[[Day], list[Planted]]] = {
    "4x for two hours, in 1 field": lambda day: [day.slow_down(1)],
    "4x for two hours, in 3 fields": lambda day: [day.slow_down(3)],
    "4x for two hours, in 3 fields, on 50 to 60 requests": lambda day: [day.slow_down(3, most=60)],
    "the whole service slows down": lambda day: [day.slow_down(0)],
    "a deploy slows one route for the rest of the day": lambda day: [
        day.slow_down(1, None, first=4, last=20)
    ],
    "two separate incidents": lambda day: [day.slow_down(1, last=9), day.slow_down(2, first=12)],
    "a small incident after one of the whole service": lambda day: [
        day.slow_down(0, last=9),
        day.slow_down(3, first=12),
    ],
    "30% of some requests time out for two hours, and have no value": lambda day: [day.time_out(0.3)],
    "a new route is 10 times as slow as most from its first request": lambda day: [day.bring_in("path", 10)],
    "a new host is 4 times as slow from its first request": lambda day: [day.bring_in("host", 4)],
    "a new route is as quick as most": Day.bring_in_an_ordinary_route,
    "a quiet day": lambda day: [],
    "more traffic on a route that is always slow": Day.crowd_the_slowest_route,
    "everything a fifth slower at the peak, and a fifth quicker at night": Day.slow_down_at_peak,
}


def is_right(case: str, day: Day) -> bool:
    """Whether each planted incident is named once, with its start within 30 minutes, and nothing else is."""
    planted = CASES[case](day)
    found = sorted(why(day.table(), "ms", time="ts").rows, key=lambda row: row["start"])
    starts = [dt.datetime.fromisoformat(row["start"]).timestamp() - MIDNIGHT for row in found]
    return len(found) == len(planted) and all(
        row["where"] == own.where and abs(start - own.start) <= HOUR / 2
        for row, start, own in zip(found, starts, planted, strict=True)
    )


def speed_rows() -> Iterator[Row]:
    day = Day(0, 3 * 10**6, CAUSES | {"method": 4, "plan": 3, "country": 30})
    day.slow_down(3)
    table = day.table().with_columns(pl.col("ts").dt.to_string("%FT%T%.3fZ"))
    with scratch() as folder:
        for kind, write in (("CSV", table.write_csv), ("JSON Lines", table.write_ndjson)):
            write(path := Path(folder) / "day.log")
            commands = {
                OURS: exactile("why", path, "-c", "ms", "--time", "ts"),
                "": exactile(path, "-c", "ms", "--by", "host"),
            }
            runs = alternate(commands, 3)
            row = Row(f"3 million lines of {kind} with 8 fields", {OURS: runs[OURS].seconds})
            yield row.within(3, runs[""].seconds, "describing them by one field")


def following_row() -> Row:
    """A pipe that is never kept waiting, so this is the most that --follow takes in."""
    table = Day(0, 10**6, CAUSES).table()
    with scratch() as folder, open(path := Path(folder) / "day.jsonl", "w+b") as log:
        table.write_ndjson(path)
        command = exactile("-c", "ms", "--by", "path", "--routes", "--follow", "--memory", "64MB")
        start = time.perf_counter()
        subprocess.run(command, input=log.read(), stdout=subprocess.DEVNULL, check=True)
        seconds = time.perf_counter() - start
    rate = len(table) / seconds
    row = Row("`--follow` on a pipe of a million JSON lines, by route", {OURS: seconds})
    return row.expect("100,000 lines a second", rate >= 100_000, f"{rate:,.0f} lines a second")


def _row(case: str, days: int) -> Row:
    right = sum(is_right(case, Day(seed)) for seed in range(days))
    return Row(case).expect("95%", right >= 0.95 * days, f"right in {right} of {days} days")


def rows() -> Iterator[Row]:
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(functools.partial(_row, days=DAYS if harness.patience == 1 else DAYS // 3), CASES)
    yield from speed_rows()
    yield following_row()

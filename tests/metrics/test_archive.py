"""The server's history, on a clock that the tests move."""

import contextlib
import math
import random
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import reference
from exactile._kernel import Counts
from exactile.metrics import Tally
from exactile.metrics.output.rows import histories, summaries
from exactile.metrics.server.ingest.intake import Intake
from exactile.metrics.storage import reading
from exactile.metrics.storage.archive import Archive
from exactile.metrics.storage.reading import grouped
from exactile.metrics.storage.tiers import DAY, Period
from exactile.notation.measures import Measures

SAMPLES = Path(__file__).with_name("samples")
AWKWARD = "x'); DROP TABLE series; --\0"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "metrics.db"


@pytest.fixture
def opened(clock, monkeypatch):
    """Opens archives that don't wait for the disk, and closes them."""
    connect, archives = sqlite3.connect, []

    def connect_quickly(*arguments, **options):
        (db := connect(*arguments, **options)).execute("PRAGMA synchronous = OFF")
        return db

    def opened(path, *arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", connect_quickly)
            archives.append(Archive(path, clock, *arguments, **options))
        return archives[-1]

    yield opened
    for archive in archives:
        archive.database.close()


def summary(archive, name, window, start=None, end=None):
    (row,) = summaries(archive, grouped(archive.find(name), ()), Period(window, start, end), Measures())
    return row


def history(archive, name, window, step=None):
    (rows,) = histories(archive, grouped(archive.find(name), ()), Period(window).in_steps(step), Measures())
    return rows


def settle(archive):
    archive.save()
    archive.tidy()


def change(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def assert_true_to(row, seen):
    values = [value for when, value in seen if row["start"] <= when < row["end"]]
    assert row["count"] == len(values)
    if values:
        assert (row["p95"], row["sum"]) == (
            reference.rounded(reference.percentile(values, 95)),
            math.fsum(values),
        )


RETAINS = ["1s:15m,1m:24h,1h:35d", "10s:1h,1h:8d", "1s:2m,5m:2h,1h:2d", "1m:24h"]


@pytest.mark.parametrize("seed", [0, 1, 2, 5])
def test_any_period_holds_what_fell_in_it_through_restarts_and_new_tiers(
    opened, path, clock, monkeypatch, seed
):
    chance, seen, levels = random.Random(seed), [], []
    monkeypatch.setattr(reading, "_MANY_BUCKETS", chance.choice([10, 10_000]))
    retains = RETAINS if seed % 2 else RETAINS[:1]
    archive = opened(path, retains[-1])
    for step in range(250):
        clock.now += chance.choice([0, 0.3, 1, 1, 20, 20, 61, 400, 5000, 90_000 * (step % 9 == 0)])
        seen.append((clock.now, chance.random()))
        archive.get("distribution", AWKWARD, {AWKWARD: chance.choice("ab")}).record(seen[-1][1])
        levels.append((clock.now, step))
        archive.get("gauge", "g", None).set(step)
        for action in chance.choices([archive.save, archive.tidy, int], k=2):
            action()
        if chance.random() < 0.05:
            archive.close()
            clock.now += chance.choice([0, 0, 30, 7000])
            archive = opened(path, chance.choice(retains))
        if step % 8 == 0:
            longest = max(tier.span for tier in archive.tiers_of(None) if not tier.is_shortcut)
            window = min(chance.choice([1, 60, 90, 900, 3600, DAY, 30 * DAY]), longest)
            assert_true_to(row := summary(archive, AWKWARD, window), seen)
            if len(retains) == 1:
                width = 1 if window <= 900 else 60 if window <= DAY else 3600
                assert row["start"] == (clock.now - window) // width * width
            assert_true_to(summary(archive, AWKWARD, window / 2, None, clock.now - window / 3), seen)
            for row in history(archive, AWKWARD, min(window, 2 * DAY)):
                assert_true_to(row, seen)
            for row in history(archive, "g", min(window, 2 * DAY)):
                if row["seconds_observed"]:
                    assert row["value"] == max((n for when, n in levels if when < row["end"]), default=None)


def hours_with_values(archive):
    return {row["start"]: row["count"] for row in history(archive, "t", 35 * DAY) if row["count"]}


@pytest.mark.parametrize("error", [40 * DAY, 3 * DAY, 7200, -7200, -3 * DAY, -40 * DAY, -(10**9)])
@pytest.mark.parametrize("restarts", ["", "before", "after", "before and after"])
@pytest.mark.parametrize("seconds", [2, 100])
def test_a_wrong_clock_neither_deletes_nor_misdates(opened, path, clock, error, restarts, seconds):
    archive, seen = opened(path), []

    def record(wait, error=0):
        clock.now += wait
        seen.append((clock.now - error, float(len(seen))))
        archive.get("distribution", "t", None).record(seen[-1][1])
        settle(archive)

    def set_clock(step, restart):
        if restart:
            archive.close()
        clock.now += step
        settle(new := opened(path) if restart else archive)
        return new

    for wait in (0, 30 * DAY, 2 * DAY, DAY + 5, 5000, 3000, 100, 40, 1, 1):
        record(wait)
    if seconds == 100:  # As if that time had passed second by second, so that its fine buckets expire.
        del archive.steady.doubted[1:]
        settle(archive)
    archive = set_clock(error, "before" in restarts)
    for _ in range(seconds // 2):
        record(2, error)
    archive = set_clock(-error, "after" in restarts)
    for wait in (1, 5000):
        record(wait)
        assert archive.clock() == clock.now
        assert summary(archive, "t", 35 * DAY)["count"] == len(seen)
        for window, step in ((300, 1), (4 * 3600, 600), (35 * DAY, 4 * 3600)):
            for row in history(archive, "t", window, step):
                assert_true_to(row, seen)


def test_time_goes_on_while_the_clock_stays_behind_and_the_longer_setting_wins(opened, path, clock):
    archive, began = opened(path), clock.now
    archive.get("distribution", "t", None).record(1.0)
    clock.now -= 3 * DAY
    for _ in range(5):
        settle(archive)
        assert (archive.steady.lead, hours_with_values(archive)) == (3 * DAY, {began: 1})
        clock.now += 800
    settle(archive)
    assert (archive.clock(), hours_with_values(archive)) == (clock.now, {began - 3 * DAY: 1})


@pytest.mark.parametrize("age", [3 * 3600, 6 * DAY])
def test_a_small_step_back_is_made_up_for_and_blurs_no_history(opened, path, clock, age):
    archive, seen = opened(path), []
    for wait in (0, age - 600, 600):
        clock.now += wait
        seen.append((clock.now, 1.0))
        archive.get("distribution", "t", None).record(1.0)
        settle(archive)
    # As if that time had passed second by second.
    del archive.steady.doubted[1:]
    clock.now -= 30
    archive.clock()
    clock.now += age + 60
    archive.steady._latest += age + 60
    settle(archive)
    for row in history(archive, "t", 2 * age + 3600, 3600 if age > DAY else 60):
        assert_true_to(row, seen)
    times = []
    for _ in range(700):
        clock.now += 10
        times.append(archive.clock())
    assert (times[-1], archive.steady.lead) == (clock.now, 0)
    assert np.diff(times).min() > 9.89


def test_after_a_long_stop_history_expires_once_the_clock_has_proved_right(opened, path, clock):
    archive = opened(path, "1s:1m,1m:1h")
    archive.get("distribution", "t", None).record(1.0)
    archive.close()
    clock.now += 40 * DAY
    archive, kept = opened(path), []
    for _ in range(2):
        settle(archive)
        kept.append(archive.database.execute("SELECT count(*) FROM buckets").fetchone()[0])
        for _ in range(370):
            clock.now += 10
            archive.clock()
    assert kept == [2, 0]


@pytest.mark.parametrize("version", [2, 3])
def test_the_database_remembers_how_much_to_keep(opened, path, version):
    opened(path, "10s:1h,1h:400d", 10**10).close()
    if version == 2:
        change(path, "DELETE FROM state WHERE key IN ('retain', 'disk', 'jumps', 'heirs')")
        change(path, "PRAGMA user_version = 2")
    archive = opened(path)
    assert [(tier.width, tier.span) for tier in archive.tiers_of(None)][:2] == [(10, 3600), (3600, 400 * DAY)]
    assert archive.disk.limit == (10**10 if version == 3 else 4 << 30)


@pytest.mark.parametrize("error", [40 * DAY, -3 * DAY])
@pytest.mark.parametrize("version", [1, 2])
def test_a_wrong_clock_at_a_migration_loses_nothing(opened, path, clock, version, error):
    clock.now += error
    settle(archive := opened(shutil.copy(SAMPLES / f"metrics-v{version}.db", path)))
    archive.close()
    clock.now -= error
    settle(archive := opened(path))
    assert hours_with_values_of_sample(archive) == hours_with_values_of_sample(
        opened(shutil.copy(SAMPLES / f"metrics-v{version}.db", path.with_name("right.db")))
    )


def hours_with_values_of_sample(archive):
    return [(row["start"], row["count"]) for row in history(archive, "latency_ms", 2 * DAY)]


def test_time_in_which_the_server_was_down_is_not_zero_traffic(opened, path, clock):
    for down in (30, 0):
        archive = opened(path)
        for _ in range(10):
            archive.get("counter", "c", None).record(100.0)
            clock.now += 1
        assert summary(archive, "c", 60)["rate"] == summary(archive, "c", DAY)["rate"] == 100
        assert summary(archive, "c", 60, None, clock.now - 40 * DAY)["rate"] is None
        rates = [row["rate"] for row in history(archive, "c", 60)]
        archive.close()
        clock.now += down
    assert rates == [*[None] * 10, *[100] * 10, *[None] * 30, *[100] * 10, 0]


def test_a_slow_reader_sees_one_moment(opened, clock):
    archive = opened(None)
    for _ in range(900):
        for host in "ab":
            archive.get("distribution", "t", {"host": host}).record(1.0)
        clock.now += 1
    settle(archive)
    rows = histories(archive, grouped(archive.find(), None), Period(900).in_steps(1), Measures())
    first = next(rows)
    archive.get("distribution", "t", {"host": "b"}).record(1.0)
    clock.now += 600
    settle(archive)
    assert [row | {"labels": 0} for row in next(rows)] == [row | {"labels": 0} for row in first]


def test_a_failed_save_is_made_good_by_the_next(opened, path, clock):
    archive = opened(path)
    archive.database.execute("PRAGMA max_page_count = 1")
    archive.get("distribution", "t", None).merge(Counts.of(np.arange(10_000.0), None))
    clock.now += 100
    with pytest.raises(OSError, match=r"can't write.*full"):
        archive.save()
    assert summary(archive, "t", 900)["count"] == 10_000
    archive.database.execute("PRAGMA max_page_count = 1000000")
    archive.save()
    assert summary(opened(shutil.copy(path, path.with_name("copy.db"))), "t", 900)["p50"] == 4999.5


@pytest.mark.parametrize("disk", [2_000_000, 150_000])
def test_near_the_disk_budget_old_buckets_give_up_precision_and_say_so(opened, path, clock, disk):
    archive = opened(path, "1s:1m,1h:5d", disk)
    hours = np.random.default_rng(0).lognormal(3, 0.5, (150, 4000 if disk > 10**6 else 1000))
    for values in hours:
        archive.get("distribution", "t", None).merge(Counts.of(values, None))
        clock.now += 3600
        settle(archive)
        assert path.stat().st_size <= disk
    assert archive.memory.used < 10_000
    rows = history(archive, "t", 5 * DAY)[:-1]
    assert len(rows) == 120 or disk < 10**6
    assert rows[0]["relative_error"] > 0 == rows[-1]["relative_error"] or disk < 10**6
    for row, values in zip(rows, hours[-len(rows) :], strict=True):
        assert (row["count"], row["max"]) == (len(values), values.max())
        assert abs(row["p99"] / np.percentile(values, 99) - 1) <= row["relative_error"] + 1e-12


@pytest.mark.parametrize(("series", "each", "seconds"), [(100, 5, 130), (10, 10_000, 6)])
def test_a_small_disk_budget_holds_under_many_series_and_large_seconds(
    opened, path, clock, series, each, seconds
):
    archive, random = opened(path, None, 500_000), np.random.default_rng(0)
    clock.now += 3500
    for second in range(1, seconds):
        for number in range(series):
            archive.get("distribution", "t", {"n": number}).merge(
                Counts.of(random.lognormal(3, 1, each), None)
            )
        clock.now += 1
        settle(archive)
        assert path.stat().st_size <= 500_000
        if second % 5 == 0:
            assert summary(archive, "t", DAY)["count"] == second * series * each


def test_a_long_read_merges_as_it_goes_and_keeps_its_bound(opened, clock, monkeypatch):
    monkeypatch.setattr(reading, "_SIDE_BY_SIDE_BYTES", 100_000)
    archive, seconds = opened(None), np.random.default_rng(0).lognormal(3, 1, (300, 200))
    for values in seconds:
        archive.get("distribution", "t", None).merge(Counts.of(values, None))
        clock.now += 1
    archive.save()
    row = summary(archive, "t", 300)
    assert row["count"] == seconds.size
    assert 0 < abs(row["p99"] / np.percentile(seconds, 99) - 1) <= row["relative_error"] < 0.001


@pytest.mark.parametrize(("spread", "shift"), [(0.01, 0), (1, 0), (1, 46), (1, 52), (100, 0)])
def test_merging_many_buckets_at_once_is_merging_them_in_turn(spread, shift):
    random, awkward = np.random.default_rng(0), [0, -3.5, 5e-324, 1e-310, 1e-300]
    parts = [Counts.of(np.append(random.lognormal(3, spread, 9000), awkward), None) for _ in range(16)]
    parts[5].coarsen(shift)
    at_once, in_turn = Counts.merged(tuple(parts)), Counts()
    for part in parts:
        in_turn.merge(part)
    for field in ("shift", "count", "min", "max", "sum"):
        assert getattr(at_once, field) == getattr(in_turn, field)
    assert at_once.entries() == in_turn.entries()


@pytest.mark.parametrize("restart", [False, True])
def test_an_evicted_series_history_goes_to_the_overflow_series(opened, path, clock, restart):
    archive = opened(path, max_series=1)
    for count, route in enumerate("abc", 1):
        Intake(archive).series("counter", "c", {"route": route}).record(1.0)
        for step in (int, archive.save, "restart", "tidy"):
            if step == "restart" and restart:
                archive.close()
                archive = opened(path, max_series=1)
            elif step == "tidy":
                archive.tidy()
            elif callable(step):
                step()
            assert [summary(archive, "c", 30 * DAY)[key] for key in ("increase", "total")] == [count, count]
        clock.now += 2 * DAY
        settle(archive)
        clock.now += 2 * DAY
    rows = summaries(archive, grouped(archive.find(), None), Period(30 * DAY), Measures())
    assert [(row["labels"], row["increase"]) for row in rows] == [
        ({"overflow": "true"}, 2),
        ({"route": "c"}, 1),
    ]


def assert_whole_sample(archive):
    assert summary(archive, "latency_ms", 60).items() >= Tally(range(10, 101, 10)).summary().items()
    assert summary(archive, "latency_ms", DAY).items() >= Tally([*range(10, 101, 10), 0.5]).summary().items()
    assert [summary(archive, "requests", 60)[key] for key in ("total", "sampled")] == [30, True]
    assert {row["value"] for row in history(archive, "connections", 5)} >= {3, 7}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_sample_opens_whole(opened, path, version):
    shutil.copy(SAMPLES / f"metrics-v{version}.db", path)
    for _ in range(2):
        assert_whole_sample(archive := opened(path, max_series=1))
        settle(archive)
        archive.close()


@pytest.mark.parametrize("delay", [0, 45, 1234, 3 * 3600 + 7])
def test_migrated_history_joins_new_history_with_nothing_lost_or_doubled(opened, path, clock, delay):
    clock.now += delay
    archive = opened(shutil.copy(SAMPLES / "metrics-v1.db", path))
    for added, wait in enumerate([1, 30, 60, 400, 900, 3000, 4000, DAY, DAY], 1):
        archive.find("latency_ms")[0].record(1.0)
        clock.now += wait
        settle(archive)
        assert summary(archive, "latency_ms", 30 * DAY)["count"] == 11 + added
        if (age := clock.now - 1_800_000_000) < 3000:
            assert summary(archive, "latency_ms", age + 60)["count"] == 10 + added
    assert [tier.width for tier in archive.tiers_of(None)] == [1, 60, 3600, DAY]


KILLED_MIGRATION = """
import os, shutil, sqlite3, sys
from pathlib import Path
from exactile.metrics.storage.archive import Archive

connect, statements = sqlite3.connect, []

def count(statement):
    statements.append(statement)
    if len(statements) == fatal:
        os._exit(9)

def spilling(*arguments, **options):
    db = connect(*arguments, **options)
    db.execute("PRAGMA cache_size = 1")  # so that the file itself is half changed
    db.set_trace_callback(count)
    return db

sqlite3.connect = spilling
for fatal in range(2, 1000, 3):
    path = Path(shutil.copy(sys.argv[1], Path(sys.argv[2], f"{fatal}.db")))
    if not os.fork():
        Archive(path, lambda: 1_800_000_000)
        os._exit(0)
    if not os.wait()[1]:
        break
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_a_migration_that_is_killed_at_any_point_is_done_again(opened, tmp_path):
    sample = SAMPLES / "metrics-v1.db"
    subprocess.run([sys.executable, "-c", KILLED_MIGRATION, sample, tmp_path], check=True)
    files = list(tmp_path.glob("*.db"))
    assert sum(file.read_bytes() != sample.read_bytes() for file in files) > 3
    for file in files:
        assert_whole_sample(opened(file))


def another_programs(path):
    path.unlink()
    change(path, "CREATE TABLE notes (text)")


@pytest.mark.parametrize(
    ("version", "damage", "words"),
    [
        (1, lambda path: path.write_text("name,value\n" * 100), "not a database"),
        (1, lambda path: path.write_text("x"), "not an exactile database|not a database"),
        (1, lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (1, lambda path: path.write_bytes(path.read_bytes().replace(b"XTAL\1\0", b"XTAL\1\1")), "checksum"),
        *[
            (version, lambda path, statement=statement: change(path, statement), "damaged")
            for version, statement in [
                (1, "UPDATE series SET labels = '[1]'"),
                (1, "UPDATE buckets SET tally = 5"),
                (1, "DELETE FROM series"),
                (1, "DROP TABLE journal"),
                (2, "UPDATE buckets SET bucket = substr(bucket, 2)"),
                (2, "UPDATE series SET lifetime = 5"),
                (2, "UPDATE state SET json = '[1]'"),
            ]
        ],
        (2, lambda path: change(path, "PRAGMA user_version = 4"), "format version 4"),
        (2, another_programs, "not an exactile database"),
    ],
)
def test_a_file_that_cannot_be_loaded_is_left_as_it_was(path, clock, version, damage, words):
    damage(shutil.copy(SAMPLES / f"metrics-v{version}.db", path))
    before = path.read_bytes()
    with pytest.raises(ValueError, match=words):
        Archive(path, clock)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])

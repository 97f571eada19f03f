"""Bringing a database of an older format up to date."""

import math
from typing import Any

from exactile._kernel import Bucket, Counts
from exactile.metrics.storage.buckets import Buckets
from exactile.metrics.storage.clock import Jump
from exactile.metrics.storage.database import Database, checked_identity
from exactile.metrics.storage.recorder import SeriesState
from exactile.metrics.storage.tiers import DAWN, DAY, FOREVER, Stretch, Tier, floor_to
from exactile.metrics.tally.encoding import decode

_TABLES = ("series", "buckets", "journal")
# Hours are all kept here. They expire later, as the new tiers say.
_LOADED = (Tier(1, 60), Tier(300, 3600), Tier(3600, FOREVER))


def migrate(database: Database, version: int, now: float) -> None:
    """Rewrite the file. This is part of the transaction that opens it, so a kill changes nothing."""
    if version == 1:
        _from_version_1(database, now)
    else:
        _from_version_2(database)


def _from_version_2(database: Database) -> None:
    """Work out the `--retain` that version 2 was run with, since it stored only the tiers that came of it."""
    retained: list[Tier] = []
    for tier in (Tier(**fields) for fields in database.state("tiers", [])):
        if not tier.is_shortcut and (not retained or tier.span > retained[-1].span):
            retained.append(tier)
    # A tier that is left over from another setting may have a span that no setting could give it.
    parts = [f"{tier.width}s:{tier.span}s" for tier in retained if tier.span % tier.width == 0]
    database.write_state(retain=",".join(parts))


def _from_version_1(database: Database, now: float) -> None:
    """Version 1 kept three tiers in memory, with a journal of what they had yet to get."""
    for table in _TABLES:
        database.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    database.create_tables()
    for table in _TABLES[1:]:
        if database.execute(
            f"SELECT 1 FROM old_{table} WHERE series NOT IN (SELECT id FROM old_series)"
        ).fetchone():
            raise ValueError("a bucket belongs to no series")
    # All that version 1 holds lies before this second, and all that is recorded from now on does not.
    starts = "SELECT start AS at FROM old_buckets UNION ALL SELECT second FROM old_journal"
    (newest,) = database.execute(f"SELECT coalesce(max(at), ?) FROM ({starts})", (now,)).fetchone()
    now = max(now, newest)
    cut = floor_to(now, 1) + 1
    rows = database.execute("SELECT * FROM old_series").fetchall()
    active = [times for row in rows if (times := _move_series(database, row, cut))]
    for table in _TABLES:
        database.execute(f"DROP TABLE old_{table}")
    if active:
        # Version 1 didn't store when the server ran, so take that to be from the first value to the last.
        database.write_runs([(min(first for first, _ in active), max(last for _, last in active))])
    tiers = [Tier(1, 60, cut - 61)]
    for width, span, since in ((300, 3600, _LOADED[1].oldest(now)), (3600, DAY, DAWN)):
        tiers.append(Tier(width, span, since, floor_to(cut, width), cut if cut % width else None))
    database.write_state(
        tiers=[tier._asdict() for tier in tiers], clock=cut, jumps=[Jump(newest, cut, is_downtime=True)]
    )


def _move_series(database: Database, row: Any, cut: int) -> tuple[int, int] | None:
    """Write one series in the new format, and give the times of its first and last values, if any."""
    number, kind, name, labels, sampled, value, packed = row
    lifetime, buckets = _counts(packed), Buckets(_LOADED)
    query = "SELECT width, start, value_before, tally FROM old_buckets WHERE series = ? ORDER BY 1, 2"
    for width, start, before, tally in database.execute(query, (number,)):
        buckets.add(width, int(start), Bucket(_counts(tally), number, int(start), _level(before)))
    query = "SELECT second, value_before, tally FROM old_journal WHERE series = ? ORDER BY rowid"
    for second, before, tally in database.execute(query, (number,)):
        buckets.advance(int(second))
        buckets.file(bucket := Bucket(_counts(tally), number, int(second), _level(before)))
        lifetime.merge(bucket)
    active = _time_active(buckets, lifetime.count, cut)
    buckets.advance(cut - 1)
    # Its pages are freed first, so that the file need not hold both forms at once.
    database.execute("DELETE FROM old_buckets WHERE series = ?", (number,))
    for width, *_ in _LOADED:
        unfinished = floor_to(cut, width)
        database.write_buckets(width, buckets.within(Stretch(width, DAWN, unfinished)))
        database.write_buckets(-width, buckets.within(Stretch(width, unfinished, cut)))
    identity, last_seen = checked_identity(number, kind, name, labels), active[1] - 1 if active else cut - DAY
    database.write_series([SeriesState(*identity, last_seen, bool(sampled), _level(value), lifetime)])
    return active


def _time_active(buckets: Buckets, count: int, cut: int) -> tuple[int, int] | None:
    tiers = [
        (width, held) for width, *_ in _LOADED if (held := buckets.within(Stretch(width, DAWN, FOREVER)))
    ]
    if not tiers:
        return None
    whole = next((held for _, held in tiers if sum(bucket.count for bucket in held) == count), tiers[-1][1])
    width, finest = tiers[0]
    return min(whole[0].start, cut - 1), min(finest[-1].start + width, cut)


def _counts(tally: Any) -> Counts:
    return decode(bytes(memoryview(tally)))


def _level(value: Any) -> float | None:
    if value is not None and not math.isfinite(value):
        raise ValueError("a gauge is not finite")
    return None if value is None else float(value)

"""Figures as JSON has them: None where there is no data, and a rate where one applies."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, TypeAlias

from exactile.metrics.output.measures import histogram, measured
from exactile.metrics.storage.reading import Excerpt, Group, Snapshot
from exactile.metrics.storage.recorder import Kind, total_of
from exactile.metrics.storage.registry import Registry
from exactile.metrics.storage.tiers import Period
from exactile.metrics.tally import figures
from exactile.notation.measures import Measures

Row: TypeAlias = dict[str, Any]

USUAL = Measures()


def summaries(registry: Registry, groups: Sequence[Group], period: Period, measures: Measures) -> list[Row]:
    snapshot = Snapshot(registry, groups, period)
    return [identity(group) | overview(group, snapshot.excerpt(group), measures) for group in groups]


def histories(
    registry: Registry, groups: Sequence[Group], period: Period, measures: Measures, most: int | None = None
) -> Iterator[list[Row]]:
    """Each group's first `most` rows in turn. Bad arguments are refused at once, not on the first row."""
    snapshot = Snapshot(registry, groups, period)

    def rows_of(group: Group) -> list[Row]:
        shared, excerpts = identity(group), islice(snapshot.excerpts(group), most)
        return [
            {**shared, "labels": shared["labels"].copy(), **figures_of(group.kind, own, measures)}
            for own in excerpts
        ]

    return map(rows_of, groups)


def distributions(
    registry: Registry, groups: Sequence[Group], period: Period, measures: Measures
) -> list[Row]:
    groups = [group for group in groups if group.kind == "distribution"]
    snapshot, rows = Snapshot(registry, groups, period), []
    for group in groups:
        excerpt = snapshot.excerpt(group)
        pool = excerpt.pool
        extent = {"start": excerpt.start, "end": excerpt.end, "relative_error": figures.relative_error(pool)}
        rows.append(identity(group) | extent | measured(pool, measures) | histogram(pool))
    return rows


def identity(group: Group) -> Row:
    return {"name": group.name, "labels": dict(group.labels), "kind": group.kind, "sampled": group.sampled}


def overview(group: Group, excerpt: Excerpt, measures: Measures = USUAL) -> Row:
    row = figures_of(group.kind, excerpt, measures)
    return {"total": figures.total(total_of(group.members)), **row} if group.kind == "counter" else row


def figures_of(kind: Kind, excerpt: Excerpt, measures: Measures = USUAL) -> Row:
    pool, seconds = excerpt.pool, excerpt.seconds
    if kind == "distribution":
        row = figures.summary(pool) | measured(pool, measures)
        row["rate"] = seconds and pool.count / seconds
    elif kind == "counter":
        row = {"increase": seconds and figures.total(pool), "rate": seconds and figures.total(pool, seconds)}
    else:
        least, most = (pool.min, pool.max) if pool.count else (None, None)
        row = {
            "value": excerpt.value,
            "count": pool.count,
            "min": least,
            "max": most,
            "mean": figures.mean(pool),
        }
    row |= {"start": excerpt.start, "end": excerpt.end}
    return row if excerpt.observed is None else row | {"seconds_observed": round(excerpt.observed, 3)}

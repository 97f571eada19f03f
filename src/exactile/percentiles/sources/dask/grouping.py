"""The groups of a Dask collection, as sources.

The first pass counts the rows and finds the giant groups. Those are sieved where they lie, all in the
same passes. The rest are shuffled by key to tasks that each hold a partition's worth of whole groups.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import dask
import dask.bag
import numpy as np

from exactile.columns.column import PLAIN, Column
from exactile.columns.key_types import KeyType, key_type
from exactile.columns.keys import encode_keys, key_columns
from exactile.columns.ordinals import Array, DType
from exactile.columns.weights import WeightFacts, Weighting, Weights, inspect_weights
from exactile.percentiles.partition import Partition
from exactile.percentiles.sources.dask import partitions
from exactile.percentiles.sources.dask.collections import in_common_type, present_piece
from exactile.percentiles.sources.dask.partitions import merged, task
from exactile.percentiles.sources.dask.routing import GroupedRows, Keys, example_rows, join, take
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.sources.pieces.passes import ChangedSourceError, MixedTypesError, Step
from exactile.percentiles.sources.pieces.source import Pieces
from exactile.percentiles.sources.source import Source

T = TypeVar("T")

# A shuffle task takes about this many rows, or a partition's worth if that is more. A group with
# more than half a task's rows is a giant.
LEAST_TASK_ROWS = 1 << 20
_CANDIDATES = 1024  # the largest groups that the first pass remembers


class GroupSizes(NamedTuple):
    """What the first pass learns."""

    rows: int
    largest: GroupedRows  # their sizes are lower bounds: a group may have been forgotten for a while
    facts: WeightFacts
    dtypes: frozenset[DType]
    fingerprint: int

    @staticmethod
    def of(part: GroupedRows) -> "GroupSizes":
        facts = WeightFacts() if part.weights is None else inspect_weights(part.weights)
        dtypes = frozenset([part.column.values.dtype] if len(part.codes) else [])
        return GroupSizes(len(part.codes), part.largest(_CANDIDATES), facts, dtypes, part.fingerprint())

    @staticmethod
    def merged(parts: Sequence["GroupSizes"]) -> "GroupSizes":
        rows, tables, facts, dtypes, fingerprints = zip(*parts, strict=True)
        table = GroupedRows.joined(tables)
        largest = table.largest(_CANDIDATES, table.column.values)
        return GroupSizes(
            sum(rows), largest, sum(facts, WeightFacts()), frozenset().union(*dtypes), sum(fingerprints)
        )


Giant = tuple[Keys, int]  # its key and the hash of that


def over_groups(
    solve: Callable[[Source], T], values: Any, by: Any, weights: Any, weighting: Weighting | None
) -> tuple[tuple[Array, ...], tuple[KeyType, ...], Array, list[T]]:
    """The sorted keys and their types; where each group lies among all the sources' slices; and what `solve`
    makes of each source."""
    if values.ndim != 1:
        raise ValueError(f"by= takes one-dimensional values, and these have {values.ndim} dimensions")
    columns = key_columns(by) or [by]
    parts = partitions.aligned(values, columns if weights is None else [weights, *columns])
    like = partitions.empty_column(values)
    solved = in_common_type(partial(_solve, solve, like, parts, weights is not None, weighting))
    keys = join([own for own, _ in solved])
    codes, labels = encode_keys(keys)
    return labels, tuple(map(key_type, keys)), example_rows(codes, len(codes)), [own for _, own in solved]


def _solve(
    solve: Callable[[Source], T], like: Column, parts: list[Any], weighted: bool, weighting: Weighting | None,
    dtype: DType | None,
) -> list[tuple[Keys, T]]:  # fmt: skip
    rows = [task(partial(GroupedRows.read, dtype, weighted), *part) for part in parts]
    seen: GroupSizes = merged([task(GroupSizes.of, part) for part in rows], GroupSizes.merged).compute()
    keys, sizes = seen.largest.keys, seen.largest.column.values
    if len(seen.dtypes) > 1:
        raise MixedTypesError(seen.dtypes)
    like = like.empty(next(iter(seen.dtypes), None))
    if seen.rows == 0:
        return [(keys, solve(Memory(Partition(like, offsets=np.zeros(1, np.int64)))))]
    facts = seen.facts.checked(weighting) if weighted else None

    task_rows = max(LEAST_TASK_ROWS, seen.rows // len(parts))
    large = np.flatnonzero(sizes > task_rows // 2).tolist()
    giants = [(take(keys, [index]), int(seen.largest.hashes[index])) for index in large]
    buckets = math.ceil((seen.rows - int(sizes[large].sum())) / task_rows)
    solve_buckets = partial(_solve_buckets, solve, replace(like, box=PLAIN), facts)
    others = _shuffled(solve_buckets, rows, giants, buckets) if buckets else []
    in_first_pass = [merged([task(GroupedRows.fingerprint, part) for part in rows], sum), others]
    solved: list[tuple[Keys, T]] = []

    def fold(steps: dict[int, Step[Any]]) -> dict[int, Any]:
        """The other groups are solved during the giants' first pass."""
        outcomes, *extras = dask.compute(_sieve_giants(rows, giants, steps), *in_first_pass)
        if extras:
            if (extras[0] - seen.fingerprint) % 2**64:
                raise ChangedSourceError
            solved.extend(part for batch in extras[1] for part in batch)
            in_first_pass.clear()
        return dict(outcomes)

    if not giants:
        fold({})
        return solved
    limit = max(partitions.MOST_GATHERED // len(giants), 1024)
    of_giants = solve(Pieces(fold, like, limit, facts, slices=len(giants)))
    return [*solved, (take(keys, large), of_giants)]


def _sieve_giants(rows: list[Any], giants: list[Giant], steps: dict[int, Step[Any]]) -> Any:
    """A task for one pass that takes each giant's next step."""
    steps = dict(steps)

    def apply(part: GroupedRows) -> dict[int, Any]:
        return {
            index: step(*present_piece(part.column, part.weights, part.codes == part.find(*giants[index])))
            for index, step in steps.items()
        }

    def merge(parts: Sequence[dict[int, Any]]) -> dict[int, Any]:
        return {index: step.merge([part[index] for part in parts]) for index, step in steps.items()}

    return merged([task(apply, part) for part in rows], merge)


def _shuffled(solve: Any, rows: list[Any], giants: list[Giant], buckets: int) -> list[Any]:
    shards = dask.bag.from_delayed([task(partial(_split, giants, buckets), part) for part in rows])
    gathered = shards.groupby(operator.itemgetter(0), shuffle="tasks")
    return list(gathered.map_partitions(solve).to_delayed(optimize_graph=False))


def _split(giants: list[Giant], buckets: int, part: GroupedRows) -> list[tuple[int, GroupedRows]]:
    """The rows of the groups that are not giants, by bucket."""
    homes = (part.hashes >> np.uint64(33)).astype(np.int64) % buckets
    homes[[code for giant in giants if (code := part.find(*giant)) >= 0]] = buckets
    homes = homes.astype(np.min_scalar_type(buckets))  # NumPy sorts narrow integers by counting
    groups, rows = (_by_home(own, buckets) for own in (homes, homes[part.codes]))
    places = np.empty(len(homes), np.int32)
    for own in groups:
        places[own] = np.arange(len(own))
    return [(home, part.only(rows[home], own, places)) for home, own in enumerate(groups) if len(own)]


def _by_home(homes: Array, buckets: int) -> list[Array]:
    return np.split(homes.argsort(kind="stable"), np.bincount(homes, minlength=buckets).cumsum())[:buckets]


def _solve_buckets(
    solve: Callable[[Source], T], like: Column, facts: WeightFacts | None, buckets: Iterable[Any]
) -> list[tuple[Keys, T]]:
    solved = []
    for _, shards in buckets:
        rows = GroupedRows.joined([shard for _, shard in shards])
        column = replace(like, values=rows.column.values, absent=rows.column.absent)
        weights = Weights.among(facts, rows.weights) if facts and rows.weights is not None else None
        partition = Partition(column, weights, codes=rows.codes, span=len(rows.hashes))
        solved.append((rows.keys, solve(Memory(partition))))
    return solved

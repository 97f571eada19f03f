"""The groups of a Dask collection, as sources.

The first pass counts the rows and finds the giant groups. Those are sieved where they lie, all in the
same passes. The rest are shuffled by key to tasks that each hold a partition's worth of whole groups.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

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


@dataclass(frozen=True)
class GroupSizes:
    rows: int
    keys: Keys  # of the largest groups
    hashes: Array
    sizes: Array  # lower bounds: a group may have been forgotten for a while
    facts: WeightFacts
    dtypes: frozenset[DType]
    fingerprint: int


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
    solve: Callable[[Source], T],
    like: Column,
    parts: list[Any],
    weighted: bool,
    weighting: Weighting | None,
    dtype: DType | None,
) -> list[tuple[Keys, T]]:
    rows = [task(partial(GroupedRows.read, dtype, weighted), *part) for part in parts]
    seen: GroupSizes = merged([task(_group_sizes, part) for part in rows], _merge_group_sizes).compute()
    if len(seen.dtypes) > 1:
        raise MixedTypesError(seen.dtypes)
    like = like.empty(next(iter(seen.dtypes), None))
    if seen.rows == 0:
        return [(seen.keys, solve(Memory(Partition(like, offsets=np.zeros(1, np.int64)))))]
    facts = seen.facts.checked(weighting) if weighted else None

    task_rows = max(LEAST_TASK_ROWS, seen.rows // len(parts))
    large = np.flatnonzero(seen.sizes > task_rows // 2).tolist()
    giants = [(take(seen.keys, [index]), int(seen.hashes[index])) for index in large]
    buckets = math.ceil((seen.rows - int(seen.sizes[large].sum())) / task_rows)
    others = (
        _shuffled(partial(_solve_bucket, solve, replace(like, box=PLAIN), facts), rows, giants, buckets)
        if buckets
        else []
    )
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
    return [*solved, (take(seen.keys, large), of_giants)]


def _group_sizes(part: GroupedRows) -> GroupSizes:
    sizes = np.bincount(part.codes, minlength=len(part.hashes))
    facts = WeightFacts() if part.weights is None else inspect_weights(part.weights)
    dtypes = frozenset([part.column.values.dtype] if len(part.codes) else [])
    return _largest_only(
        GroupSizes(len(part.codes), part.keys, part.hashes, sizes, facts, dtypes, part.fingerprint())
    )


def _merge_group_sizes(parts: Sequence[GroupSizes]) -> GroupSizes:
    keys = join([part.keys for part in parts])
    codes, labels = encode_keys(keys)
    examples = example_rows(codes, len(labels[0]))
    sizes = np.zeros(len(examples), np.int64)
    np.add.at(sizes, codes, np.concatenate([part.sizes for part in parts]))
    whole = GroupSizes(
        sum(part.rows for part in parts),
        take(keys, examples),
        np.concatenate([part.hashes for part in parts])[examples],
        sizes,
        sum((part.facts for part in parts), WeightFacts()),
        frozenset().union(*(part.dtypes for part in parts)),
        sum(part.fingerprint for part in parts),
    )
    return _largest_only(whole)


def _largest_only(seen: GroupSizes) -> GroupSizes:
    if len(seen.sizes) <= _CANDIDATES:
        return seen
    top = seen.sizes.argpartition(-_CANDIDATES)[-_CANDIDATES:]
    return replace(seen, keys=take(seen.keys, top), hashes=seen.hashes[top], sizes=seen.sizes[top])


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
    gathered = shards.groupby(operator.itemgetter(0), shuffle="tasks").map_partitions(
        partial(_solve_each, solve)
    )
    return list(gathered.to_delayed(optimize_graph=False))


def _split(giants: list[Giant], buckets: int, part: GroupedRows) -> list[tuple[int, GroupedRows]]:
    """The rows of the groups that are not giants, by bucket."""
    homes = (part.hashes >> np.uint64(33)).astype(np.int64) % buckets
    homes[[code for giant in giants if (code := part.find(*giant)) >= 0]] = buckets
    homes = homes.astype(np.min_scalar_type(buckets))  # NumPy sorts narrow integers by counting
    groups, rows = homes.argsort(kind="stable"), homes[part.codes].argsort(kind="stable")
    positions = example_rows(groups, len(groups))
    group_ends, row_ends = (np.bincount(h, minlength=buckets).cumsum() for h in (homes, homes[part.codes]))

    shards, first_group, first_row = [], 0, 0
    for bucket, group_end, row_end in zip(range(buckets), group_ends, row_ends, strict=False):
        chosen, members = groups[first_group:group_end], rows[first_row:row_end]
        if len(members):
            absent = None if part.column.absent is None else part.column.absent[members]
            column = Column(part.column.values[members], absent)
            weights = None if part.weights is None else part.weights[members]
            codes = (positions[part.codes[members]] - first_group).astype(np.int32)
            shards.append(
                (bucket, GroupedRows(column, weights, codes, take(part.keys, chosen), part.hashes[:0]))
            )
        first_group, first_row = group_end, row_end
    return shards


def _solve_each(solve: Any, buckets: Iterable[tuple[int, list[tuple[int, GroupedRows]]]]) -> list[Any]:
    return [solve([shard for _, shard in shards]) for _, shards in buckets]


def _solve_bucket(
    solve: Callable[[Source], T], like: Column, facts: WeightFacts | None, shards: list[GroupedRows]
) -> tuple[Keys, T]:
    keys = join([shard.keys for shard in shards])
    key_codes, labels = encode_keys(keys)
    starts = np.cumsum([0, *(len(shard.keys[0]) for shard in shards)])
    codes = np.concatenate(
        [key_codes[start + shard.codes] for start, shard in zip(starts, shards, strict=False)]
    )
    absent = [np.zeros(len(s.codes), bool) if s.column.absent is None else s.column.absent for s in shards]
    column = replace(
        like, values=np.concatenate([s.column.values for s in shards]), absent=np.concatenate(absent)
    )
    weights = None
    if facts:
        amounts = np.concatenate([shard.weights for shard in shards if shard.weights is not None])
        weights = Weights.among(facts, amounts)
    source = Memory(Partition(column, weights, codes=codes, span=len(labels[0])))
    return take(keys, example_rows(key_codes, len(labels[0]))), solve(source)

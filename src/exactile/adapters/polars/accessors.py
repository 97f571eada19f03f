"""`.ex` on each kind of Polars object: which columns a job runs on, and what holds its results."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from exactile.adapters.polars.expressions import expression, planned
from exactile.adapters.polars.internals import as_subclass, plain_grouping
from exactile.adapters.polars.jobs import Job, Quantile
from exactile.adapters.polars.methods import Methods
from exactile.adapters.polars.series import WHOLE, Rows
from exactile.adapters.polars.windows import Rolled
from exactile.adapters.questions import naming
from exactile.percentiles.partition import first_rows

_BESIDE = "exactile: weights or times"


class _OfColumn(pl.Expr):  # type: ignore[misc]
    """A statistic of a plain column. Its `over` groups the rows as `by=` does, which is quicker."""

    by_keys: Any = None  # a copy has none, and so is an ordinary expression

    def over(self, *keys: Any, **options: Any) -> Any:
        names = keys[0] if len(keys) == 1 and type(keys[0]) is list else keys
        are_names = names and all(type(name) is str and pl.col(name).meta.is_column() for name in names)
        if self.by_keys and are_names and not options:
            return self.by_keys(names)
        return super().over(*keys, **options)


class ExpressionAccessor(Methods):
    """Lazy expressions, for `select`, `agg` and `over`."""

    def _run(self, job: Job, by: Any = None) -> Any:
        keys, is_rolled = _listed(by), isinstance(job, Rolled)
        if not keys or is_rolled:
            result = planned(self._source, job)
            if not is_rolled and job.beside is None and _runs_at_once(job) and self._source.meta.is_column():
                result = as_subclass(result, _OfColumn)
                result.by_keys = partial(self._run, job)
            return result.over(keys) if keys else result
        # Polars would make one result for each column that a selector picks, and not one from all of them.
        keys = [pl.struct(key) if key.meta.has_multiple_outputs() else key for key in map(expression, keys)]
        return planned(self._source, job.in_rows(), keys)


class SeriesAccessor(Methods):
    """The statistics of expressions, worked out at once."""

    def _run(self, job: Job, by: Any = None) -> Any:
        series = self._source
        is_plain = by is None and job.beside is None and _runs_at_once(job)
        if is_plain and isinstance(job, Quantile) and (found := job.directly(series)) is not None:
            return found
        if isinstance(by, list | tuple) and any(isinstance(key, str) for key in by):
            by = pl.Series(by)  # a Series has no other columns for these to name
        is_paired = job.beside is None or (
            isinstance(job.beside, pl.Series) and len(job.beside) == len(series)
        )
        if by is None and is_paired and _runs_at_once(job, [series.dtype]):
            results = _of_column(job, series, job.beside, WHOLE)
        else:
            results = series.to_frame().select(ExpressionAccessor(pl.first())._run(job, by)).to_series()
        return results if job.per_row or by is not None else results.to_list()[0]


class FrameAccessor(Methods):
    """The statistics of every column but the keys, weights and times. A LazyFrame stays lazy.

    With `by`, groups come in the order of their first rows.
    """

    def _run(self, job: Job, by: Any = None) -> Any:
        frame, keys = self._source, _listed(by)
        if not (job.beside is None or isinstance(job.beside, str | pl.Expr)):
            # Weights or times from outside join the frame, to be grouped with its rows.
            frame, job.beside = frame.with_columns(pl.Series(job.beside).alias(_BESIDE)), _BESIDE
        if job.per_row:
            names = [name for key in keys for name in frame.lazy().select(key).collect_schema()]
            results = ExpressionAccessor(_all_but(job, names))._run(job, keys)
            return frame.with_columns(results).drop(_BESIDE, strict=False)
        if keys:
            return GroupsAccessor(frame.group_by(keys, maintain_order=True))._run(job)
        # Of a whole frame, Polars gives null for text and the like. It also has its own rule for booleans.
        schema = frame.collect_schema() if job.host else {}
        theirs = [name for name, dtype in schema.items() if dtype == pl.Boolean or not job.takes(dtype)]
        if not (job.host and theirs):
            return _reduced(frame, job)
        if len(theirs) == len(schema):
            return job.host(frame)
        parts = [_reduced(frame.drop(theirs), job), job.host(frame.select(theirs))]
        return pl.concat(parts, how="horizontal").select(list(schema))


class GroupsAccessor(Methods):
    """The statistics of every column but the keys, weights and times, for each group."""

    def _run(self, job: Job, by: Any = None) -> Any:
        is_plain = by is None and not job.per_row and isinstance(job.beside, str | None)
        if is_plain and (grouping := plain_grouping(self._source)):
            frame, keys = grouping
            others = {job.beside, *(key.name for key in keys)}
            columns = [one for one in frame.get_columns() if one.name not in others]
            has_rows = bool(keys) and 0 < len(keys[0]) == frame.height
            has_objects = any(type(key.dtype) is pl.Object for key in keys)  # which only Polars can compare
            if has_rows and not has_objects and _runs_at_once(job, [one.dtype for one in columns]):
                return _by_keys(job, columns, None if job.beside is None else frame[job.beside], keys)
        return self._source.agg(ExpressionAccessor(_all_but(job))._run(job, by))


class ListAccessor(Methods):
    """The statistics of each list."""

    def _run(self, job: Job, by: Any = None) -> Any:
        if by is not None or job.beside is not None:
            raise TypeError("the items of a list have no keys, weights or times; explode it, and use over()")
        results = planned(pl.element(), job)
        return self._source.eval(results) if job.per_row else self._source.agg(results)


class _StandIn(SeriesAccessor):
    """The rolling quantiles that `accelerate` puts in the place of those of an expression or a Series."""

    def _run(self, job: Job, by: Any = None) -> Any:
        if not (isinstance(job, Rolled) and job.host):
            raise ValueError("the window is not one that exactile takes")
        job.host(pl.first())  # which raises for arguments that only we would take
        job.stands_in = True
        if isinstance(self._source, pl.Expr):
            return planned(self._source, job)
        if not job.takes(self._source.dtype):
            raise TypeError(f"a Series of type {self._source.dtype}")
        return super()._run(job)


def stand_in(name: str, source: Any, /, *arguments: Any, **options: Any) -> Any:
    return getattr(_StandIn(source), name)(*arguments, **options)


def _listed(by: Any) -> list[Any]:
    """Each column of keys, as a name, an expression or a Series."""
    keys = [] if by is None else by if isinstance(by, list | tuple) else [by]
    if any(not isinstance(key, Iterable | pl.Expr) for key in keys):
        keys = [keys]  # the keys themselves
    return [key if isinstance(key, str | pl.Expr) else pl.Series(key) for key in keys]


def _all_but(job: Job, names: Sequence[str] = ()) -> Any:
    """The columns that are neither in `names` nor read for the job's weights or times."""
    read = expression(job.beside).meta.root_names() if isinstance(job.beside, str | pl.Expr) else []
    return pl.exclude([*names, *read])


def _runs_at_once(job: Job, dtypes: Iterable[Any] = ()) -> bool:
    return not (isinstance(job, Quantile) and job.varying) and all(map(job.takes, dtypes))


def _of_column(job: Job, values: Any, beside: Any, rows: Rows) -> Any:
    with naming(f"column {values.name!r}"):
        return job.run(values, beside, rows).alias(values.name)


def _reduced(frame: Any, job: Job) -> Any:
    if isinstance(frame, pl.DataFrame) and job.beside is None and _runs_at_once(job, frame.dtypes):
        return pl.DataFrame([_of_column(job, values, None, WHOLE) for values in frame])
    return frame.select(planned(_all_but(job), job))


def _by_keys(job: Job, columns: list[Any], weights: Any, keys: list[Any]) -> Any:
    """Polars takes as long to gather the groups as to find their medians, so the kernel groups the rows."""
    rows = Rows.by_keys(keys)
    assert rows.codes is not None
    firsts = first_rows(rows.codes, rows.first, rows.span)
    order = firsts.argsort()[np.count_nonzero(firsts < 0) :]
    groups, examples = (pl.Series(places).cast(pl.get_index_type()) for places in (order, firsts[order]))
    results = [_of_column(job, values, weights, rows)[groups] for values in columns]
    return pl.DataFrame([*(key[examples] for key in keys), *results])

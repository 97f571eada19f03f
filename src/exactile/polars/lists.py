"""Running a function over every group at once: Polars hands them over as one column of lists."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from exactile.columns.column import Column
from exactile.columns.ordinals import Array
from exactile.columns.values import read_values
from exactile.frames.questions import Labels, naming, with_float_results
from exactile.percentiles.results import Results

# From the values, the offsets of their groups, and the columns beside them.
Compute = Callable[[Column, Array, Sequence[Any]], Results]


def over_groups(
    values: Any, beside: Sequence[Any], compute: Compute, per_row: bool, several: Labels | None
) -> Any:
    """A lazy expression that works in `select`, `agg` and `over`."""
    name = values.meta.output_name(raise_if_undetermined=False)

    def run(lists: Sequence[Any]) -> Any:
        offsets, flat = _flattened(lists[0])
        with naming(f"column {name or flat.name!r}"):
            figures = compute(_read(flat), offsets, [_beside(other, offsets) for other in lists[1:]])
        results = _series(figures, flat.dtype, several)
        return _in_lists(results, offsets) if per_row else results

    def run_or_probe(inputs: Sequence[Any]) -> Any:
        *lists, zero = inputs
        if (zero == 0).all():
            return run(lists)
        # Polars learns the result's type by a call on made-up ones, and would hide an error raised there.
        try:
            return run([one.clear() for one in lists]).clear(len(lists[0]))
        except (TypeError, ValueError):
            return pl.Series(dtype=pl.List(pl.Float64) if per_row else pl.Float64).clear(len(lists[0]))

    inputs = [values.implode(), *(expression(other).implode() for other in beside), pl.lit(0, pl.Int8)]
    result = pl.map_batches(inputs, run_or_probe, is_elementwise=True)
    return result.explode(empty_as_null=False) if per_row else result


def expression(given: Any) -> Any:
    if isinstance(given, str):
        return pl.col(given)
    return given if isinstance(given, pl.Expr) else pl.lit(pl.Series(given))


def _beside(lists: Any, offsets: Array) -> Any:
    """The flat column, if it has one entry for each value of each group."""
    own, flat = _flattened(lists)
    if own[-1] != offsets[-1]:
        raise ValueError(f"there are {offsets[-1]:,} values, but {own[-1]:,} in {flat.name!r}")
    if offsets[-1] and not np.array_equal(own, offsets):
        raise ValueError(
            f"{flat.name or 'a Series'} is not grouped as the values are; make it a column of the frame, "
            "and filter both alike"
        )
    return flat


def _flattened(lists: Any) -> tuple[Array, Any]:
    offsets = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(lists.list.len().fill_null(0).to_numpy(), out=offsets[1:])
    return offsets, lists.explode(empty_as_null=False, keep_nulls=False)


def _read(series: Any) -> Column:
    dtype = series.dtype
    if not (dtype.is_numeric() or dtype in (pl.Date, pl.Datetime, pl.Duration, pl.Boolean, pl.Null)):
        raise TypeError(
            f"its type, {dtype}, is not one of numbers, dates or durations; cast it, or leave it out"
        )
    # Polars' own quantile takes dates as timestamps, since it may fall within a day.
    wider = {pl.Date: pl.Datetime("us"), pl.Null: pl.Float64}.get(dtype.base_type())
    return with_float_results(read_values(series if wider is None else series.cast(wider)))


def _series(figures: Results, like: Any, several: Labels | None) -> Any:
    if several and several.are_fields:
        fields = (
            _series(plane, like, None)
            for plane in [figures.take(plane, -1) for plane in range(figures.values.shape[-1])]
        )
        return pl.DataFrame(dict(zip(several.items, fields, strict=True))).to_struct()
    values = figures.values.reshape(-1)
    if values.dtype == object:
        raise TypeError(
            "Polars has no type for these results; drop exact=True, and give a default of their type"
        )
    series = pl.Series(values)
    if figures.missing is not None:
        series = series.scatter(np.flatnonzero(figures.missing), None)
    if values.dtype.kind == "M" and like == pl.Datetime and like.time_zone:
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(like.time_zone)
    return _in_lists(series, np.arange(len(figures.values) + 1) * len(several.items)) if several else series


def _in_lists(flat: Any, offsets: Array) -> Any:
    import pyarrow as pa

    return pl.Series(pa.LargeListArray.from_arrays(offsets, flat.to_arrow()))

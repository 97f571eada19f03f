"""A data frame, or a mapping of names to columns of any kind, as an Arrow table."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from exactile.columns.frames import library_of, listed
from exactile.columns.objects import gap_types
from exactile.columns.times import numpy_times
from exactile.columns.units import UnitBox
from exactile.columns.values import read_values

_UNIT = b"exactile.unit"
_REFUSALS = (pa.ArrowException, OverflowError, TypeError, ValueError)


def as_arrow_table(frame: Any) -> Any | None:
    """None for anything that is no table."""
    if hasattr(frame, "to_frame"):
        frame = frame.to_frame("value" if frame.name in (None, "") else frame.name)
    if hasattr(frame, "collect"):
        frame = frame.collect()
    if library_of(frame) == "pandas" and hasattr(frame, "iloc"):
        if any(frame.index.names) or (len(frame) and isinstance(frame.index[-1], str)):
            frame = frame.reset_index()  # An index with a name, or of labels such as Total, is a column.
        columns = list(frame.items())
    elif isinstance(frame, Mapping) or hasattr(frame, "colnames"):  # the second is astropy's table
        columns = list(frame.items())
    else:
        return pa.table(frame) if hasattr(frame, "__arrow_c_stream__") else None
    converted = [_as_arrow(str(name), column) for name, column in columns]
    return pa.Table.from_arrays([array for array, _ in converted], schema=pa.schema(f for _, f in converted))


def unit_of(field: Any) -> str | None:
    """The unit of a column that was a quantity."""
    unit: bytes | None = (field.metadata or {}).get(_UNIT)
    return None if unit is None else unit.decode()


def _as_arrow(name: str, source: Any) -> tuple[Any, Any]:
    """The array and its field."""
    source = source.data if library_of(source) == "xarray" else source
    source = list(source) if isinstance(source, Iterator) else source
    array, unit = _by_arrow(source), None
    if array is None:
        try:
            array, unit = _by_reader(source)
        except _REFUSALS as error:
            raise TypeError(f"column {name!r} can't be read as numbers, times or labels: {error}") from None
    return array, pa.field(name, array.type, metadata=unit and {_UNIT: unit})


def _by_arrow(source: Any) -> Any | None:
    """Arrow's own reading, of the containers that mean no more than it sees."""
    library = library_of(source)
    if library == "pandas":
        return _from_pandas(source)
    if library in ("pyarrow", "polars"):
        return source if library == "pyarrow" else source.to_arrow()
    if type(source) in (list, tuple, np.ndarray):
        with contextlib.suppress(*_REFUSALS):
            return pa.array(source)
    return None


def _from_pandas(source: Any) -> Any:
    """What Arrow has no plain type for, such as mixed objects or `pandas.cut`'s intervals, becomes text."""
    import pandas as pd

    column = source if isinstance(source, pd.Series) else pd.Series(source)
    column = column.sparse.to_dense() if hasattr(column, "sparse") else column
    with contextlib.suppress(pa.ArrowException, OverflowError):
        array = pa.array(column, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.ExtensionType):
            return array
    return pa.array(column.astype(str).where(column.notna()), from_pandas=True)


def _by_reader(source: Any) -> tuple[Any, str | None]:
    try:
        column = read_values(source)
    except TypeError:  # labels
        column = None
    if column is None or column.codebook:
        gaps = gap_types()
        return pa.array([None if type(item) in gaps else item for item in listed(source)]), None
    if column.values.ndim != 1:
        raise ValueError(f"it has the shape {column.values.shape}, and needs one dimension")
    values = numpy_times(column) if column.holds_times else column.values
    mask = None if column.absent is None else np.ascontiguousarray(column.absent)
    array = pa.array(np.ascontiguousarray(values, values.dtype.newbyteorder("=")), mask=mask)
    return array, column.box.name if isinstance(column.box, UnitBox) else None

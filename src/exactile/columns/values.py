"""Any container of values as a `Column`, without a copy where its memory can be read as it is."""

import itertools
import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns import from_arrow, from_pandas, objects, times
from exactile.columns.column import PLAIN, PYTHON, Box, Column
from exactile.columns.frames import columns_of, is_dask, is_frame, library_of, listed, some_columns
from exactile.columns.numbers import to_numbers
from exactile.columns.ordinals import Array
from exactile.columns.stacking import stack, transposed
from exactile.columns.units import UnitBox, in_finest_unit, in_unit_of, split_unit
from exactile.exact.numbers import datum

_HOST_MEMORY = (1, 3)  # DLPack's device types for ordinary and for pinned memory
MOST_SPARSE_ENTRIES = 1 << 28  # a sparse matrix is made dense, which at this size takes 2 GiB


def read_values(source: Any, keep_rows: bool = True) -> Column:
    """Without `keep_rows`, absent entries may be dropped, where the container does that faster."""
    if type(source) is np.ndarray:
        return _read_array(source)
    if type(source) is list:
        return _read_items(source, PYTHON)
    if is_dask(source):
        raise TypeError(
            "a Dask collection can't be used here, where values must be in memory; call its .compute() first"
        )
    if is_frame(source):
        return _read_frame(source)
    if quantity := split_unit(source):
        return replace(read_values(quantity[0]), box=quantity[1])
    reader = _READERS.get(library_of(source))
    return (reader and reader(source, keep_rows)) or _read_by_protocol(source)


def read_by_type(frame: Any) -> list[tuple[Array, Column]] | None:
    """For a frame of floats beside other machine numbers, the places and the table of each type's columns.

    As one table they would have to be converted, and ids past 2**53 to Python objects. Floats are float64.
    """
    if not is_frame(frame) or not hasattr(type(frame), "shape"):
        return None
    types = frame.schema.types if library_of(frame) == "pyarrow" else list(frame.dtypes)
    numbers = {kind: number for number, kind in enumerate(dict.fromkeys(types))}
    if len(numbers) < 2:
        return None
    by_column = np.fromiter(map(numbers.get, types), int, len(types))
    places = [np.flatnonzero(by_column == number) for number in numbers.values()]
    tables = [_read_frame(some_columns(frame, own)) for own in places]
    kinds = {table.values.dtype.kind for table in tables}
    if "f" not in kinds or not kinds <= set("biuf"):
        return None
    widened = [
        replace(table, values=table.values.astype(np.float64, copy=False))
        if table.values.dtype.kind == "f"
        else table
        for table in tables
    ]
    return list(zip(places, widened, strict=True))


def read_argument(source: Any, name: str) -> Column:
    """As `read_values`, in a call that takes several containers. An error says which is at fault."""
    try:
        return read_values(source)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def read_comparable(source: Any, column: Column, name: str = "x") -> Column:
    """Numbers or times to compare with those of `column`, and so in its unit."""
    return comparable(read_argument(source, name), column, name)


def comparable(given: Column, column: Column, name: str) -> Column:
    times.check_zones(given, column, f"{name} and the values")
    return in_unit_of(given, column.box, name)


def read_numbers(source: Any, name: str) -> Array:
    """Bare numbers, called `name`, as `to_numbers` gives them."""
    return to_numbers(in_unit_of(read_argument(source, name), PLAIN, name), name)


def _read_by_protocol(source: Any) -> Column:
    if isinstance(source, np.ndarray):
        return _read_subclass(source)
    if hasattr(source, "__dlpack__"):
        if (device := source.__dlpack_device__()[0]) not in _HOST_MEMORY:
            raise _not_on_cpu(f"a GPU or other device (DLPack type {int(device)})")
        return _read_array(np.asarray(source) if hasattr(source, "__array__") else np.from_dlpack(source))
    if hasattr(source, "__array__"):
        return _read_subclass(np.asanyarray(source))
    if source is None:
        raise TypeError(
            "None is not a real number or a collection of them; for no values, pass an empty list"
        )
    if isinstance(source, Mapping):
        raise TypeError(
            f"a {type(source).__name__} is ambiguous as values; pass its .values(), or if those count its "
            "keys, pass list(it) with weights=list(it.values())"
        )
    if isinstance(source, range) and max(abs(source.start), abs(source.stop), abs(source.step)) < 2**62:
        return Column(np.arange(len(source)) * source.step + source.start, box=PYTHON)
    if not _is_container(type(source)):
        return _read_items([source], PYTHON).reshaped(())
    return _read_items(source if isinstance(source, tuple) else list(source), PYTHON)


def _read_array(array: Array, nan_means_missing: bool = False) -> Column:
    dtype = array.dtype
    if dtype.kind in "biufmM" and dtype.itemsize <= 8:
        return Column(array)
    if dtype.name == "bfloat16":
        return Column(array.astype(np.float32))
    if dtype.kind == "f":
        wide = objects.float_type(dtype)
        ranked = objects.code_in_order([datum(item) for item in array.flat], wide, wide)
        return replace(ranked, objects=list(array.flat)).reshaped(array.shape)
    if dtype.kind == "O":
        flat = _read_items(array.ravel(), PLAIN, nan_means_missing)
        return flat.reshaped((*array.shape, *flat.values.shape[1:]))
    example = f", such as {reprlib.repr(array.ravel()[:1].tolist()[0])}," if array.size else ""
    remedy = (
        "take .real or abs() first"
        if dtype.kind == "c"
        else "convert them to numbers, as with .astype(float)"
    )
    raise TypeError(f"values of type {dtype}{example} are not real numbers or times; {remedy}")


def _read_subclass(array: Array) -> Column:
    """NumPy's masked arrays, astropy's and others like them hold the mask beside the data."""
    data, mask = np.asarray(getattr(array, "unmasked", array)), getattr(array, "mask", False)
    if data.dtype.names or not np.any(mask):
        return _read_array(data)
    absent = np.broadcast_to(np.asarray(mask, bool), data.shape)
    if data.dtype.kind == "O":
        return _read_array(np.where(absent, np.array(None), data))
    return replace(_read_array(data), absent=absent)


def _read_items(items: Sequence[Any] | Array, box: Box, nan_means_missing: bool = False) -> Column:
    """A list, a tuple or a flat array of objects. `box` is for results that need no other."""
    column = objects.read_plain_numbers(items, box)
    if column is None:
        column = times.read_plain_times(items) or _join_arrays(items) or _read_mixed(items, nan_means_missing)
        column = replace(column, box=box) if column.box in (PLAIN, PYTHON) else column
    return column


def _read_mixed(items: Sequence[Any] | Array, nan_means_missing: bool) -> Column:
    items = items.tolist() if isinstance(items, np.ndarray) else items
    types, gap_types = set(map(type, items)), objects.gap_types()
    has_gaps, types = not types.isdisjoint(gap_types), types - gap_types
    absent = np.fromiter((type(item) in gap_types for item in items), bool) if has_gaps else None
    present = items if absent is None else list(itertools.compress(items, ~absent))
    given = None
    if any(map(_is_container, types)):
        column = _read_rows(present, types)
    elif any(issubclass(kind, times.TIME_TYPES) for kind in types):
        column, given = times.read_any_times(present, types), items
    else:
        column, given = objects.read_any_numbers(present, types, nan_means_missing), items
    column = column if absent is None else objects.with_gaps(column, absent)
    return column if given is None else replace(column, objects=given)


def _is_container(kind: type) -> bool:
    return issubclass(kind, Iterable) and not issubclass(kind, str | bytes)


def _join_arrays(rows: Sequence[Any] | Array) -> Column | None:
    first = rows[0]
    if type(first) is not np.ndarray or first.dtype.kind not in "biuf":
        return None
    if getattr(rows[-1], "shape", None) != first.shape:  # plainly ragged, so don't set room aside
        return None
    joined = np.empty((len(rows), *first.shape), first.dtype)
    return _read_array(joined) if _kernel.columns.join_arrays(rows, joined) else None


def _read_rows(rows: Sequence[Any], types: set[type]) -> Column:
    if types <= {list, tuple} and len(set(map(len, rows))) == 1:
        flat = _read_items(list(itertools.chain.from_iterable(rows)), PLAIN)
        return flat.reshaped((len(rows), len(rows[0]), *flat.values.shape[1:]))
    rows = [list(row) if isinstance(row, Iterator) else row for row in rows]
    parts = in_finest_unit(list(map(read_values, rows)), ["one of the values"] * len(rows))
    if (table := stack(parts)) is None:
        entries = [entry for row, part in zip(rows, parts, strict=True) for entry in _entries(row, part)]
        table = _read_items(entries, PLAIN).reshaped((len(rows), *parts[0].values.shape))
    return replace(table, box=parts[0].box) if isinstance(parts[0].box, UnitBox) else table


def _entries(row: Any, part: Column) -> list[Any]:
    """The entries of a row that has been read, flat and each in its own type."""
    if part.objects is not None:
        return list(part.objects)
    if part.codebook or (part.holds_times and part.values.ndim == 1 and not isinstance(row, np.ndarray)):
        return np.array(listed(row) if part.values.ndim else [row], object).ravel().tolist()  # type: ignore[no-any-return]
    plain = part.values.dtype.kind in "biu" or part.values.dtype == np.float64
    entries = part.values.ravel().tolist() if plain else list(part.values.flat)
    if part.absent is None:
        return entries
    return [None if absent else entry for entry, absent in zip(entries, part.absent.flat, strict=True)]


def _read_frame(frame: Any) -> Column:
    library = library_of(frame)
    if library == "pandas":
        table = from_pandas.read_pandas_frame(frame)
    else:
        table = from_arrow.read_polars_frame(frame) if hasattr(frame, "get_columns") else None
    if table is None:
        columns = list((columns_of(frame) or {}).values())
        table = transposed(_read_rows(columns, {type(frame)})) if columns else Column(np.empty((0, 0)))
    return replace(table, nan_means_missing=True, labels=frame) if library == "pandas" else table


def _read_pandas(source: Any, keep_rows: bool) -> Column | None:
    from_pandas.check_holds_values(source)
    if not hasattr(source, "dtype"):  # one timestamp or duration
        return _read_items([source], PYTHON).reshaped(())
    column = from_pandas.read_pandas(source)
    if column is None:
        array = source.to_numpy(None if isinstance(source.dtype, np.dtype) else object)
        column = _read_array(array, nan_means_missing=True)
    return replace(column, nan_means_missing=True, labels=source if hasattr(source, "iloc") else None)


def _read_polars(source: Any, keep_rows: bool) -> Column:
    return from_arrow.read_polars(source, keep_rows) or _read_items(source.to_list(), PLAIN)


def _read_arrow(source: Any, keep_rows: bool) -> Column | None:
    if hasattr(source, "as_py"):
        return _read_items([source.as_py()], PLAIN)
    if not hasattr(source, "null_count"):  # a tensor
        return _read_array(source.to_numpy())
    return from_arrow.read_arrow(source, keep_rows) or _read_items(source.to_pylist(), PLAIN)


def _read_xarray(source: Any, keep_rows: bool) -> Column | None:
    if not hasattr(source, "dtype"):
        raise TypeError(f"a {type(source).__name__} is not one array of values; pass one, as in data['name']")
    labels = source if hasattr(source, "indexes") else None
    return replace(read_values(source.data), nan_means_missing=True, labels=labels)


def _read_tensor(tensor: Any, keep_rows: bool) -> Column | None:
    if not hasattr(tensor, "device"):
        return None
    if tensor.device.type != "cpu":
        raise _not_on_cpu(f"the device '{tensor.device}'")
    if hasattr(tensor, "get_mask"):  # a MaskedTensor marks the entries that are present
        return replace(read_values(tensor.get_data()), absent=~read_values(tensor.get_mask()).values)
    tensor = tensor.detach().to_dense()
    if tensor.is_floating_point() and str(tensor.dtype) not in ("torch.float16", "torch.float64"):
        tensor = tensor.float()  # exact for bfloat16 and the 8-bit floats, and free for float32
    return _read_array(tensor.numpy(force=True))


def _read_sparse(matrix: Any, keep_rows: bool) -> Column | None:
    if not hasattr(matrix, "todense"):
        return None
    if math.prod(matrix.shape) > MOST_SPARSE_ENTRIES:
        raise ValueError(
            f"a sparse matrix is made dense, and one of shape {matrix.shape} is past the limit of "
            f"{MOST_SPARSE_ENTRIES:,} entries; pass a slice at a time, or .data for the stored entries"
        )
    return _read_array(np.asarray(matrix.todense()))


def _not_on_cpu(place: str) -> TypeError:
    return TypeError(
        f"the tensor is on {place}, and exactile runs on the CPU, not on a GPU; pass tensor.cpu()"
    )


# By library. A reader gives None for an object that it has no way of its own to read.
_READERS = {
    "pandas": _read_pandas,
    "polars": _read_polars,
    "pyarrow": _read_arrow,
    "xarray": _read_xarray,
    "torch": _read_tensor,
    "scipy": _read_sparse,
    "sparse": _read_sparse,
}

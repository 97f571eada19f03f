"""Key columns as group codes: integers that order as the keys do, a missing key coming last."""

import itertools
import math
import reprlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import PLAIN, Column
from exactile.columns.frames import chunked, columns_of, is_dask, library_of, listed
from exactile.columns.key_types import KeyType, key_type
from exactile.columns.labels import paired_with
from exactile.columns.objects import gap_types, is_nan, pandas_gap, read_plain_numbers
from exactile.columns.ordinals import Array, can_be_nan, from_ordinals, to_ordinals
from exactile.columns.values import read_values

_BLOCK = 1 << 16
_LEAST_SPAN = 1024  # a range of keys this wide is narrow, however few the rows


@dataclass(frozen=True)
class Coded:
    """A row's group is the ordinal of its code less `first`. Some of the `span` groups may not occur."""

    codes: Array
    first: int
    span: int
    labels: Callable[[Array], tuple[Array, ...]]  # the keys of some groups, an array for each key column
    types: tuple[KeyType, ...] = ()  # of each key column

    def groups(self, dtype: Any = np.int64) -> Array:
        """The group of each row, as a new array."""
        ordinals = self.codes if self.codes.dtype.kind == "i" else to_ordinals(self.codes)
        if self.first == 0:
            return ordinals.astype(dtype, copy=ordinals is self.codes)
        groups = np.empty(len(ordinals), dtype)
        np.subtract(ordinals, self.first, out=groups, dtype=np.int64, casting="unsafe")
        return groups


def key_columns(keys: Any) -> list[Any] | None:
    """The columns of a frame or a tuple of keys, or None if `keys` is itself one column."""
    if (table := columns_of(keys)) is not None:
        return list(table.values())
    if is_dask(keys) and keys.ndim == 2 and hasattr(keys, "columns"):
        return [keys[name] for name in keys.columns]
    if not isinstance(keys, tuple | list) or not keys:
        return None
    first = keys[0]
    if is_dask(first) or (hasattr(first, "__array__") and np.ndim(first) > 0):
        return list(keys)
    # A list of tuples or of lists is one column.
    nested = isinstance(first, Iterable) and not (
        isinstance(first, str | bytes) or hasattr(first, "__array__")
    )
    return list(keys) if nested and isinstance(keys, tuple) else None


def code_keys(by: Any, values: Column, axis: int = 0) -> Coded:
    """The argument `by`, with a key for each of the values along `axis`."""
    several = key_columns(by)
    columns = [by] if several is None else several
    if library_of(values.labels) == "pandas" or values.values.ndim == 1:
        columns = [paired_with(values.labels, column, "keys", axes=(axis,)) for column in columns]
    coded, rows = code_columns(columns), values.values.shape[axis]
    if len(coded.codes) != rows:
        raise ValueError(f"{rows:,} values don't match {len(coded.codes):,} keys; give one key for each row")
    return coded


def code_columns(columns: Sequence[Any]) -> Coded:
    """Keys that may be spread over several columns."""
    if not columns:
        raise ValueError("there are no key columns; give at least one")
    labelled = next((column for column in columns if hasattr(column, "iloc")), None)
    columns = [paired_with(labelled, column, "keys", "other keys") for column in columns]
    coded, *others = map(code_column, columns)
    for other in others:
        if len(other.codes) != len(coded.codes):
            raise ValueError(f"the key columns differ in length: {len(coded.codes)} and {len(other.codes)}")
        coded = _pair(coded, other)
    return replace(coded, types=tuple(map(key_type, columns)))


def encode_keys(columns: Sequence[Any]) -> tuple[Array, tuple[Array, ...]]:
    """A code for each row, from 0 with none unused, and for each column the keys of those codes."""
    coded = code_columns(columns)
    groups = coded.groups()
    occurs = np.zeros(coded.span, bool)
    occurs[groups] = True
    return _look_up(occurs.cumsum() - 1, groups, groups), coded.labels(np.flatnonzero(occurs))


def is_missing(key: Any) -> bool:
    return type(key) in gap_types() or is_nan(key)


def _pair(major: Coded, minor: Coded) -> Coded:
    span = major.span * minor.span
    narrow = span <= min(max(len(major.codes), _LEAST_SPAN), 2**31 - 1)
    pairs = major.groups(np.int32 if narrow else np.int64)
    pairs *= minor.span
    pairs += minor.groups(pairs.dtype)
    joint = Coded(pairs, 0, span, lambda groups: (groups,)) if narrow else _code_machine_keys(Column(pairs))
    # `labels` must not refer to `major` and `minor` themselves, or it would keep their codes in memory.
    joint_labels, major_labels = joint.labels, major.labels
    minor_labels, minor_span = minor.labels, minor.span

    def labels(groups: Array) -> tuple[Array, ...]:
        high, low = np.divmod(joint_labels(groups)[0], minor_span)
        return *major_labels(high), *minor_labels(low)

    return replace(joint, labels=labels)


def code_column(keys: Any) -> Coded:
    if isinstance(keys, str | bytes) or not (isinstance(keys, Iterable) or hasattr(keys, "__array__")):
        raise TypeError(
            f"keys={reprlib.repr(keys)} is not a column; pass the column itself, as in frame['name']"
        )
    if getattr(keys, "ndim", 1) != 1:
        raise ValueError(
            f"a key column of shape {keys.shape} is not one-dimensional; pass several as a tuple"
        )
    library = library_of(keys)
    if library == "xarray":
        return code_column(keys.data)
    coder = {"pandas": _code_pandas, "polars": _code_polars, "pyarrow": _code_arrow}.get(library)
    if coder and (coded := coder(keys)):
        return coded
    kind = getattr(getattr(keys, "dtype", None), "kind", "O")
    if isinstance(keys, np.ndarray) and kind in "US" and keys.itemsize:
        return _code_text_array(keys)
    if coder or kind in "biufmM" or isinstance(keys, range) or library == "torch":
        column = read_values(keys)
        if not column.codebook and column.values.ndim == 1:
            return _code_machine_keys(column)
    return _code_objects(
        keys if type(keys) in (list, tuple) or (type(keys) is np.ndarray and kind == "O") else listed(keys)
    )


def _code_machine_keys(column: Column) -> Coded:
    keys, absent, box, dtype = column.values, column.absent, column.box, column.values.dtype
    if can_be_nan(dtype):
        absent = column.gaps_and_nans()
    if absent is not None and not absent.any():
        absent = None
    if absent is None and dtype.kind != "f" and len(keys):
        first, last = _kernel.ordinal_range(keys)
        if last - first < max(len(keys) // 2, _LEAST_SPAN):  # keys in a narrow range are their own codes
            return Coded(
                keys,
                first,
                last - first + 1,
                lambda groups: (box.array(from_ordinals(groups + first, dtype)),),
            )

    # Both zeros have one ordinal, and so one group.
    ordinals = np.require(keys if dtype.kind == "i" else to_ordinals(keys), np.int64, ["C", "A"])
    codes = np.empty(len(keys), np.int32)
    mask = None if absent is None else np.ascontiguousarray(absent)
    distinct = from_ordinals(
        np.frombuffer(_kernel.columns.code_integers(ordinals, mask, codes), np.int64), dtype
    )
    if absent is not None:
        gap = (
            np.array([None])
            if dtype.kind in "biu"
            else np.array(["nan" if dtype.kind == "f" else "NaT"], dtype)
        )
        distinct = np.concatenate([distinct, gap])
    return Coded(codes, 0, len(distinct), lambda groups: (box.array(distinct[groups]),))


def _code_text_array(keys: Array) -> Coded:
    text = np.asarray(getattr(keys, "unmasked", keys), keys.dtype.newbyteorder("="))
    mask = getattr(keys, "mask", False)
    absent = np.ascontiguousarray(mask) if np.any(mask) else None
    codes = np.empty(len(text), np.int32)
    distinct = np.frombuffer(_kernel.columns.code_text_array(text, absent, codes), text.dtype)
    if absent is not None:
        return _labelled(codes, distinct.tolist())
    return Coded(codes, 0, len(distinct), lambda groups: (distinct[groups],))


def _code_objects(keys: Sequence[Any] | Array) -> Coded:
    codes = np.empty(len(keys), np.int32)
    if (texts := _kernel.columns.code_strings(keys, pandas_gap(), codes)) is not None:
        return _labelled(codes, texts)
    column = read_plain_numbers(keys, PLAIN)
    # Among floats an int would lose its type.
    if column and (column.values.dtype.kind != "f" or int not in set(map(type, keys))):
        return _code_machine_keys(column)
    gaps = gap_types() - {type(None)}
    if not gaps.isdisjoint(map(type, keys)):  # NumPy's masked constant has no hash
        keys = [None if type(key) in gaps else key for key in keys]
    numbers: dict[Any, int] = {}
    try:
        first_rows = np.fromiter(map(numbers.setdefault, keys, itertools.count()), np.int64, len(keys))
    except TypeError as error:
        raise TypeError(f"a key can't name a group ({error}); use numbers, text, times or tuples") from None
    table = np.zeros(len(keys), np.int32)
    table[list(numbers.values())], distinct = _rank(list(numbers))
    return _labelled(_look_up(table, first_rows, codes), distinct)


def _code_dictionary(indexes: Array, dictionary: list[Any], ordered: bool = False) -> Coded:
    """`indexes` are into `dictionary`, -1 being a missing key. With `ordered`, its order is the keys' own."""
    ranks, distinct = _rank(dictionary, ordered)
    if np.array_equal(ranks, np.arange(len(ranks))) and indexes.min(initial=0) >= 0:
        return _labelled(indexes, distinct)
    return _labelled(
        _look_up(np.append(ranks, len(distinct)), indexes, np.empty(len(indexes), np.int32)), distinct
    )


def _rank(keys: list[Any], ordered: bool = False) -> tuple[Array, list[Any]]:
    """The place of each key among the distinct ones, a missing key's being after them all; and those."""
    ranks = np.empty(len(keys), np.int32)
    if not ordered and (texts := _kernel.columns.code_strings(keys, pandas_gap(), ranks)) is not None:
        return ranks, texts
    gaps = gap_types()
    keys = [
        tuple(None if is_missing(part) else part for part in key) if type(key) is tuple else key
        for key in keys
    ]
    present = dict.fromkeys(key for key in keys if type(key) not in gaps and not is_nan(key))
    try:
        distinct = list(present) if ordered else sorted(present, key=_gaps_last)
    except TypeError as error:
        raise TypeError(f"the keys can't be sorted ({error}); give a key column one type") from None
    places = dict(zip(distinct, itertools.count()))
    ranks[:] = [len(distinct) if type(key) in gaps else places.get(key, len(distinct)) for key in keys]
    return ranks, distinct


def _gaps_last(key: Any) -> Any:
    return tuple((part is None, part) for part in key) if type(key) is tuple else key


def _labelled(codes: Array, distinct: list[Any]) -> Coded:
    """`codes` index the keys `distinct`, and one more stands for a missing key."""
    keys = np.fromiter([*distinct, None], object, len(distinct) + 1)
    numbers = (
        bool(distinct)
        and not isinstance(distinct[0], str)
        and set(map(type, distinct)) in ({int}, {float}, {bool})
    )

    def labels(groups: Array) -> tuple[Array, ...]:
        found = keys[groups]
        if numbers and (column := read_plain_numbers(found)):
            if column.absent is None:
                return (column.values,)
            if column.values.dtype.kind == "f":
                return (np.where(column.absent, math.nan, column.values),)
        return (found,)

    return Coded(codes, 0, len(keys), labels)


def _code_pandas(keys: Any) -> Coded | None:
    import pandas as pd

    if not isinstance(keys, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return None
    dtype, array = keys.dtype, keys if isinstance(keys, pd.MultiIndex) else getattr(keys, "array", keys)
    if isinstance(dtype, pd.CategoricalDtype):
        return _code_dictionary(array.codes, dtype.categories.tolist(), bool(dtype.ordered))
    if dtype.kind in "biufmM":
        return None
    if getattr(dtype, "storage", "").startswith("pyarrow"):
        return _code_arrow(array.__arrow_array__())
    if dtype == np.dtype(object) or isinstance(dtype, pd.StringDtype):
        return _code_objects(np.asarray(array))
    indexes, distinct = pd.factorize(keys)
    return _code_dictionary(indexes, distinct.tolist())


def _code_polars(keys: Any) -> Coded | None:
    import polars as pl

    if not isinstance(keys, pl.Series):
        return None
    if keys.dtype == pl.String:
        return _code_arrow_texts(keys)
    if keys.dtype not in (pl.Categorical, pl.Enum):
        return _code_objects(keys.to_list()) if keys.dtype in (pl.Binary, pl.Time, pl.Object) else None
    physical = keys.to_physical()
    indexes = (physical.cast(pl.Int64).fill_null(-1) if keys.null_count() else physical).to_numpy()
    if keys.dtype == pl.Enum:
        # An unsigned code is not its own ordinal.
        return _code_dictionary(indexes.astype(np.int32), keys.dtype.categories.to_list(), ordered=True)
    # The categories may be shared with other columns, and far more than occur here. So a row of each is read.
    rows = np.full(int(indexes.max(initial=0)) + 2, -1)
    rows[indexes] = np.arange(len(indexes))
    occurring = np.flatnonzero(rows >= 0)
    examples = _code_arrow_texts(keys.gather(rows[occurring]).cast(pl.String))
    ranks = np.zeros(len(rows), np.int32)
    ranks[occurring] = examples.codes
    return replace(examples, codes=_look_up(ranks, indexes, np.empty(len(indexes), np.int32)))


def _code_arrow(keys: Any) -> Coded | None:
    import pyarrow as pa

    kind, types = keys.type, pa.types
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return _code_arrow_texts(chunked(keys))
    if types.is_primitive(kind) and not types.is_time(kind):
        return None
    encoded = chunked(keys.dictionary_encode()).unify_dictionaries().combine_chunks()
    indexes = np.asarray(encoded.indices.cast(pa.int32()).fill_null(-1))
    return _code_dictionary(indexes, encoded.dictionary.to_pylist(), encoded.type.ordered)


def _code_arrow_texts(keys: Any) -> Coded:
    codes = np.empty(len(keys), np.int32)
    return _labelled(codes, _kernel.columns.code_arrow_texts(keys, codes))


def _look_up(table: Array, indexes: Array, out: Array) -> Array:
    """`table[indexes]`, a block at a time since NumPy first widens the indexes."""
    table = table.astype(out.dtype, copy=False)
    for start in range(0, len(indexes), _BLOCK):
        block = slice(start, start + _BLOCK)
        out[block] = table.take(indexes[block])
    return out

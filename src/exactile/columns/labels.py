"""Pairing two labelled containers of one library: pandas' by index, and xarray's by dimension."""

import re
from typing import Any

from exactile.columns.frames import library_of


def paired_with(
    labels: Any, source: Any, name: str, others: str = "values", axes: tuple[int, ...] = (0,)
) -> Any:
    """`source`, which is called `name`, laid out as the column with these `labels` is.

    A series beside a frame runs along the first of `axes`.
    """
    library = library_of(source)
    if labels is None or library != library_of(labels):
        return source
    if library == "xarray":
        return _by_dimension(labels, source, name)
    if library != "pandas" or not (hasattr(source, "iloc") and hasattr(labels, "iloc")):
        return source
    wanted = labels.axes if source.ndim == labels.ndim else [labels.axes[axes[0] if axes else 0]]
    for axis, index in enumerate(wanted):
        own = source.axes[axis]
        if own.equals(index):
            continue
        places = own.get_indexer(index) if own.is_unique else None
        if places is None or (places < 0).any():
            fault = "has repeats" if places is None else f"lacks {index[places < 0].tolist()[0]!r}"
            raise ValueError(
                f"the {name} can't be paired with the {others} by label, since their index {fault}; "
                "give both one index, or pass .to_numpy() to pair them by position"
            )
        source = source.take(places, axis=axis)
    return source


def _by_dimension(labels: Any, source: Any, name: str) -> Any:
    if unknown := [dimension for dimension in source.dims if dimension not in labels.dims]:
        if any(all(re.fullmatch(r"dim_\d+", str(d)) for d in side.dims) for side in (source, labels)):
            return source  # xarray made those names up, so only the positions mean anything
        raise ValueError(
            f"the {name} have the dimension {unknown[0]!r}, and the values have only {labels.dims}; rename it"
        )
    differing = {
        dimension: labels.indexes[dimension]
        for dimension in source.dims
        if dimension in source.indexes
        and dimension in labels.indexes
        and not source.indexes[dimension].equals(labels.indexes[dimension])
    }
    for dimension, wanted in differing.items():
        if not (source.indexes[dimension].is_unique and wanted.isin(source.indexes[dimension]).all()):
            raise ValueError(
                f"the {name} don't have each of the values' coordinates along {dimension!r} once; "
                "to pair them by position, pass .values"
            )
    source = source.sel({dimension: list(wanted) for dimension, wanted in differing.items()})
    for dimension, size in source.sizes.items():
        if size != labels.sizes[dimension]:
            raise ValueError(
                f"the {name} have {size} entries along {dimension!r}, "
                f"and the values {labels.sizes[dimension]}"
            )
    return type(source)(source.variable.set_dims(dict(labels.sizes)))

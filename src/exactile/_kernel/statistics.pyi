from typing import Any, TypeAlias

from numpy.typing import NDArray

from .percentiles import Definition

_Array: TypeAlias = NDArray[Any]
_Maybe: TypeAlias = _Array | None

def trimmed_means(
    values: _Array,
    absent: _Maybe,
    weights: _Maybe,
    offsets: _Maybe,
    definition: Definition,
    ratios: _Array,
    omit_nan: bool,
    results: _Array,
    counts: _Array,
    nans: _Array,
    undefined: _Array,
) -> bool: ...

# These have the same arguments.
median_distances = trimmed_means
interquartile_ranges = trimmed_means

def ranks_in_slices(
    values: _Array,
    absent: _Maybe,
    weights: _Maybe,
    offsets: _Maybe,
    ties: int,
    results: _Array,
    descending: bool = False,
    scale: int = 100,
) -> None: ...
def hold_between(values: _Array, codes: _Maybe, first: int, limits: _Array, results: _Array) -> None: ...
def find_bins(values: _Array, codes: _Maybe, first: int, edges: _Array, bins: _Array) -> None: ...
def find_first_rows(codes: _Array, first: int, wanted: int, rows: _Array, /) -> None: ...

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

# Whether any slice was left unplaced; whether any has a NaN or lacks a result; and the row, the column
# and the neighbours of each result that was left unrounded.
_Report: TypeAlias = tuple[bool, bool, list[tuple[int, int, int, int]]]

class Definition:
    def __init__(
        self, below_median: tuple[int, ...], from_median: tuple[int, ...], past_ends: int, real: bool, /
    ) -> None: ...

class Slices:
    def __init__(
        self,
        values: _Array,
        absent: _Array | None,
        weights: _Array | None,
        exponent: int | None,
        counts_rows: bool,
        offsets: _Array | None,
        counts: _Array,
        nans: _Array,
    ) -> None: ...
    def percentiles(
        self, definition: Definition, ratios: _Array, omit_nan: bool, as_written: bool, results: _Array, /
    ) -> _Report: ...
    def neighbours(self, definition: Definition, ratios: _Array, lower: _Array, upper: _Array, /) -> bool: ...
    def sampled(self, places: _Array, narrow: bool, results: _Array, /) -> None: ...
    def at_ranks(self, counts: _Array, ranks: _Array, found: _Array, /) -> bool: ...

def round_neighbours(
    like: _Array,
    definition: Definition,
    ratios: _Array,
    counts: _Array,
    lower: _Array,
    upper: _Array,
    halfway: bool,
    as_written: bool,
    results: _Array,
    /,
) -> _Report: ...
def weight_exponent(largest: float, /) -> int: ...
def possible_ranks(
    epsilon: float, tiniest: float, exponent: int, rows: int, total: int, share: float, /
) -> tuple[int, int]: ...
def set_definitions(
    definitions: dict[str | int, Definition], no_default: object, no_axis: object, /
) -> None: ...
def plain_windows(
    values: object,
    count: object,
    center: object,
    closed: object,
    min_periods: object,
    axis: object,
    cval: object,
    origin: object,
    /,
) -> object | None: ...
def answer_directly(
    statistic: str,
    values: object,
    argument: object,
    axis: object,
    keepdims: object,
    method: object,
    weights: object,
    nan_policy: object,
    exact: object,
    default: object,
    /,
    *other_options: object,
) -> Any: ...
def read_ratios(q: object, scale: int, ratios: _Array, /) -> bool: ...
def ordinal_range(array: _Array, /) -> tuple[int, int]: ...
def read_ordinals(array: _Array, ordinals: _Array, /) -> None: ...
def write_values(ordinals: _Array, array: _Array, /) -> None: ...
def count_at_or_under(ordered: _Array, limits: _Array, counts: _Array, /) -> None: ...
def sort_ordinals(ordinals: _Array, /) -> None: ...

class Grouping:
    def __init__(
        self, codes: _Array, absent: _Array | None, first_code: int, offsets: _Array, occurs: _Array
    ) -> None: ...
    def gather(self, items: _Array, grouped: _Array, /) -> None: ...
    def scatter(self, grouped: _Array, items: _Array, /) -> None: ...

def neighbours_in_groups(
    codes: _Array,
    absent: _Array | None,
    first_code: int,
    occurs: _Array,
    values: _Array,
    definition: Definition,
    ratios: _Array,
    lower: _Array,
    upper: _Array,
    counts: _Array,
    nans: _Array,
) -> bool: ...
def sample_size(rows: int, /) -> int: ...
def read_sample(array: _Array, seed: int, ordinals: _Array, /) -> None: ...
def bracket_in_sample(size: int, share: float, /) -> tuple[int, int]: ...
def sieve(
    values: _Array, weights: _Array | None, exponent: int | None, cuts: _Array, roles: _Array, expected: int
) -> tuple[_Array, list[int], _Array, _Array]: ...
def typed_sums(
    values: _Array, weights: _Array, cuts: _Array, with_squares: bool, /
) -> list[tuple[int, int, int]]: ...
def fingerprint(columns: Sequence[_Array], /) -> int: ...
def longest_short_row() -> int: ...

class Tuning:
    sieve_from: int
    short_rows_from: int
    deviations: float
    most_kept: float

tuning: Tuning

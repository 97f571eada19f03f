"""The options that every statistic shares, read once."""

import enum
from typing import Any, Literal, NamedTuple, TypeAlias

from exactile.columns.ordinals import DType
from exactile.columns.weights import Weighting
from exactile.percentiles.methods import DEFINITIONS, Definition, Method, find_definition

NanPolicy: TypeAlias = Literal["propagate", "omit", "raise"]
Axis: TypeAlias = int | tuple[int, ...] | None


class _Unset(enum.Enum):
    NO_DEFAULT = "<no default>"
    NO_AXIS = "<no axis>"

    def __repr__(self) -> str:
        return self.value


NO_DEFAULT: Any = _Unset.NO_DEFAULT
# For a statistic that other libraries take by column and by whole table alike, so that a table must say.
NO_AXIS: Any = _Unset.NO_AXIS


class Options(NamedTuple):
    definition: Definition = DEFINITIONS["linear"]
    nan_policy: NanPolicy | None = None  # None until the values' container has settled it
    exact: bool = False
    default: Any = NO_DEFAULT
    weighting: Weighting | None = None
    as_written: bool = False  # each float64 value means its shortest decimal, as in a text file
    into: DType | None = None  # the type of an array that the results are bound for

    @property
    def omit_nan(self) -> bool:
        return self.nan_policy == "omit"

    @property
    def has_default(self) -> bool:
        return self.default is not NO_DEFAULT

    def settled(self, omit_nan: bool) -> "Options":
        """With a `nan_policy`. `omit_nan` says what becomes of NaN where the caller gave none."""
        return self if self.nan_policy else self._replace(nan_policy="omit" if omit_nan else "propagate")


def read_options(
    method: Method = "linear",
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
    default: Any = NO_DEFAULT,
    weighting: Weighting | None = None,
) -> Options:
    if nan_policy not in (None, "propagate", "omit", "raise"):
        raise ValueError(f"nan_policy={nan_policy!r} is not one of 'propagate', 'omit' and 'raise'")
    if weighting not in (None, "counts", "sampling"):
        raise ValueError(f"weighting={weighting!r} is not one of 'counts' and 'sampling'")
    return Options(find_definition(method), nan_policy, bool(exact), default, weighting)

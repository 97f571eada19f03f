"""The definitions of a percentile, as one table, and the names that choose among them.

With the sorted sample x(1) ... x(n) and q = p/100, a definition gives a position. A whole position
is that observation; any other lies part of the way to the next one.
"""

import math
import numbers
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from exactile.exact.numbers import brief
from exactile.notation.text import closest

# A rule takes the position `whole + rest/of` to the one that is used. It is plain arithmetic, so
# that `whole` and `rest` may be ints or arrays of them.
Rule = Callable[[Any, Any, int], tuple[Any, Any, int]]


def between(whole: Any, rest: Any, of: int) -> tuple[Any, Any, int]:
    return whole, rest, of


def down(whole: Any, rest: Any, of: int) -> tuple[Any, Any, int]:
    return whole, 0, 1


def up(whole: Any, rest: Any, of: int) -> tuple[Any, Any, int]:
    return whole + (rest > 0), 0, 1


def half_to_even(whole: Any, rest: Any, of: int) -> tuple[Any, Any, int]:
    return whole + (2 * rest + whole % 2 > of), 0, 1


def halfway(whole: Any, rest: Any, of: int) -> tuple[Any, Any, int]:
    return whole, (rest > 0) * 1, 2


def up_or_averaged(whole: Any, rest: Any, of: int) -> tuple[Any, Any, int]:
    return whole + (rest > 0), (rest == 0) * 1, 2


class Position(NamedTuple):
    """The position `rule((n + stretch) * q + offset) + then`."""

    rule: Rule
    stretch: Fraction | int = 0
    offset: Fraction | int = 0
    then: int = 0


class Placement(NamedTuple):
    """An answer's place: `numerator/denominator` of the way from rank `rank` (from 0) to the next.

    A numerator of 0 needs no next value. One outside [0, denominator] extends an end segment.
    """

    rank: Any
    numerator: Any
    denominator: int
    defined: Any


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    formula: str
    position: Position
    number: int | None = None  # in Hyndman and Fan, "Sample quantiles in statistical packages", 1996
    from_median: Position | None = None  # takes over from `position` at q = 1/2
    past_ends: Literal["hold", "undefined", "extend"] = "hold"
    tools: tuple[str, ...] = ()

    @property
    def picks(self) -> bool:
        """Whether every answer is one of the observations."""
        return self.position.rule in (down, up, half_to_even)

    @property
    def inverts_cdf(self) -> bool:
        """Whether it depends only on each value's share of the whole, and so takes any weights."""
        return self.number in (1, 2)

    @property
    def takes_any_size(self) -> bool:
        """Whether it has a meaning for a number of values that is not whole."""
        return self.position.rule is between and self.past_ends != "extend"

    def place(self, count: Any, q: Fraction) -> Placement:
        """Where quantile `q` lies among `count` values: an int, or an array whose type can't overflow.

        >>> find_definition("linear").place(10, Fraction(95, 100))
        Placement(rank=8, numerator=11, denominator=20, defined=True)
        """
        rule, stretch, offset, then = self.from_median if self.from_median and 2 * q >= 1 else self.position
        scale = math.lcm(stretch.denominator, offset.denominator)
        of = scale * q.denominator
        scaled = (scale * count + int(scale * stretch)) * q.numerator + int(scale * offset) * q.denominator
        whole, numerator, of = rule(scaled // of, scaled % of, of)
        rank = whole + then - 1

        # Truth values act as 0 and 1 here, which serves ints and arrays alike.
        before = rank < 0
        after = (rank >= count) | ((rank == count - 1) & (numerator > 0))
        inside = (before | after) == 0
        if self.past_ends == "extend":
            segment = inside * rank + after * (count - 2) * (count > 1)
            return Placement(segment, (numerator + (rank - segment) * of) * (count > 1), of, count > 0)
        defined = inside if self.past_ends == "undefined" else True
        held = inside * rank + after * (count - 1) * (count > 0)
        return Placement(held, inside * numerator, of, defined & (count > 0))


_HALF, _THIRD = Fraction(1, 2), Fraction(1, 3)

# fmt: off
_TABLE = (
    Definition("inverted_cdf", "ceil(nq)", Position(up), 1,
               tools=("postgres.disc", "duckdb.disc", "sqlserver.disc", "bigquery.disc", "snowflake.disc",
                      "mathematica", "nearest_rank")),
    Definition("averaged_inverted_cdf", "nq + 1/2 where nq is whole, else ceil(nq)",
               Position(up_or_averaged), 2, tools=("sas", "stata")),
    Definition("closest_observation", "round(nq)", Position(half_to_even), 3),
    Definition("interpolated_inverted_cdf", "nq", Position(between), 4),
    Definition("hazen", "nq + 1/2", Position(between, offset=_HALF), 5, tools=("octave", "matlab")),
    Definition("weibull", "(n+1)q", Position(between, 1), 6,
               tools=("commons-math", "jmeter.dashboard", "spss", "minitab", "nist")),
    Definition("linear", "(n-1)q + 1", Position(between, -1, 1), 7,
               tools=("numpy", "scipy", "pandas", "pyarrow", "r", "postgres", "postgres.cont", "duckdb",
                      "duckdb.cont", "libreoffice", "datamash", "d3", "statistics.inclusive", "excel",
                      "excel.inc", "k6", "prometheus", "julia", "spark", "sqlserver", "sqlserver.cont",
                      "bigquery", "bigquery.cont", "snowflake", "snowflake.cont")),
    Definition("median_unbiased", "(n+1/3)q + 1/3", Position(between, _THIRD, _THIRD), 8),
    Definition("normal_unbiased", "(n+1/4)q + 3/8", Position(between, Fraction(1, 4), Fraction(3, 8)), 9),
    Definition("lower", "floor((n-1)q) + 1", Position(down, -1, then=1)),
    Definition("higher", "ceil((n-1)q) + 1", Position(up, -1, then=1)),
    Definition("midpoint", "halfway from lower to higher", Position(halfway, -1, then=1)),
    Definition("nearest", "round((n-1)q) + 1", Position(half_to_even, -1, then=1)),
    Definition("nearest_half_up", "floor((n-1)q + 1/2) + 1", Position(down, -1, _HALF, then=1),
               tools=("polars",)),
    Definition("closest_half_up", "floor(nq + 1/2)", Position(down, offset=_HALF),
               tools=("statsd", "jmeter")),
    Definition("upper_inverted_cdf", "floor(nq) + 1", Position(down, then=1),
               tools=("clickhouse", "miller", "locust", "splunk")),
    Definition("round_outward", "floor(nq) + 1 for q < 1/2, else ceil(nq)", Position(down, then=1),
               from_median=Position(up)),
    Definition("round_inward", "ceil(nq) + 1 for q < 1/2, else floor(nq)", Position(up, then=1),
               from_median=Position(down)),
    Definition("round_nearest", "round(nq) + 1 for q < 1/2, else round(nq - 1) + 1",
               Position(half_to_even, then=1), from_median=Position(half_to_even, offset=-1, then=1)),
    Definition("weibull_strict", "(n+1)q, undefined outside 1 to n", Position(between, 1),
               past_ends="undefined", tools=("libreoffice.exc", "excel.exc")),
    Definition("weibull_extrapolated", "(n+1)q, extending the end segments", Position(between, 1),
               past_ends="extend", tools=("statistics",)),
)

# The names again, since an editor completes only what is spelled out. A test keeps the two in step.
MethodName: TypeAlias = Literal[
    "inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf", "hazen",
    "weibull", "linear", "median_unbiased", "normal_unbiased", "lower", "higher", "midpoint", "nearest",
    "nearest_half_up", "closest_half_up", "upper_inverted_cdf", "round_outward", "round_inward",
    "round_nearest", "weibull_strict", "weibull_extrapolated", "postgres.disc", "duckdb.disc",
    "sqlserver.disc", "bigquery.disc", "snowflake.disc", "mathematica", "nearest_rank", "sas", "stata",
    "octave", "matlab", "commons-math", "jmeter.dashboard", "spss", "minitab", "nist", "numpy", "scipy",
    "pandas", "pyarrow", "r", "postgres", "postgres.cont", "duckdb", "duckdb.cont", "libreoffice", "datamash",
    "d3", "statistics.inclusive", "excel", "excel.inc", "k6", "prometheus", "julia", "spark", "sqlserver",
    "sqlserver.cont", "bigquery", "bigquery.cont", "snowflake", "snowflake.cont", "polars", "statsd",
    "jmeter", "clickhouse", "miller", "locust", "splunk", "libreoffice.exc", "excel.exc", "statistics",
]
# fmt: on
if TYPE_CHECKING:
    Method: TypeAlias = MethodName | str | int
else:
    Method = str | int  # The names would fill a screen of `help()`.

DEFINITIONS = {definition.name: definition for definition in _TABLE}

_BY_NAME = {
    **DEFINITIONS,
    **{tool: definition for definition in _TABLE for tool in definition.tools},
    **{str(definition.number): definition for definition in _TABLE if definition.number},
}


def find_definition(method: Method) -> Definition:
    """The definition with this name, Hyndman and Fan number or tool, in any letter case.

    >>> find_definition("Excel.EXC").name, find_definition(7).name
    ('weibull_strict', 'linear')
    """
    if not isinstance(method, str | numbers.Integral):
        raise TypeError(f"method={brief(method)} is not a name such as 'linear' or a number from 1 to 9")
    name = method.strip().lower() if isinstance(method, str) else brief(method)
    # SQL Server, sql_server and sql-server are all sqlserver.
    if found := _BY_NAME.get(name) or _BY_NAME.get(re.sub(r"(?<=[a-z])[ _-](?=[a-z])", "", name)):
        return found
    near = closest(name, (key for key in _BY_NAME if not key.isdigit()), most=3, likeness=0)
    raise ValueError(
        f"unknown method {brief(method)}; the closest known ones are {', '.join(near)}. "
        "A method is a definition's name, a tool's name, or a number from 1 to 9"
    )

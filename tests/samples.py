"""Seeded samples of awkward shapes, and strict comparison with the reference."""

from fractions import Fraction

import numpy as np

import reference
from exactile.columns.column import Column
from exactile.percentiles.options import read_options
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.sources.pieces.source import Pieces
from exactile.percentiles.statistics.percentiles import Percentiles

PERCENTILES = [0, Fraction(1, 10), 1, 25, Fraction(100, 3), 50, 75, 95, Fraction(999, 10), 100]
NUMERIC_TYPES = ["f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?"]


def _extremes(rng, n):
    return rng.choice([-1.5e308, 1.5e308, 0.0, -0.0, 5e-324, -5e-324, 1.0, 1e-310, -1e300], n)


SHAPES = {
    "random": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)),
    "reversed": lambda rng, n: np.sort(rng.normal(size=n))[::-1].copy(),
    "constant": lambda rng, n: np.full(n, 1.7),
    "two-valued": lambda rng, n: rng.permutation(np.arange(n) % 2 * 0.3),
    "ten-valued": lambda rng, n: rng.integers(0, 10, n) * 0.1,
    "periodic": lambda rng, n: np.arange(n) % 64 * 0.7,
    "organ-pipe": lambda rng, n: np.minimum(np.arange(n), np.arange(n)[::-1]) * 0.1,
    "heavy-tailed": lambda rng, n: rng.standard_cauchy(n) ** 9,
    "all-exponents": lambda rng, n: np.ldexp(rng.uniform(-1, 1, n), rng.integers(-1074, 1023, n)),
    "subnormal": lambda rng, n: rng.integers(-999, 999, n) * 5e-324,
    "extremes": _extremes,
    "infinite": lambda rng, n: rng.choice([-np.inf, np.inf, 1.0, 2.5], n),
    "int64-extremes": lambda rng, n: rng.choice(
        np.array([-(2**63), -(2**63) + 1, 2**63 - 1, 2**63 - 2, 0]), n
    ),
}


def any_bits(rng, n, dtype):
    """Every value of the type is as likely as another, but for NaN and the infinities."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(n) < 0.5
    values = rng.integers(0, 256, n * dtype.itemsize, np.uint8).view(dtype)
    if dtype.kind == "f":
        values[~np.isfinite(values)] = 0
    return values


def expected(values, percentiles, method="linear"):
    """What the reference gives for an array with no NaN, in the type that the result should have."""
    ordered = np.sort(values, axis=None)
    exact = [reference.of_sorted(ordered, p, method) for p in percentiles]
    if values.dtype.kind != "f" and method in reference.PICKING:
        return np.array([int(value) for value in exact], values.dtype)
    dtype = values.dtype if values.dtype.kind == "f" else np.float64
    return np.array([reference.rounded(np.nan if value is None else value, dtype) for value in exact], dtype)


def assert_identical(actual, wanted):
    """Equal in shape, type and value; NaN equals NaN, and -0.0 differs from 0.0."""
    np.testing.assert_array_equal(actual, wanted, strict=True)
    if np.asarray(actual).dtype.kind == "f":
        assert not np.signbit(np.asarray(actual)[np.asarray(actual) == 0]).any()


def of_pieces(pieces, budget_bytes, percentiles, method="linear"):
    """The percentiles of all that `pieces()` yields, which is called once a pass."""
    source = Pieces.of(pieces, Column(np.empty(0)), max(budget_bytes // 48, 1024), verify=True)
    return percentiles_of(source, percentiles, method).array()[0]


def percentiles_of(source, percentiles, method="linear", **options):
    options = read_options(method, "omit")._replace(**options)
    return Percentiles(Quantiles.read(percentiles, 100)).solve(options, source)[0]

"""Curves and `interp` beside `np.interp`, which is not correctly rounded."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.harness import OURS, Row, clock, race
from exactile.curves import Curve, interp
from exactile.schedules import warmup_decay

POINTS = 10_000_000
KNOTS = 16
MANY_KNOTS = 1_000_000
PEER = "np.interp"


def versus(work, x, xp, fp, curve=None, **options) -> Row:
    """Races `interp`, or `curve`, once it agrees with NumPy, and with exact arithmetic on a sample."""
    ours = partial(interp, x, xp, fp, **options) if curve is None else partial(curve, x)
    theirs = partial(np.interp, x, xp, fp, **options)
    found = np.atleast_1d(ours())
    assert np.abs(found - theirs()).max() <= 1e-9 * np.abs(fp).max(), work
    sampled = slice(None, None, 1 + len(found) // 200)
    sample = np.atleast_1d(x)[sampled]
    exact = interp(sample, xp, fp, exact=True, **options) if curve is None else curve(sample, exact=True)
    assert found[sampled].tolist() == [float(value) for value in exact], work
    return race(work, ours, {PEER: theirs})


def no_slower_than(row: Row, times: float) -> Row:
    return row.at_least(1 / times, PEER)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(5)
    xp, fp = np.sort(rng.random(KNOTS)), rng.random(KNOTS)
    x = rng.random(POINTS)
    yield versus("interp, 16 knots, 10M random points", x, xp, fp).at_least(3)
    yield versus("interp, 16 knots, 10M sorted points", np.sort(x), xp, fp).at_least(2)
    yield no_slower_than(versus("interp, 16 knots, one point", 0.4, xp, fp), 2)
    for size in (10, 100, 10_000, 1_000_000):
        yield versus(f"interp, 16 knots, {size:,} random points", x[:size], xp, fp)
    for size in (100, 1_000_000):
        yield versus(f"interp, 16 knots, a period, {size:,} points", 3 * x[:size] - 1, xp, fp, period=1.0)

    # Small whole numbers put about a tenth of the results exactly between two floats.
    grid = np.arange(KNOTS, dtype=float)
    yield versus("interp, 10M random points, many exact ties", x * 15, grid, grid**2).at_least(3)
    yield versus("interp, 10M sorted points, many exact ties", np.sort(x * 15), grid, grid**2).at_least(1)

    steps, rates = np.linspace(0, POINTS, KNOTS).round(), rng.integers(0, 1000, KNOTS) / 10**6
    curve = Curve(np.column_stack([steps, rates]))
    every = np.arange(POINTS)
    yield versus("Curve, 16 knots, 10M random steps", rng.permutation(every), steps, rates, curve).at_least(3)
    yield versus("Curve, 16 knots, 10M steps in order", every, steps, rates, curve).at_least(1)
    yield no_slower_than(versus("Curve, 16 knots, one step", 1_234_567, steps, rates, curve), 2)
    yield from many_knots(rng, x[:MANY_KNOTS])
    yield from times(rng, x)
    yield from columns(rng)
    yield from cosines()


def many_knots(rng: np.random.Generator, x: np.ndarray) -> Iterator[Row]:
    xp, fp = np.linspace(0, 1, MANY_KNOTS), rng.random(MANY_KNOTS)
    yield versus("interp, 1M knots, 1M random points", x, xp, fp)
    yield versus("interp, 1M knots, 1M sorted points", np.sort(x), xp, fp)
    yield versus("interp, 1M knots, their midpoints", (xp[1:] + xp[:-1]) / 2, xp, fp).at_least(1)
    yield versus("interp, 1M knots, a grid of 700,000 points", np.linspace(0, 1, 700_000), xp, fp)
    uneven = np.sort(rng.random(MANY_KNOTS))
    yield versus("interp, 1M uneven knots, 1M random points", x, uneven, fp)
    yield versus("interp, 1M uneven knots, 1M sorted points", np.sort(x), uneven, fp)
    yield versus("interp, 1M knots, one point", 0.4, xp, fp)
    yield versus("interp, 1M knots, a period, 1M points", 3 * x - 1, xp[:-1], fp[:-1], period=1.0)

    knots = list(enumerate(fp.tolist()))
    tenth = knots[: MANY_KNOTS // 10]
    building = Row("Curve, building from 1M knots", {OURS: clock(lambda: Curve(knots))})
    yield building.within(20, clock(lambda: Curve(tenth)), "the time for 100,000 knots")

    steps = np.arange(MANY_KNOTS, dtype=float)
    short = Curve(knots[:1000])
    lookup = versus("Curve, 1M knots, one step", 765_432.1, steps, fp, Curve(knots))
    yield lookup.within(3, clock(lambda: short(765.4)), "the time for 1,000 knots")


def times(rng: np.random.Generator, x: np.ndarray) -> Iterator[Row]:
    """A year of nanosecond timestamps. NumPy rounds them, and is given them as integers."""

    def stamps(shares: np.ndarray) -> np.ndarray:
        return np.sort(
            1_710_000_000 * 10**9 + (shares * 3e16).astype(np.int64) + rng.integers(0, 9, len(shares))
        )

    for knots, points in ((1000, 1_000_000), (100_000, 1_000_000), (1000, 10_000)):
        at, xp, fp = stamps(x[:points]), stamps(rng.random(knots)), rng.random(knots)
        ours = partial(interp, at.view("M8[ns]"), xp.view("M8[ns]"), fp)
        assert ours()[::997].tolist() == [float(value) for value in interp(at[::997], xp, fp, exact=True)]
        work = f"interp, {knots:,} knots, {points:,} sorted nanosecond times"
        row = race(work, ours, {PEER: partial(np.interp, at, xp, fp)})
        yield row.at_least(2) if points > 10_000 else row


def columns(rng: np.random.Generator) -> Iterator[Row]:
    """Temperatures on 50 model levels, whose pressures differ from column to column, at 37 fixed levels."""
    import stratify
    from xgcm.transform import interp_1d_linear

    levels = np.linspace(50, 1000, 37)
    pressure = np.linspace(10, 1, 50) * rng.uniform(95, 104, (100_000, 1)) + rng.random((100_000, 50))
    temperature = rng.normal(270, 20, pressure.shape)
    for axis, layout in ((1, "levels last"), (0, "levels first")):
        xp, fp = (np.ascontiguousarray(np.moveaxis(own, 1, axis)) for own in (pressure, temperature))
        ours = partial(interp, levels, xp, fp, np.nan, np.nan, axis=axis)
        peers = {
            "stratify": partial(stratify.interpolate, levels[::-1].copy(), xp, fp, axis=axis),
            "xgcm": partial(
                interp_1d_linear, np.moveaxis(fp, axis, 1), np.moveaxis(xp, axis, 1), levels, mask_edges=True
            ),
        }
        np.testing.assert_allclose(ours(), np.flip(peers["stratify"](), axis), rtol=1e-12)
        np.testing.assert_allclose(np.moveaxis(ours(), axis, 1), peers["xgcm"](), rtol=1e-12)
        yield race(f"interp, 100,000 columns of 50 levels, {layout}", ours, peers).at_least(2)
    yield versus("interp, one strided column of 50 levels", levels, xp[::-1, 7], fp[::-1, 7])


def cosines() -> Iterator[Row]:
    def build(total: int) -> Curve:
        return warmup_decay(peak=3e-4, warmup="3%", total=total, shape="cosine")

    for total, name in ((10**6, "1M"), (10**12, "10^12")):
        yield Row(f"a cosine schedule of {name} steps, building", {OURS: clock(partial(build, total))})
    curve = build(10**6)
    yield Row("a cosine schedule, one step", {OURS: clock(partial(curve, 765_432))})

    def formula(steps: np.ndarray) -> np.ndarray:
        return 3e-4 * 0.5 * (1 + np.cos(np.pi * steps / 10**6))

    cosine, steps = warmup_decay(peak=3e-4, warmup=0, total=10**6, shape="cosine"), np.arange(10**6)
    assert np.abs(cosine(steps) - formula(steps)).max() < 1e-18
    yield race(
        "a cosine schedule, 1M steps", partial(cosine, steps), {"NumPy": partial(formula, steps)}
    ).at_least(1)

"""Knots as arguments, JSON and table rows: a curve that survives being written out, or a `ValueError`."""

from fractions import Fraction
from itertools import pairwise

from exactile import Curve
from exactile.schedules.documents import curve_from_json, curve_from_rows
from exactile.schedules.knot_text import format_curve, parse_curve

SEEDS = [
    b"0:1 cosine 1/3:2 sqrt 9:1e-9 exponential 1e18:3 inverse_sqrt 2e18:1 power=0.5 3e18:-1",
    b"0:0 1e3:3e-4, 10_000:1/3 10000:-2.5",
    b'{"knots": [[0, 0], {"step": 0.1, "lr": "1/3"}, [1e300, 5e-324]]}',
    b'{"-5": 1, "9007199254740993": 0.1}',
    b"lr,epoch,step\n0.1,0,0\n1e-5,1,100",
]


def check(data: bytes) -> None:
    text = data.decode(errors="replace")
    header, *rows = (line.split(",") for line in text.split("\n"))
    for read in (
        lambda: parse_curve(text),
        lambda: curve_from_json(data),
        lambda: curve_from_rows(header, rows, range(len(rows))),
    ):
        try:
            curve = read()
        except ValueError:
            continue
        _check_curve(curve)


def _check_curve(curve: Curve) -> None:
    assert parse_curve(format_curve(curve)) == curve
    steps = [step for step, _ in curve.corners[:8]]
    for step in (*steps, *(round(Fraction(a + b, 2)) for a, b in pairwise(steps))):
        if abs(exact := curve(step, exact=True)) < 1e308:
            assert curve(step) == curve([step])[0] == float(exact)

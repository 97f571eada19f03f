import json
import pickle
import random
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactile.curves import Curve
from exactile.schedules.documents import curve_from_json, curve_from_rows
from exactile.schedules.knot_text import format_curve, parse_curve

RAMP = Curve([(0, 0), (10, 0.5)])
NUMBERS = (
    st.integers()
    | st.fractions()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.decimals(-(10**9), 10**9, places=25)
)


@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=4))
def test_any_curve_survives_as_text(knots):
    curve = Curve(sorted(knots, key=lambda knot: Fraction(knot[0])))
    assert parse_curve(format_curve(curve)) == curve


def test_shapes_stand_between_knots():
    curve = Curve([(0, 0), (10, 1), (110, 0.1), (210, 0)], ["linear", "cosine", 2])
    assert format_curve(curve) == "0:0 10:1 cosine 110:0.1 power=2 210:0"
    assert parse_curve("0:0 linear 10:1, cosine, 110:0.1 power=2.0 210:0") == curve
    assert pickle.loads(Path(__file__).with_name("curved_v2.pickle").read_bytes()) == curve


def test_text_means_what_it_spells():
    assert parse_curve("0.1:0.10000000000000001").knots == ((Fraction(1, 10), 0.1),)
    assert parse_curve(f"-1E3:+1 {10**30 + 1}:.5").knots == ((-1000, 1), (10**30 + 1, 0.5))


@pytest.mark.parametrize(
    "document",
    [
        [[0, 0], [10, 0.5]],
        [{"step": 0, "rate": 0}, {"LR": "1/2", "Step": 10, "note": None}],
        {"0": 0, "10": 0.5},
        {"name": "ramp", "knots": [[0, 0], [1e1, 5e-1]]},
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_shapes(document, encoding):
    assert curve_from_json(json.dumps(document).encode(encoding)) == RAMP


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (b"[[0, 0], [1, null]]", "knot 1 is not a pair of numbers"),
        (b"[[0, 0], [1, NaN]]", "knot 1: 'NaN' is not a finite number"),
        (b"[[0, 0, 0]]", "knot 0: a knot is a step and a rate"),
        (b'[{"step": 0}]', "knot 0: can't tell"),
        (b'{"steps": [0, 10], "rates": [0, 1]}', "knot 0 is not a pair"),
        (b"[[0, 0]", "not valid JSON"),
        (b"7", "must be a list of knots"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_bad_json_is_named(document, message):
    with pytest.raises(ValueError, match=message):
        curve_from_json(document)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (None, ["0,0", "10,0.5"]),
        ("Schritt,Lernrate", ["0,0", "10,0.5"]),
        ("Learning Rate,when", ["0,0", "0.5,10"]),
        (",epoch,global_step,lr", ["0,0,0,0", "1,1,10,0.5"]),
    ],
)
def test_columns_are_found_by_name_or_order(header, rows):
    assert curve_from_rows(header and header.split(","), [row.split(",") for row in rows], [2, 3]) == RAMP


PIECES = [
    *'0129.:,/-+eE_ \n\0[]{}"\\٣²½',
    "nan",
    "inf",
    "1e999",
    "1e-999",
    "9" * 5000,
    "9" * 400,
    "null",
    '"knots"',
    "\ud800",
]
SEEDS = [
    "0:0 1000:3e-4 10000:1/3",
    "0:1 exponential 5:2 power=0.5 9:0",
    '[[0,0],{"step":5,"rate":"1/3"}]',
    '{"knots":{"0":1}}',
    "step,lr\n0,0\n5,1",
]


def from_csv_text(text):
    header, *rows = (line.split(",") for line in text.split("\n"))
    return curve_from_rows(header, rows, range(len(rows)))


def test_mangled_knots_give_a_curve_or_a_value_error():
    rng = random.Random(5)
    parsers = [parse_curve, lambda text: curve_from_json(text.encode(errors="surrogatepass")), from_csv_text]
    accepted = 0
    for _ in range(6000):
        letters = list(rng.choice(SEEDS))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(letters) + 1)
            letters[at : at + rng.randint(0, 2)] = rng.choices(PIECES, k=rng.randint(0, 2))
        for parser in parsers:
            try:
                curve = parser("".join(letters))
            except ValueError:
                continue
            accepted += 1
            assert parse_curve(format_curve(curve)) == curve
    assert accepted > 200

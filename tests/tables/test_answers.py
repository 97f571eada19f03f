"""Every reported number against the reference."""

import math
import random
import re
import struct
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest

import reference
from exactile._kernel import Cells
from exactile.tables.aggregate.totals import totals
from exactile.tables.one_column import read_column
from exactile.tables.read.cells import State, parse_numbers
from tables.expected import PERCENTILES, assert_groups


def test_decimals_mean_what_they_spell(rows):
    (row,) = rows("0.1\n0.2\n", p=50)
    assert row["mean"] == row["percentiles"]["50"] == 0.15


@pytest.mark.parametrize("method", reference.METHODS)
@pytest.mark.parametrize("exact", [False, True])
def test_every_definition(rows, method, exact):
    rng = random.Random(1)
    table = [(rng.choice("abcd"), f"{rng.gauss(0, 50):.2f}") for _ in range(90)] + [("e", "1.5")]
    groups = defaultdict(list)
    for key, text in table:
        groups[key].append(Fraction(text))
    text = "k,v\n" + "".join(f"{key},{text}\n" for key, text in table)
    assert_groups(
        rows(text, by="k", p=PERCENTILES, method=method, exact=exact), groups, method=method, exact=exact
    )


def test_fractional_weights(rows):
    text = "v,w\n1,0.1\n2,0.2\n3,0.3\n4,\n5,0\n"
    (row,) = rows(text, weights="w", method="averaged_inverted_cdf", p=50, under=2)
    assert (row["count"], row["missing"], row["max"], row["mean"]) == (3, 1, 3, 7 / 3)
    assert (row["percentiles"], row["under"]) == ({"50": 2.5}, {"2": 50})
    with pytest.raises(ValueError, match="inverted_cdf"):
        rows(text, weights="w")
    with pytest.raises(ValueError, match="line 3: the weight -1"):
        rows("v,w\n1,1\n2,-1\n", weights="w")


def test_extremes(rows):
    (row,) = rows("9223372036854775807\n9223372036854775805\n", p=50, method="higher")
    assert (row["min"], row["mean"], row["percentiles"]["50"]) == (2**63 - 3, 2.0**63, 2**63 - 1)
    assert rows("1.5e308\n1.7e308\n")[0]["mean"] == 1.6e308
    (row,) = rows("1\n2\ninf\n", p=[50, 75])
    assert (row["max"], row["mean"], row["percentiles"]) == ("inf", "inf", {"50": 2, "75": "inf"})
    (row,) = rows("-inf\ninf\n", p=50)
    assert (row["mean"], row["percentiles"]) == (None, {"50": None})


def awkward_floats():
    rng = random.Random(6)
    floats = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(3000)]
    floats += [rng.uniform(-1, 1) * 2.0 ** rng.randint(-40, 60) for _ in range(20_000)]
    floats += [round(rng.uniform(0, 1000), rng.randint(0, 12)) for _ in range(5000)]
    floats += [rng.getrandbits(rng.randint(1, 53)) / 2 ** rng.randint(0, 60) for _ in range(10_000)]
    for base in [2.0**e for e in range(-60, 64)] + [10.0**e for e in range(-15, 23)]:
        floats += [base, math.nextafter(base, 0), math.nextafter(base, math.inf)]
    return [x for x in [*floats, 0.0, 5e-324] if math.isfinite(x)]


@pytest.mark.parametrize("typed", [False, True])
def test_each_float_is_summed_as_what_it_stands_for(typed):
    floats = awkward_floats()
    total = totals(np.array(floats), np.ones(len(floats), np.int64), typed)
    for x, numerator in zip(floats, total.numerators, strict=True):
        top, bottom = Fraction(repr(x) if typed else x).as_integer_ratio()
        assert numerator * bottom == top * total.denominator, x


@pytest.mark.parametrize("typed", [False, True])
def test_sums_of_long_groups(typed, threads):
    rng = np.random.default_rng(8)
    groups = [
        rng.normal(0, 100, 1500).round(3),
        -rng.lognormal(0, 30, 1500),
        np.full(2500, 2 - 2**-52),
        np.array(awkward_floats()[::20]),
    ]
    total = totals(
        np.concatenate([np.tile(own, 100) for own in groups]),
        np.array([100 * len(own) for own in groups]),
        typed,
    )
    for own, low, high, numerator in zip(groups, total.lows, total.highs, total.numerators, strict=True):
        assert (low, high) == (own.min(), own.max())
        assert Fraction(numerator, total.denominator) == 100 * sum(
            Fraction(repr(x) if typed else x) for x in own.tolist()
        )


def test_text_is_read_as_its_nearest_float(save):
    rng = random.Random(7)
    texts = [repr(x) for x in awkward_floats() if not 2**53 < abs(x) < 1e16]
    for _ in range(30_000):
        digits = str(rng.getrandbits(rng.randint(1, 90))).zfill(rng.randint(1, 22))
        point = rng.randint(0, min(len(digits), 15))
        texts.append(f"{digits[:point]}.{digits[point:]}")
    # Halfway between two floats, and a digit to either side.
    texts += [f"{2**52 + i}.{tail}" for i in range(4) for tail in ("5", "499", "501")]
    assert read_column(save("\n".join(texts))).values.tolist() == [float(text) for text in texts]


def test_numbers_of_every_length_and_odd_bytes_among_them():
    rng = np.random.default_rng(5)
    texts = []
    for size in rng.integers(1, 24, 30_000):
        letters = [*map(str, rng.integers(0, 10, size) * (rng.random(size) < rng.choice([0.2, 1])))]
        for odd in rng.choice([".", ".", ".", ".", "/", ":", "x", "\xff", "*"], rng.integers(0, 3)):
            letters[rng.integers(size)] = odd
        texts.append("-" * rng.integers(2) + "".join(letters))
    parsed = parse_numbers(Cells.of_texts(texts), ".", ())
    for text, number, is_bad in zip(texts, parsed.array.tolist(), parsed.mask(State.BAD), strict=True):
        assert is_bad == (re.fullmatch(r"-?(\d+\.?\d*|\.\d+)", text) is None), text
        assert is_bad or repr(number) == repr(float(text) + 0), text

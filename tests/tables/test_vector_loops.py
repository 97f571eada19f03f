"""The kernel's loops over text and values, on each instruction set, beside Python's own readers."""

import csv
import io
import math
import random
import re
from fractions import Fraction

import numpy as np
import pytest

from exactile import _kernel
from exactile.tables.aggregate.totals import totals
from exactile.tables.read.cells import State, parse_numbers


def digits(rng, most):
    return "".join(rng.choices(rng.choice(["0123456789", "09", "05"]), k=rng.randint(1, most)))


def packed(texts):
    """With nothing between them, so that each follows another's digits."""
    sizes = np.array([len(text) for text in texts], np.int64)
    return _kernel.Cells.of_spans("".join(texts).encode(), sizes.cumsum() - sizes, sizes.cumsum(), False)


@pytest.mark.parametrize("cells_of", [packed, _kernel.Cells.of_texts])
@pytest.mark.parametrize(("before", "after"), [(3, 3), (1, 6), (2, 17), (11, 11), (1, 24), (15, 4)])
def test_decimals_are_the_nearest_floats(isa, cells_of, before, after):
    rng = random.Random(before * after)
    texts = [f"{rng.choice(['', '-'])}{digits(rng, before)}.{digits(rng, after)}" for _ in range(3000)]
    parsed = parse_numbers(cells_of(texts), ".", ())
    assert parsed.array.tolist() == [float(Fraction(text)) for text in texts]
    assert not np.signbit(parsed.array[parsed.array == 0]).any()
    may_group = [bool(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text)) for text in texts]
    assert parsed.states.tolist() == [State.EITHER_POINT if own else State.MARKED for own in may_group]


def test_decimals_on_and_beside_the_middle_of_two_floats(isa):
    rng, texts = random.Random(0), []
    for _ in range(2000):
        low = rng.uniform(1, 2) * 2 ** rng.randint(20, 50)
        middle = (Fraction(low) + Fraction(math.nextafter(low, math.inf))) / 2
        places = rng.randint(20, 23) - len(str(int(low)))
        whole, part = divmod(int(middle * 10**places) + rng.choice([-1, 0, 1]), 10**places)
        texts.append(f"{whole}.{part:0{places}}")
    assert parse_numbers(packed(texts), ".", ()).array.tolist() == [float(Fraction(text)) for text in texts]


@pytest.mark.parametrize("most", [4, 8, 15, 18])
def test_whole_numbers_stay_integers(isa, most):
    rng = random.Random(most)
    texts = [rng.choice(["", "-"]) + digits(rng, most) + rng.choice(["", "", ".00"]) for _ in range(1000)]
    array = parse_numbers(packed(texts), ".", ()).array
    assert (array.dtype, array.tolist()) == (np.int64, [Fraction(text) for text in texts])
    assert parse_numbers(packed([*texts, "1.00000000000000000001"]), ".", ()).array.dtype == np.float64


@pytest.mark.parametrize("beside", ["1", "1234567890.5"])
def test_near_misses_are_no_numbers(isa, beside):
    texts = ["-", ".", "-.", "--1", "1-", "1-2", "1..2", "1.2.3", "1/2", "1:2", "1\x002", "x" + "1" * 24]
    texts += ["1.2345678.9", "1234567-12345678", "1.234567890123456.7"]
    for text in texts:
        states = parse_numbers(packed([beside] * 30 + [text, beside]), ".", ()).states
        assert np.flatnonzero(states == State.BAD).tolist() == [30], text


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("rare", ["", "two\nlines", "x" * 20_000], ids=len)
def test_long_tables_split_as_python_wrote_them(isa, ending, quoting, rare):
    rng, out = random.Random(len(rare)), io.StringIO()
    usual = ["a", "12.5", "", "a,b", 'say "x"', '"', "\N{MICRO SIGN}s", "w" * 70]
    rows = [[str(index), *rng.choices(usual, k=3)] for index in range(8000)]
    rows[1500][2] = rare
    csv.writer(out, lineterminator=ending, quoting=quoting).writerows(rows)
    data = out.getvalue().encode()
    split = _kernel.split_delimited(
        data, len(data), _kernel.Dialect(",", True, ""), [False, True, True, True], 4
    )
    assert [column.texts() for column in split.take_columns()] == [
        [row[i] for row in rows] for i in (1, 2, 3)
    ]
    lines = [index + (index > 1500 and "\n" in rare) for index in range(8000)]
    assert np.frombuffer(split.lines, np.uint32).tolist() == lines


@pytest.mark.parametrize(
    ("odd", "cells", "bad_lines"),
    [
        ("a\nb\n", [], [0, 1]),
        ("a,b,c\nd\n", [], [0, 1]),
        (",\n", [], []),
        ('"", \n', [], []),
        ("a,b\rc,d\n", ["b", "d"], []),
        ('a"b,c"d\n', ['c"d'], []),
        ('a, "b,c" \n', ["b,c"], []),
        ('a,"b" c\n', ['"b" c'], []),
        ("//a,b\n", [], []),
    ],
)
def test_an_odd_row_among_plain_ones_at_each_place(isa, odd, cells, bad_lines):
    for before in range(1, 70):
        data = f"{'k' * before},v\n{odd}k,v\n".encode()
        split = _kernel.split_delimited(data, len(data), _kernel.Dialect(",", True, "//"), [False, True], 2)
        assert split.take_columns()[0].texts() == ["v", *cells, "v"]
        assert split.bad_lines == [1 + line for line in bad_lines]


def test_lines_and_ascii_at_each_length(isa):
    for size in range(200):
        assert _kernel.count_lines(b"\na\n" * 70, size) == (b"\na\n" * 70)[:size].count(b"\n")
        assert _kernel.is_ascii(b"\x7f" * size)
        assert not _kernel.is_ascii(b"a" * size + b"\x80" + b"a" * (size % 7))


@pytest.mark.parametrize("as_written", [False, True])
@pytest.mark.parametrize(("centre", "spread"), [(0, 1), (0, 9), (0, 40), (620, 1), (-620, 1), (-740, 1)])
def test_sums_and_extremes(isa, as_written, centre, spread):
    rng = np.random.default_rng(spread)
    counts = np.array([1, 2, 15, 16, 17, 1024, 2100])
    values = rng.lognormal(centre, spread, counts.sum()) * rng.choice([1, 1, -1, 0], counts.sum())
    for column in [values] if centre else [values, values.round(2)]:
        found = totals(column, counts, as_written)
        for index, part in enumerate(np.split(column, counts.cumsum()[:-1])):
            total = sum(Fraction(repr(x) if as_written else x) for x in part.tolist())
            assert Fraction(found.numerators[index], found.denominator) == total
            assert (found.lows[index], found.highs[index]) == (part.min(), part.max())

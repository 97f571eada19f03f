"""Seeded functions with known faults, for measuring the audit.

A function is a template whose slots are filled with right code, in one of several styles, or with a
fault. A slot holds one fault at most, so its label is known without running it.
"""

import random
from typing import NamedTuple


class Mutant(NamedTuple):
    source: str
    causes: frozenset
    definition: str | None  # None for a curve
    method: str | None = None


_HEADER = """\
import bisect, heapq, math
from fractions import Fraction
from math import ceil, floor

HALF = Fraction(1, 2)

def wrap(x):
    return (x + 2**31) % 2**32 - 2**31 if isinstance(x, int) else x

"""

_PERCENTILE = """\
def f(values, p):
    data = {copy}
    {change}
    {order}
    n, q = len(data), {share}
    h = min(max({position}, 1), n) - 1
    i = floor(h)
    t = float(h - i)
    low, high = data[i], data[{following}]
    answer = {blend}
    return {result}
"""
_BETWEEN = {
    "linear": "(n - 1) * q + 1",
    "hazen": "n * q + HALF",
    "weibull": "(n + 1) * q",
    "interpolated_inverted_cdf": "n * q",
    "median_unbiased": "(n + Fraction(1, 3)) * q + Fraction(1, 3)",
    "normal_unbiased": "(n + Fraction(1, 4)) * q + Fraction(3, 8)",
}
_STEPPED = {
    "inverted_cdf": "ceil(n * q)",
    "upper_inverted_cdf": "floor(n * q) + 1",
    "averaged_inverted_cdf": "(ceil(n * q) + floor(n * q) + 1) * HALF",
    "closest_observation": "round(n * q)",
    "closest_half_up": "floor(n * q + HALF)",
    "lower": "floor((n - 1) * q) + 1",
    "higher": "ceil((n - 1) * q) + 1",
    "nearest": "round((n - 1) * q) + 1",
    "nearest_half_up": "floor((n - 1) * q + HALF) + 1",
    "midpoint": "(floor((n - 1) * q) + ceil((n - 1) * q)) * HALF + 1",
}
_RESULTS = ["answer", "float(answer)", "str(answer)"]

# For each slot: its right styles, then its faults by cause.
_PERCENTILE_SLOTS = {
    "copy": (
        ["list(values)", "values[:]", "[x for x in values]"],
        {"drops-duplicates": ["list(dict.fromkeys(values))", "list({x: 1 for x in values})"]},
    ),
    "change": (["pass"], {"mutates-input": ["values.sort()", "values.reverse()", "values.clear()"]}),
    "order": (
        ["data.sort()", "data = heapq.nsmallest(len(data), data)", "data = sorted(data, reverse=True)[::-1]"],
        {"unsorted-input": ["pass", "sorted(data)", "data.sort(key=str)", "data[1:] = sorted(data[1:])"]},
    ),
    "following": (
        ["min(i + 1, n - 1)", "ceil(h)", "i + (t > 0)"],
        {"crash": ["i + 1", "i + (n < 2 or t > 0)"]},
    ),
    "blend": (
        ["low + (high - low) * t", "low * (1 - t) + high * t", "high - (high - low) * (1 - t)"],
        {
            "integer-division": ["low + (high - low) * t // 1", "int(low + (high - low) * t)"],
            "overflow": ["(low * (100 - 100 * t) + high * (100 * t)) / 100", "low + wrap(high - low) * t"],
            "unknown": ["low * t + high * (1 - t) if t else low", "low + (high - low) * t * t", "low + t"],
        },
    ),
    "result": (_RESULTS, {}),
}

_CURVE = """\
def f(step, knots):
    xs, ys = [x for x, _ in knots], [y for _, y in knots]
    {change}
    if len(xs) == 1:
        return {lone}
    {clamp}
    i = {find}
    x0, x1, y0, y1 = xs[i], xs[i + 1], ys[i], ys[i + 1]
    t = (step - x0) / (x1 - x0)
    answer = {blend}
    return {result}
"""
_CURVE_SLOTS = {
    "change": (["pass"], {"mutates-input": ["knots.reverse()", "knots.pop()"]}),
    "lone": (["ys[0]"], {"crash": ["ys[1]", "ys[0] / (xs[-1] - xs[0])"]}),
    "clamp": (
        ["if not xs[0] < step < xs[-1]: return ys[0] if step <= xs[0] else ys[-1]"],
        {"no-clamp": ["if step <= xs[0]: return ys[0]", "if step >= xs[-1]: return ys[-1]",
                      "if not xs[0] <= step <= xs[-1]: return 0"]},
    ),
    "find": (
        [
            "min(max(bisect.bisect_right(xs, step), 1), len(xs) - 1) - 1",
            "min(max(bisect.bisect_left(xs, step), 1), len(xs) - 1) - 1",
            "sum(x <= step for x in xs[1:-1])",
        ],
        {},
    ),
    "blend": (
        ["y0 + (y1 - y0) * t", "(1 - t) * y0 + t * y1", "y0 + (y1 - y0) * (step - x0) / (x1 - x0)"],
        {
            "upper-knot-anchor": ["y1 + (y1 - y0) * t", "y1 + (y1 - y0) * (step - x0) / (x1 - x0)"],
            "staircase": ["y0 + (y1 - y0) * floor(t)", "y0 + (y1 - y0) * ceil(t)"],
            "integer-division": ["y0 + (y1 - y0) * (step - x0) // (x1 - x0)", "int(y0 + (y1 - y0) * t)"],
            "overflow": ["y0 + wrap((y1 - y0) * (step - x0)) / (x1 - x0)"],
            "unknown": ["y0 + (y1 - y0) * t * t", "y0 + (y1 - y0) * (step - x0) / (x1 - x0 + 1)"],
        },
    ),
    "result": (_RESULTS, {}),
}  # fmt: skip


def _fill(chance, slots, faults):
    faulty = chance.sample([name for name, (_, wrong) in slots.items() if wrong], faults)
    code, causes = {}, set()
    for name, (right, wrong) in slots.items():
        cause = chance.choice(sorted(wrong)) if name in faulty else None
        code[name] = chance.choice(wrong[cause] if cause else right)
        causes |= {cause} - {None}
    return code, causes


def _percentile(chance, faults):
    definition = chance.choice([*_BETWEEN, *_STEPPED])
    scale = chance.choice([1, 100])
    exact, inexact = f"Fraction(str(p)) / {scale}", f"p / {scale}"
    other = chance.choice([name for name in (*_BETWEEN, *_STEPPED) if name != definition])
    slots = {
        **_PERCENTILE_SLOTS,
        "method": ([None, definition], {"other-definition": [other]}),
        "share": ([exact, inexact], {}),
    }
    if definition in _STEPPED:
        # A step needs an exact position, and has little or nothing to blend.
        slots |= {"share": ([exact], {"float-rank": [inexact]}), "blend": (slots["blend"][0], {})}
    code, causes = _fill(chance, slots, faults)
    source = _PERCENTILE.format(position=(_BETWEEN | _STEPPED)[definition], **code)
    return Mutant(_HEADER + source, frozenset(causes), definition, code["method"])


def _curve(chance, faults):
    code, causes = _fill(chance, _CURVE_SLOTS, faults)
    return Mutant(_HEADER + _CURVE.format(**code), frozenset(causes), None)


def mutants(count, faults, seed):
    """`count` different functions with `faults` faults each; about a quarter are curves."""
    chance, found = random.Random(f"{seed} {faults}"), {}
    while len(found) < count:
        found[(_curve if chance.random() < 0.25 else _percentile)(chance, faults)] = None
    return list(found)

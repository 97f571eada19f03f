"""Source text for a record's stages: the audited function on its own, and a repair."""

import ast
import tokenize

from exactile.percentiles import methods
from exactile.percentiles.methods import Definition, Position

CURVE_REPAIR = """
def solve(step, knots):
    if step < knots[0][0]:
        return knots[0][1]
    for lower, upper in zip(knots, knots[1:]):
        x0, y0, x1, y1 = map(Fraction, (*lower, *upper))
        if step < x1:
            return float(y0 + (y1 - y0) * (Fraction(step) - x0) / (x1 - x0))
    return knots[-1][1]
"""

_PERCENTILE_REPAIR = """
def solve(values, p):
    ordered = sorted(map(Fraction, values))
    n, q = len(ordered), Fraction(str(p)){division}
{position}
{ends}
    if n == 1:
        return float(ordered[0])
    k = min(max(math.floor(position), 1), n - 1)
    return float(ordered[k - 1] + (ordered[k] - ordered[k - 1]) * (position - k))
"""
_RULES: dict[methods.Rule, str] = {
    methods.between: "h",
    methods.down: "math.floor(h)",
    methods.up: "math.ceil(h)",
    methods.half_to_even: "round(h)",
    methods.halfway: "Fraction(math.floor(h) + math.ceil(h), 2)",
    methods.up_or_averaged: "Fraction(math.ceil(h) + math.floor(h) + 1, 2)",
}
_ENDS = {
    "hold": "    position = min(max(position, 1), n)",
    "undefined": "    if not 1 <= position <= n:\n        return None",
    "extend": "    # Past either end, the last segment goes on.",
}


def percentile_repair(definition: Definition, scale: int) -> str:
    """The definition's row of the table, written out as a function."""
    lines = _position_lines(definition.position)
    if definition.from_median:
        lines += ["if 2 * q >= 1:", *(f"    {line}" for line in _position_lines(definition.from_median))]
    position = "\n".join(f"    {line}" for line in lines)
    division = f" / {scale}" if scale != 1 else ""
    return _PERCENTILE_REPAIR.format(division=division, position=position, ends=_ENDS[definition.past_ends])


def _position_lines(position: Position) -> list[str]:
    rule, *numbers = position
    stretch, offset, then = (
        f" {'-' if number < 0 else '+'} {abs(number)!r}" if number else "" for number in numbers
    )
    size = f"(n{stretch})" if stretch else "n"
    return [f"h = {size} * q{offset}", f"position = {_RULES[rule]}{then}"]


def copied_source(path: str, name: str) -> str | None:
    """The top-level statements of a file that the function `name` needs, with it bound to `solve`."""
    try:
        with tokenize.open(path) as file:
            text = file.read()
        statements = ast.parse(text).body
    except (OSError, SyntaxError, ValueError):
        return None
    if not all(part.isidentifier() for part in name.split(".")):
        return None
    kept: set[ast.stmt] = set()
    wanted = {name.partition(".")[0]}
    while new := [node for node in statements if node not in kept and _binds(node) & wanted]:
        kept.update(new)
        for node in new:
            inner = list(ast.walk(node))
            own = {n.arg for n in inner if isinstance(n, ast.arg)}
            own |= {n.id for n in inner if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
            wanted |= {n.id for n in inner if isinstance(n, ast.Name)} - own
    lines, pieces = text.split("\n"), []
    for node in filter(kept.__contains__, statements):
        start = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        piece = "\n".join(lines[start - 1 : node.end_lineno])
        pieces.append(f"\n\n{piece}\n\n" if isinstance(node, ast.FunctionDef | ast.ClassDef) else piece)
    if name != "solve":
        pieces.append(f"def solve(*arguments):\n    return {name}(*arguments)")
    return "\n".join(pieces).replace("\n" * 5, "\n" * 3) if kept else None


def _binds(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return set()

"""`exactile schedule`: a curve's rates as a table, and its plot."""

import re
from fractions import Fraction
from pathlib import Path

import click

from exactile.cli import output
from exactile.curves import Curve
from exactile.curves.knots import plainest_step
from exactile.exact.numbers import datum
from exactile.exact.rounding import to_float
from exactile.schedules.documents import curve_from_json, curve_from_rows
from exactile.schedules.notation import parse_curve, parse_step
from exactile.schedules.plot import draw

MOST_ROWS = 1_000_000
_ROUND_STEPS = 10


# A knot at a negative step looks like an option, so Click passes on those it doesn't know.
@click.command(no_args_is_help=True, context_settings={"ignore_unknown_options": True})
@click.argument("knots", nargs=-1, required=True, metavar="STEP:RATE... | FILE")
@click.option("--at", multiple=True, metavar="STEPS", help="Show these steps, such as 300,500.")
@click.option("--every", metavar="N", help="Show every Nth step from the first knot to the last.")
@click.option("--exact", is_flag=True, help="Print fractions, without rounding.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "json", "csv", "markdown"], case_sensitive=False),
    default="table",
    show_default=True,
)
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Also draw it in a PNG, SVG or PDF file."
)
def command(
    knots: tuple[str, ...], at: tuple[str, ...], every: str | None, exact: bool, style: str, plot: Path | None
) -> None:
    """Print or plot a piecewise-linear schedule.

    Give the knots as STEP:RATE by rising step, or in a JSON or CSV file. The rate runs straight from
    one knot to the next, and holds outside them. Without --at or --every, the table shows the knots
    and some round steps between.

    \b
    Examples:
      exactile schedule 0:0 1000:3e-4 10000:0
      exactile schedule 0:0 1000:3e-4 10000:0 --at 300,500 --exact
      exactile schedule knots.csv --every 100 --format csv
      exactile schedule knots.json --plot schedule.png
    """
    curve = _read_curve(knots)
    asked = [_option_step("--at", word) for text in at for word in _listed(text)]
    if every is not None:
        steps = sorted({*asked, *_every(curve, _option_step("--every", every))})
    else:
        steps = asked or _landmarks(curve)
    rates = curve(steps, exact=exact).tolist()
    if plot is not None:
        draw(curve, asked).savefig(plot, format=plot.suffix[1:] or "png")
    shown = [step if exact or isinstance(step, int) else to_float(step) for step in steps]
    rows = list(zip(shown, rates, strict=True))
    if style == "json":
        output.print_json([{"step": step, "rate": rate} for step, rate in rows])
    else:
        output.print_rows(["step", "rate"], rows, style)


def _read_curve(arguments: tuple[str, ...]) -> Curve:
    for argument in arguments:
        if re.match(r"--|-[A-Za-z]", argument):
            options = [name for parameter in command.params for name in parameter.opts if name[0] == "-"]
            raise click.UsageError(f"no such option: {argument}; the options are {', '.join(options)}")
    name = arguments[0]
    if len(arguments) > 1 or re.match(r"\s*[-+]?[\d.][^:]*:", name):
        return parse_curve(" ".join(arguments))
    path = Path(name)
    if not path.exists():
        raise ValueError(f"{name!r} is neither a file nor a knot such as 1000:3e-4")
    if path.suffix.lower() == ".json":
        return curve_from_json(path.read_bytes())
    from exactile.tables import read_rows

    table = read_rows(path)
    if table.rows and len(table.rows[0]) == 1:  # "10,5" may be read as one number, but a knot has two.
        table = read_rows(path, separator=",")
    return curve_from_rows(table.header, table.rows, table.lines)


def _listed(text: str) -> list[str]:
    words = text.replace(",", " ").split()
    if not words:
        raise ValueError("--at needs steps, such as 300,500")
    if re.search(r"\d,0\d\d\b", text):
        raise ValueError(f"--at {text}: commas separate steps, so write a thousand as 1000 or 1_000")
    return words


def _option_step(option: str, text: str) -> int | Fraction:
    try:
        return parse_step(text)
    except ValueError as error:
        raise ValueError(f"{option}: {error}") from None


def _ends(curve: Curve) -> tuple[Fraction, Fraction]:
    return Fraction(datum(curve.knots[0][0])), Fraction(datum(curve.knots[-1][0]))


def _every(curve: Curve, stride: int | Fraction) -> list[int | Fraction]:
    if stride <= 0:
        raise ValueError("--every must be above 0")
    first, last = map(plainest_step, _ends(curve))
    count = (last - first) // stride
    if count > MOST_ROWS:
        raise ValueError(f"--every would print over {MOST_ROWS:,} rows; give a larger number")
    return [*(plainest_step(first + index * stride) for index in range(count + 1)), last]


def _landmarks(curve: Curve) -> list[int | Fraction]:
    """The knots, and the multiples between them of 1, 2 or 5 times a power of ten."""
    steps = {Fraction(datum(step)) for step, _ in curve.knots}
    first, last = _ends(curve)
    if first < last:
        finest = (last - first) / _ROUND_STEPS
        power = Fraction(1)
        while power > finest and last - first <= 1:  # A longer curve is shown at whole steps.
            power /= 10
        while power * 10 <= finest:
            power *= 10
        stride = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= finest)
        steps.update(stride * index for index in range(first // stride + 1, last // stride + 1))
    return sorted(map(plainest_step, steps))

"""`exactile schedule`: a curve's rates as a table, and its plot."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

from exactile.cli import output
from exactile.curves import Curve
from exactile.curves.knots import plainest_step
from exactile.exact.numbers import datum
from exactile.exact.rounding import to_float
from exactile.schedules.documents import curve_from_json, curve_from_rows
from exactile.schedules.knot_text import parse_curve, parse_number, parse_step
from exactile.schedules.named import SCHEDULES, by_name
from exactile.schedules.plot import draw

MOST_ROWS = 1_000_000
_ROUND_STEPS = 10


# A knot at a negative step looks like an option, so Click passes on those it doesn't know.
@click.command(no_args_is_help=True, context_settings={"ignore_unknown_options": True})
@click.argument("knots", nargs=-1, required=True, metavar="STEP:RATE... | FILE | NAME")
@click.option("--peak", metavar="RATE", help="A named schedule's highest rate.  [default: 1]")
@click.option("--warmup", metavar="STEPS", help="Its warm-up, in steps or such as 3%.")
@click.option("--total", metavar="STEPS", help="Its length, with the warm-up.")
@click.option(
    "--decay", metavar="STEPS", help="The last phase of warmup_stable_decay, in steps or such as 10%."
)
@click.option("--end", metavar="RATE", help="Its last rate.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="OPTION=VALUE",
    help="Another of its options, such as num_cycles=3.",
)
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
    knots: tuple[str, ...],
    at: tuple[str, ...],
    every: str | None,
    exact: bool,
    style: str,
    plot: Path | None,
    settings: tuple[str, ...],
    **named: str | None,
) -> None:
    """Print or plot a learning-rate schedule.

    Give the knots as STEP:RATE by rising step, or in a JSON or CSV file. The rate runs straight from
    one knot to the next, unless a shape stands between them, and holds outside them. Or give one of
    transformers' names, such as linear, cosine or warmup_stable_decay. Without --at or --every, the
    table shows the knots and some round steps between.

    \b
    Examples:
      exactile schedule 0:0 1000:3e-4 10000:0
      exactile schedule 0:0 1000:3e-4 10000:0 --at 300,500 --exact
      exactile schedule 0:0 1000:3e-4 cosine 10000:3e-5
      exactile schedule cosine --peak 3e-4 --warmup 3% --total 10000
      exactile schedule knots.csv --every 100 --format csv
      exactile schedule knots.json --plot schedule.png
    """
    curve = _read_curve(knots, _read_options(named, settings))
    if knots == ("inverse_sqrt",) and (plot or not at) and not named["total"]:
        raise ValueError(
            "inverse_sqrt has no last step of its own; give --total, or the steps to show with --at"
        )
    asked = [_option_step("--at", word) for text in at for word in _listed(text)]
    if every is not None:
        steps = sorted({*asked, *_every(curve, _option_step("--every", every))})
    else:
        steps = asked or _landmarks(curve)
    rates = curve(steps, exact=exact).tolist()
    if plot is not None:
        from exactile.tables.report.plots.canvas import save

        save(draw(curve, asked), plot)
    shown = [step if exact or isinstance(step, int) else to_float(step) for step in steps]
    rows = list(zip(shown, rates, strict=True))
    if style == "json":
        output.print_json([{"step": step, "rate": rate} for step, rate in rows])
    else:
        output.print_rows(["step", "rate"], rows, style)


def _read_options(named: dict[str, str | None], settings: tuple[str, ...]) -> dict[str, Any]:
    """What to pass to `by_name`."""
    texts = {option: text for option, text in named.items() if text is not None}
    for setting in settings:
        option, equals, text = setting.partition("=")
        if not equals or option in texts or option == "name":
            raise ValueError(f"--set {setting}: give each option once, as OPTION=VALUE such as num_cycles=3")
        texts[option] = text
    options: dict[str, Any] = {}
    for option, text in texts.items():
        try:
            options[option] = text if text.endswith("%") or option.endswith("_type") else parse_number(text)
        except ValueError as error:
            raise ValueError(f"{option}: {error}") from None
    return options


def _named_curve(name: str, options: dict[str, Any]) -> Curve:
    try:
        return by_name(name, **{"peak": 1, **options})
    except TypeError as error:
        raise ValueError(str(error)) from None


def _read_curve(arguments: tuple[str, ...], options: dict[str, Any]) -> Curve:
    for argument in arguments:
        if re.match(r"--|-[A-Za-z]", argument):
            known = [name for parameter in command.params for name in parameter.opts if name[0] == "-"]
            raise click.UsageError(f"no such option: {argument}; the options are {', '.join(known)}")
    name = arguments[0]
    are_knots = len(arguments) > 1 or re.match(r"\s*[-+]?[\d.][^:]*:", name)
    path = Path(name)
    if options and (are_knots or (name not in SCHEDULES and path.is_file())):
        raise ValueError(f"{next(iter(options))} is for a named schedule such as cosine, not for knots")
    if are_knots:
        return parse_curve(" ".join(arguments))
    if options or (name in SCHEDULES and not path.is_file()):
        return _named_curve(name, options)
    if not path.exists():
        raise ValueError(
            f"{name!r} is neither a file nor a knot such as 1000:3e-4, nor a name such as cosine"
        )
    if path.suffix.lower() == ".json":
        return curve_from_json(path.read_bytes())
    from exactile.tables.text_table import read_rows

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
    return Fraction(datum(curve.corners[0][0])), Fraction(datum(curve.corners[-1][0]))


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
    steps = {Fraction(datum(step)) for step, _ in curve.corners}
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

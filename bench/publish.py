"""`python -m bench.publish` writes the saved rows of the suites into the README and the docs.

In a page, the table after `<!-- SUITE -->` is that suite's, and the one after `<!-- headline -->` holds
the rows of `HEADLINE`, which are also drawn.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from bench import report
from bench.harness import OURS, Row

ROOT = Path(__file__).parents[1]
TABLE = re.compile(r"^<!-- (\w+) -->\n(?:\|.*\n)*", re.MULTILINE)
# What the README calls a row; its suite; and how its name starts there.
HEADLINE = [
    ("Median of 10 million floats", "percentiles", "10 million float64, median"),
    ("p50, p95, p99 and p99.9 of them", "percentiles", "10 million float64, p50"),
    ("The same in 1,000 groups", "shapes", "10 million rows in 1,000 groups, 4"),
    ("Rolling median of 1,001 rows", "rolling", "noise, 1,001 rows, median"),
    ("Rolling p95 of the last 5 minutes", "rolling", "5 minutes of irregular times, p95"),
    ("31 x 31 median filter of a float32 photograph", "filters", "a photograph, float32, 31 x 31"),
    (
        "Quantiles by group in pandas",
        "pandas_lines",
        "`log.groupby('route').x.ex.quantile([0.5, 0.95, 0.99])`",
    ),
    ("An nginx log of 3 million lines, by route", "logs", "3 million lines of nginx"),
]


def _headline() -> list[Row]:
    return [
        replace(next(row for row in report.load(suite) if row.work.startswith(start)), work=name)
        for name, suite, start in HEADLINE
    ]


def _against(row: Row) -> str:
    return f"{row.fastest_peer} {report.duration(row.seconds[row.fastest_peer or OURS])}"


def _lines(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Without the columns that are empty in every row."""
    columns = zip(header, *rows, strict=True)
    header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
    return [report.heading(header), *map(report.line, rows)]


def _table(marker: re.Match[str]) -> str:
    if marker[1] == "headline":
        rows = [(row.work, report.cells(row)[1], _against(row), report.lead(row)) for row in _headline()]
        lines = _lines(("Work, on 2 cores", OURS, "Fastest peer", "Lead"), rows)
    elif (report.FOLDER / f"{marker[1]}.json").exists():
        lines = _lines(report.HEADER, list(map(report.cells, report.load(marker[1]))))
    else:
        print(f"{marker[1]} has not been run, so its table stays as it is")
        return marker[0]
    return "\n".join([f"<!-- {marker[1]} -->", *lines, ""])


def _chart(rows: Sequence[Row]) -> Figure:
    figure = Figure(figsize=(8, 0.36 * len(rows) + 0.6), dpi=110, layout="constrained")
    axes, leads = figure.subplots(), [row.speedup() for row in rows]
    bars = axes.barh([row.work for row in rows], leads, height=0.65, color="#2563eb")
    axes.bar_label(bars, [f"{report.lead(row)} {row.fastest_peer}" for row in rows], padding=5)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_title("Times faster than the fastest peer, and exact", loc="left", size=11, weight="bold")
    axes.set(xlim=(0, 1.3 * max(leads)), xticks=[])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def main() -> None:
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        page.write_text(TABLE.sub(_table, page.read_text(encoding="utf-8")), encoding="utf-8")
    _chart(_headline()).savefig(ROOT / "docs/images/lead.png")


if __name__ == "__main__":
    main()

"""`python -m bench.publish` writes the saved rows of the suites into the README and the docs.

In a page, the table after `<!-- SUITE -->` is that suite's. The one after `<!-- overview -->` holds the rows
of `OVERVIEW`, and the one after `<!-- headline -->` those of `HEADLINE`. The rows of `DRAWN` make a picture.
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
# What the pages call a row, with its suite and how its name starts there.
OVERVIEW = {
    "Median of 10 million floats": ("percentiles", "10 million float64, median"),
    "Four percentiles of 10 million floats": ("percentiles", "10 million float64, p50"),
    "The same in 1,000 groups": ("shapes", "10 million rows in 1,000 groups, 4"),
    "Median of 1,000 floats": ("sizes", "1,000 values"),
    "Median of 100 floats": ("sizes", "100 values"),
    "Median down a stack of 15 pictures": ("shapes", "median down 15 float32"),
    "Rolling median of 1,001 rows, over 5 million": ("rolling", "noise, 1,001 rows, median"),
    "Rolling p95 of the last 5 minutes": ("rolling", "5 minutes of irregular times, p95"),
    "31 x 31 median filter of a float32 photograph": ("filters", "a photograph, float32, 31 x 31"),
    "3 x 3 median filter of a uint16 photograph": ("filters", "a photograph, uint16, 3 x 3"),
    "An unedited pandas script, whole process": ("pandas_lines", "that script's whole process"),
    "Quantiles by group in pandas": ("pandas_lines", "`log.groupby('route').x.ex.quantile([0.5"),
    "Rolling median by time in Polars": ("polars_lines", "`rolling_median_by` hours"),
    "Median in Polars' `agg`": ("polars_lines", "`median` in `agg`"),
    "Quantiles by month in xarray": ("xarray_lines", "3 quantiles by month"),
    "A CSV of 10 million rows, by route": ("files", "The same, by 50 routes"),
    "A Parquet file of 100 million rows": ("files", "4 percentiles of a 100-million-row Parquet"),
    "An nginx log of 3 million lines, by route": ("logs", "3 million lines of nginx"),
    "`interp` at 10 million sorted points": ("curves", "interp, 16 knots, 10M sorted"),
    "Recording one latency": ("metrics", "observe, one value"),
}
HEADLINE = [
    "Four percentiles of 10 million floats",
    "Rolling median of 1,001 rows, over 5 million",
    "31 x 31 median filter of a float32 photograph",
]
DRAWN = [
    *HEADLINE,
    "Quantiles by group in pandas",
    "Rolling median by time in Polars",
    "Quantiles by month in xarray",
    "An unedited pandas script, whole process",
    "An nginx log of 3 million lines, by route",
]
SELECTIONS = {"overview": [*OVERVIEW], "headline": HEADLINE}


def _chosen(name: str) -> Row:
    suite, start = OVERVIEW[name]
    return replace(next(row for row in report.load(suite) if row.work.startswith(start)), work=name)


def _against(row: Row) -> str:
    return f"{row.fastest_peer} {report.duration(row.seconds[row.fastest_peer or OURS])}"


def _lines(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Without the columns that are empty in every row."""
    columns = zip(header, *rows, strict=True)
    header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
    return [report.heading(header), *map(report.line, rows)]


def _table(marker: re.Match[str]) -> str:
    if marker[1] in SELECTIONS:
        chosen = map(_chosen, SELECTIONS[marker[1]])
        rows = [(row.work, report.cells(row)[1], _against(row), report.cells(row)[3]) for row in chosen]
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
    bars = axes.barh([row.work for row in rows], [lead - 1 for lead in leads], 0.65, left=1, color="#2563eb")
    axes.bar_label(bars, [f"{report.lead(row)} {row.fastest_peer}" for row in rows], padding=5)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_title("Times faster than the fastest peer (log scale)", loc="left", size=11, weight="bold")
    axes.set(xscale="log", xlim=(1, 4 * max(leads)))
    axes.set_xticks([1, 10, 100], ["1x", "10x", "100x"])
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def main() -> None:
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        page.write_text(TABLE.sub(_table, page.read_text(encoding="utf-8")), encoding="utf-8")
    _chart(sorted(map(_chosen, DRAWN), key=Row.speedup, reverse=True)).savefig(ROOT / "docs/images/lead.png")


if __name__ == "__main__":
    main()

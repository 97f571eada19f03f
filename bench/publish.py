"""`python -m bench.publish` puts the saved rows of every suite into the docs, and draws their chart.

In a page, the table after `<!-- SUITE -->` is that suite's.
"""

import re
from pathlib import Path

from matplotlib.figure import Figure

from bench import report
from bench.harness import Row

DOCS = Path(__file__).parents[1] / "docs"
TABLE = re.compile(r"^<!-- (\w+) -->\n(?:\|.*\n)*", re.MULTILINE)
CHARTED = {"sizes": "Median of float64", "shapes": "Shapes", "files": "Files", "dask_arrays": "Dask"}


def _table(marker: re.Match[str]) -> str:
    columns = zip(report.HEADER, *map(report.cells, report.load(marker[1])), strict=True)
    header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
    return "\n".join([f"<!-- {marker[1]} -->", report.heading(header), *map(report.line, rows), ""])


def _chart(suites: dict[str, list[Row]]) -> Figure:
    counts = [len(rows) + 0.6 for rows in suites.values()]
    figure = Figure(figsize=(9, 0.27 * sum(counts) + 1.6), layout="constrained")
    panels = figure.subplots(len(suites), sharex=True, height_ratios=counts)
    for axes, (title, rows) in zip(panels, suites.items(), strict=True):
        leads = [row.speedup() for row in rows]
        colours = ["#2563eb" if lead >= 1 else "#dc2626" for lead in leads]
        bars = axes.barh([row.work for row in rows], [lead - 1 for lead in leads], left=1, color=colours)
        axes.bar_label(bars, [f"{report.lead(row)} {row.fastest_peer}" for row in rows], padding=4, size=9)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_title(title, loc="left", size=10, weight="bold")
        axes.invert_yaxis()
        axes.tick_params(labelsize=9, which="both", length=0)
        axes.spines[:].set_visible(False)
    every = [row.speedup() for rows in suites.values() for row in rows]
    panels[-1].set(xscale="log", xlim=(1 if min(every) >= 1 else min(every) / 3, 3 * max(every)))
    panels[-1].set_xticks([], minor=True)
    panels[-1].set_xticks([])
    panels[-1].set_xlabel("Speed over the fastest peer, on a log scale")
    return figure


def main() -> None:
    for page in DOCS.glob("*.md"):
        page.write_text(TABLE.sub(_table, page.read_text()))
    _chart({title: report.load(suite) for suite, title in CHARTED.items()}).savefig(DOCS / "images/lead.png")


if __name__ == "__main__":
    main()

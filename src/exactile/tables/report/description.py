"""`Description`: what `describe`, `compare_files` and `why` return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from exactile.notation.layout import View, html_lines
from exactile.notation.text import printable
from exactile.tables.report.summary import Summary
from exactile.tables.report.whole_rows import WholeRows

if TYPE_CHECKING:
    from exactile.tables.report.changes import Changes
    from exactile.tables.report.findings import Findings

_ROWS_PRINTED = 30
_NOTEBOOK_WIDTH = 10_000


@dataclass(repr=False, eq=False)
class Description:
    """What `describe`, `compare_files` or `why` found.

    `rows` is the command's JSON. `notes` says what was skipped or assumed, and `failures` which
    checks do not hold.
    """

    _table: "Summary | WholeRows | Changes | Findings"
    notes: list[str]
    failures: list[str]
    commands: Sequence[str] = ()  # that show the worst rows of each finding

    def __len__(self) -> int:
        return len(self._table)

    @property
    def header(self) -> list[str]:
        """The names of the cells that iterating gives."""
        return self._table.header

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self._table)

    def iter_rows(self) -> Iterator[dict[str, Any]]:
        """`rows`, one at a time."""
        return self._table.records()

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return list(self.iter_rows())

    def to_pandas(self) -> Any:
        """A row for each column and group. Exact percentiles are `Fraction`s."""
        from exactile.tables.report import frames

        return frames.to_pandas(self._table)

    def to_polars(self) -> Any:
        """A row for each column and group. Exact percentiles are text."""
        from exactile.tables.report import frames

        return frames.to_polars(self._table)

    def to_text(self, width: int = 80) -> str:
        """The whole table as a terminal of that width shows it."""
        return self.view(width).text(width)

    def __repr__(self) -> str:
        import shutil  # It loads three compressors.

        width = shutil.get_terminal_size().columns
        return "\n".join([self.view(width, _ROWS_PRINTED).text(width), *self._remarks()])

    def _repr_html_(self) -> str:
        return self.view(_NOTEBOOK_WIDTH, _ROWS_PRINTED).html() + html_lines(self._remarks())

    def view(self, width: int, most_rows: int | None = None) -> View:
        """The table for people. Each kind's module loads only when it is needed."""
        if isinstance(table := self._table, WholeRows):
            return table.view(width, most_rows)
        if isinstance(table, Summary):
            from exactile.tables.report import summary_view

            return summary_view.view_of(table, width, most_rows)
        from exactile.tables.report import changes_view, findings

        return (
            table.view()
            if isinstance(table, findings.Findings)
            else changes_view.view_of(table, width, most_rows)
        )

    def _remarks(self) -> list[str]:
        more = [f"... {len(self):,} rows in all"] if len(self) > _ROWS_PRINTED else []
        more += [f"worst rows of {number}: {printable(own)}" for number, own in enumerate(self.commands, 1)]
        return [*more, *map(printable, self.notes), *map(printable, self.failures)]

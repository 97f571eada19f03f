"""Rows that sum up the others: left out where their numbers show it, and refused where only a label does."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile._records import record
from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.tables.read.batches import Batch, ColumnData, ColumnValues, Reading, cells_of, coded
from exactile.tables.read.cells import State, parse_numbers
from exactile.tables.request.conditions import Condition
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import folded

LABEL_COLUMNS = 100
KEY_COLUMNS = 4  # Later ones often hold free text, so a label there counts only in the last few rows.
LAST_ROWS = 5

_TOTALS = {"total", "totals", "subtotal", "subtotals", "sub-total", "sub-totals"}
_WHOLES = {"aggregated", "overall"}
_MEANS = {"average", "avg", "mean"}
# Only these are telling among the free text of later columns.
_BARE_LABELS = {*_TOTALS, "grand total", "grand totals", "mean", "avg"}
# These are also ordinary labels, so they raise a doubt only in the last row: as one word, or as the whole.
_POSSIBLE_WORDS = {*_TOTALS, "totale", "totaal", "gesamt", "insgesamt", "summe", "summa", "suma"}
_SUMS = {"sum", "summary", "all", "aggregate", "gesamtergebnis", "gesamtsumme", "razem", "toplam", "∑"}
_IN_OTHER_SCRIPTS = {"итог", "итого", "общий итог", "всего", "合计", "合計", "总计", "総計", "總計", "합계"}
_POSSIBLE_LABELS = {*_WHOLES, *_MEANS, *_SUMS, *_IN_OTHER_SCRIPTS, "общий итого", "\u03c3"}
# A label that starts with one of these counts only in the last row, and only if that is the sum.
_STARTS_FOR_ALL = {"all", "both", "whole", "entire", "combined", "everything"}
# Statistics raise a doubt only in a footer. These may be names too, and the next ones start a footer.
_NAMES = {"min", "max", "n", *(f"p{digit}" for digit in range(10))}
_FOOTER_STARTS = {"median", "variance", "stdev", "stddev", "stddeviation", "standarddev", "standarddeviation"}
_STATISTICS = {*_NAMES, *_FOOTER_STARTS, "minimum", "maximum", "count", "range", "sd", "std"}
_CHECKED = ("min", "max", "cou", "n")  # how the labels start of those that the numbers can bear out
_FOOTER_ROWS = 20
_ROUNDING = 0.005  # a sheet's total is of numbers with more digits than it shows


def _key(label: str) -> str:
    """Without the case and the marks that set it off."""
    return label.lower().strip("*_:=. ") if len(label) < 130 else "?"


def _is_plain(key: str) -> bool:
    """Whether it marks totals anywhere, as North Total does."""
    return key in _WHOLES or key.rpartition(" ")[2] in _TOTALS


def _is_free_text(label: str) -> bool:
    """Whether it only has the word in it, as a user agent or a log's "Failed to compute total" may."""
    words = label.split()
    if len(words) < 3 or _key(words[0]) in {*_POSSIBLE_WORDS, "grand"}:
        return False
    return len(words) > 5 or "".join(words[-2:]).islower()


def _is_possible(key: str) -> bool:
    return key in _POSSIBLE_LABELS or not _POSSIBLE_WORDS.isdisjoint(key.split())


def _is_for_all(key: str) -> bool:
    return key.replace("-", " ").partition(" ")[0] in _STARTS_FOR_ALL


@record
class TotalsRow:
    column: str
    label: str
    is_doubted: bool  # its label alone is enough to refuse it
    is_sum: bool = False
    may_be_a_name: bool = False  # as a lone Max may, so its numbers must bear the doubt out

    @property
    def is_worth_adding_up(self) -> bool:
        return self.is_doubted or not self.label or _is_for_all(_key(self.label))


Found: TypeAlias = dict[int, TotalsRow]  # by line


def labelled_rows(batch: Batch, reading: Reading, is_last: bool) -> Found:
    """The rows that may be totals by their labels. A label in a condition is left to that."""
    found: dict[int, TotalsRow] = {}
    selection = reading.selection
    names = batch.names[: LABEL_COLUMNS if is_last else KEY_COLUMNS]
    for position, name in enumerate(names) if batch.size > 1 and not reading.options.keep_totals else ():
        if (data := batch.columns.get(name)) is None or (position and isinstance(data, ColumnValues)):
            continue
        is_key = folded(name) in map(folded, selection.by)  # Then totals are a group of their own.
        conditions = [own for own in selection.where if folded(own.name) == folded(name)]
        for row, totals in _in_column(name, data, position, is_key, is_last):
            is_named = any(_names(own, totals.label) for own in conditions)
            if not is_named and (totals.is_doubted or row not in found):
                found[row] = totals
    return {batch.line(row): found[row] for row in sorted(found)}


def _names(condition: Condition, label: str) -> bool:
    is_sought = condition.is_search and not condition.is_negated
    return label == condition.value or (
        is_sought and label != "" and label.lower() in condition.value.lower()
    )


def _in_column(
    name: str, data: ColumnData, position: int, is_key: bool, is_last: bool
) -> Iterator[tuple[int, TotalsRow]]:
    if isinstance(data, ColumnValues):
        if (
            is_last
            and not is_key
            and data.present is not None
            and not data.present[-1]
            and data.present[:-1].all()
        ):
            yield data.count, TotalsRow(name, "", is_doubted=False)
        return
    if not parse_numbers(cells := cells_of(data), ".", ()).has(State.BAD, State.MISSING):
        return
    distinct = coded(cells)
    labels, indexes, is_late = distinct.cells.texts(), distinct.indexes, position >= KEY_COLUMNS
    for row, is_sure in _statistics_in_footer(labels, indexes).items() if is_last and not is_key else ():
        if is_sure or _key(labels[indexes[row]])[:3] in _CHECKED:
            yield row, TotalsRow(name, labels[indexes[row]], is_doubted=True, may_be_a_name=not is_sure)
    found, counts = {}, np.bincount(indexes)
    for code in set(indexes[-LAST_ROWS:].tolist()) if is_late else range(len(labels)):
        if (label := labels[code]).isascii() and label.upper() == label.lower() != "":
            continue  # It has no letter, as most cells don't.
        key, is_blank_label = _key(label), not label and position == 0 and not is_key
        is_possible = _is_possible(key)
        if not (is_possible or is_blank_label or _is_for_all(key)):
            continue
        ends_the_table = is_last and counts[code] == 1 and code == indexes[-1]
        is_a_group = counts[code] == len(indexes) or ((is_key or is_late) and counts[code] > 1)
        if is_a_group or not (is_possible or ends_the_table):
            continue
        if is_late:
            is_telling = ends_the_table and key in _BARE_LABELS
        else:
            is_telling = is_possible and (ends_the_table or _is_plain(key)) and not _is_free_text(label)
        found[code] = TotalsRow(name, label, is_doubted=is_telling and not is_key)
    for row in np.flatnonzero(np.isin(indexes, [*found])).tolist() if found else ():
        yield row, found[indexes[row]]


def _statistics_in_footer(labels: Sequence[str], indexes: NDArray[Any]) -> dict[int, bool]:
    """Rows such as Max and Count at the foot of a table, and whether their labels and places leave no doubt.

    They leave none from a total, a median, or Min and Max on, nor above a total if they are no names.
    """
    footer: dict[int, bool] = {}
    has_total = False
    for row in reversed(range(max(len(indexes) - _FOOTER_ROWS, 0), len(indexes))):
        key = _key(labels[indexes[row]])
        word = key.replace(".", "").replace(" ", "")
        is_statistic = word in _STATISTICS or (word[:1] == "p" and word[1:].isdigit())
        if is_start := _is_possible(key):
            has_total = True
        elif is_statistic and np.count_nonzero(indexes == indexes[row]) == 1:
            footer[row] = False
            is_pair = {labels[indexes[own]][:3].lower() for own in [*footer][-2:]} == {"min", "max"}
            is_start = is_pair or word in _FOOTER_STARTS or (has_total and word not in _NAMES)
        else:
            return footer
        if is_start:
            footer = dict.fromkeys(footer, True)
    return {}  # A table of statistics, or of the parts P1 to P100, has no footer.


def find_totals(table: Iterable[tuple[Batch, bool]], reading: Reading) -> Found:
    """The labelled rows, each checked. `table` has each batch, whole, and whether it is the last."""
    found: Found = {}
    names: Sequence[str] = ()
    own, above, extremes, sums = [], [], [], np.zeros(1)
    for batch, is_last in table:
        names = names or batch.names  # Records that name their own fields may bring more later.
        labelled = labelled_rows(batch, reading, is_last)
        rows = dict(zip(labelled, _lines(batch).searchsorted([*labelled]), strict=True))
        # The last column counts the rows.
        numbers = np.column_stack([*(_numbers(batch, name, reading) for name in names), np.ones(batch.size)])
        others = np.delete(numbers, [*rows.values()], axis=0)
        extremes += [end.reduce(others, initial=np.nan) for end in (np.fmin, np.fmax)]
        for line, totals in labelled.items():
            count = sums[-1] + len(others)
            if totals.may_be_a_name and not _is_statistic(totals.label, numbers[rows[line]], extremes, count):
                del rows[line]
        found |= {line: labelled[line] for line in rows}
        numbers, places = np.nan_to_num(numbers), [*rows.values()]
        own.append(numbers[places])
        numbers[places] = 0
        above.append((sums + numbers.cumsum(axis=0))[places])
        sums = sums + numbers.sum(axis=0)
    is_sum = _are_sums(list(found.values()), np.concatenate(own), np.concatenate(above), sums)
    # Where a label recurs, one row of it may be a sum by chance.
    misses = Counter(totals.label for totals, fits in zip(found.values(), is_sum, strict=True) if not fits)
    for totals in found.values():
        totals.is_sum = not misses[totals.label]
    return found


def _is_statistic(label: str, row: NDArray[Any], extremes: list[NDArray[Any]], count: float) -> bool:
    """Whether half of a row's numbers are the minimum, the maximum or the count that its label says."""
    statistic = {"min": np.fmin.reduce(extremes), "max": np.fmax.reduce(extremes)}.get(_key(label)[:3], count)
    matches = (row == statistic)[:-1].sum()
    return bool(2 * matches >= np.isfinite(row[:-1]).sum() > 0)


def settle_totals(batch: Batch, found: Found) -> None:
    """Leave a batch's sums out, and doubt the other rows of totals."""
    if not found:
        return
    lines = _lines(batch)
    batch.offsets = lines - batch.first_line
    is_data, left_out = np.ones(batch.size, bool), dict[str, None]()
    for row, line in enumerate(lines.tolist()):
        if (totals := found.get(line)) is None:
            continue
        if totals.is_sum:
            is_data[row], left_out[totals.label] = False, None
        elif totals.is_doubted:
            batch.doubts[line - batch.first_line] = InputError(
                f"{batch.place(row)}: {quoted(totals.label)} looks like a row of totals",
                f"leave it out with {option('where', f'{totals.column}!={totals.label}')}, "
                f"or read it as data with {option('keep_totals', True)}",
            )
    if left_out:
        batch.notes.append(
            f"{batch.source.name}: left out as totals of the other rows: {listed(left_out, 5)}"
        )
        batch.keep(is_data)


def _lines(batch: Batch) -> NDArray[np.int64]:
    return np.add(
        np.arange(batch.size) if batch.offsets is None else batch.offsets, batch.first_line, dtype=np.int64
    )


def _numbers(batch: Batch, name: str, reading: Reading) -> NDArray[np.float64]:
    """A column without its units, and with NaN where a cell is no finite number."""
    if (data := batch.columns.get(name)) is None:
        return np.full(batch.size, np.nan)
    if isinstance(data, ColumnValues):
        array, present = data.array, True if data.present is None else data.present
    else:
        digits, options = cells_of(data).split_symbols()[0], reading.options
        parsed, _ = batch.source.marks.parse(name, digits, options.missing_words, options.decimal)
        array, present = parsed.array, ~parsed.mask(State.MISSING, State.BAD)
    return np.where(present & np.isfinite(array), array, np.nan)


def _are_sums(
    rows: list[TotalsRow], own: NDArray[Any], above: NDArray[Any], sums: NDArray[Any]
) -> NDArray[Any]:
    """Whether each row sums the whole table, all above it, or the block above or below it."""
    is_doubted = np.array([row.is_doubted for row in rows], bool)
    is_mean = np.array([_key(row.label) in _MEANS for row in rows], bool)
    fewest = np.array([2 if _is_for_all(_key(row.label)) else 3 for row in rows])
    edges = np.vstack([np.zeros_like(sums), above, sums])
    result, has_number = np.zeros(len(rows), bool), own[:, :-1] != 0
    # Row numbers are no evidence, though 1 and 2 make 3.
    place = above[:, -1:]
    is_counting = [(own[:, :-1] == n) & (above[:, :-1] == n * (n - 1) / 2) for n in (place, place + 1)]
    is_evidence = ~(np.logical_or(*is_counting) & (has_number.sum(axis=1, keepdims=True) > 1))
    for span in (np.broadcast_to(sums, own.shape), above, above - edges[:-2], edges[2:] - above):
        count = span[:, -1]
        expected = span[:, :-1] / np.where(is_mean, np.maximum(count, 1), 1)[:, None]
        matches = (has_number & is_evidence & np.isclose(own[:, :-1], expected, _ROUNDING, 0)).sum(axis=1)
        # Neighbours often share a year or a price, so the total of one row must repeat it whole.
        matches[(count == 1) & (has_number & (own[:, :-1] != expected)).any(axis=1)] = 0
        # A label that is ordinary, or blank, needs more evidence.
        is_clear = (count >= fewest) & (2 * matches >= has_number.sum(axis=1))
        result |= (matches > 0) & (is_doubted | is_clear)
    return result

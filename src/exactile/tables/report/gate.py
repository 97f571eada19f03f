"""`--fail-if`: a gate that passes only on evidence."""

from collections import Counter
from collections.abc import Collection, Sequence

from exactile.notation.measures import COUNT, MISSING
from exactile.notation.options import option
from exactile.notation.readable import figure, signed_percent
from exactile.notation.text import counted, quoted
from exactile.tables.report.changes import Change
from exactile.tables.report.judging import Judge
from exactile.tables.request.errors import InputError

FAIL_IF = ("worse", "higher", "lower", "same", "inconclusive")

_VERDICTS = {1: "higher", -1: "lower"}
_FAILURES_NAMED = 10


class Gate:
    """`rows` are those given, each with its objection. `reason` says in one line why it passed or failed."""

    def __init__(self, fail_if: Collection[str], rows: Sequence[Change], judge: Judge):
        self._fail_if, self._judge = fail_if, judge
        self._refuse_the_wrong_way([row for row in rows if row.is_main])
        found = list(map(self._objection, rows))
        self.rows = [row._replace(objection=own and own[1]) for row, own in zip(rows, found, strict=True)]
        faults = Counter(own[0] for own in found if own)
        if faults:
            counts = ", ".join(f"{count:,} {fault}" for fault, count in faults.items())
            self.reason = f"gate failed: of {counted(len(rows), 'row')}, {counts}"
        elif rows:
            self.reason = f"gate passed: of {counted(len(rows), 'row')}, none is {' or '.join(fail_if)}"
            if signs := {sign for row in rows for sign in self._signs(row)}:
                self.reason += f", and each rules out {' or '.join(map(_much_worse, sorted(signs)[::-1]))}"
        else:
            self.reason = "gate failed: there is nothing to compare"

    def failures(self, key_names: Sequence[str]) -> list[str]:
        lines = [] if self.rows else ["check failed: there is nothing to compare"]
        for row in self.rows:
            if row.objection:
                keys = (f"{name}={text or ''}" for name, text in zip(key_names, row.pair.texts, strict=True))
                lines.append(f"check failed: {', '.join([row.pair.column.name, *keys])}: {row.objection}")
                if row.measure == COUNT:
                    lines[-1] += f"; if the runs differ in length, give {option('ignore_count', True)}"
        lines = list(dict.fromkeys(lines))
        if len(lines) > _FAILURES_NAMED:
            return [*lines[:_FAILURES_NAMED], f"check failed: {counted(len(lines), 'row')} in all"]
        return lines

    def _refuse_the_wrong_way(self, rows: Sequence[Change]) -> None:
        ways = {*self._fail_if} & {"worse", "higher", "lower"}
        rate = next((row for row in rows if row.worse < 0), None)
        if rate and (ways == {"higher"} or (ways == {"lower"} and any(row.worse > 0 for row in rows))):
            raise InputError(
                f"{option('fail_if', ways.pop())} would miss a slowdown, which in a rate such as "
                f"{quoted(rate.unit or rate.pair.column.name)} is lower, and in a time higher",
                f"use {option('fail_if', 'worse')}",
            )

    def _signs(self, row: Change) -> set[int]:
        """The directions in which the row must not change."""
        named = {sign for sign, verdict in _VERDICTS.items() if verdict in self._fail_if}
        # Where nothing tells which way is worse, no change is evidence that nothing got worse.
        worse = {row.worse} if row.worse else {1, -1}
        if "worse" in self._fail_if:
            return named | worse if row.is_main else worse
        return worse if named and row.worse and not row.is_main else named

    def _objection(self, row: Change) -> tuple[str, str] | None:
        """The kind of fault and the fault, if the row has one."""
        found, name, signs = row.comparison, row.measure.name, self._signs(row)
        if not row.has_data:
            is_new_metric = not row.is_main and not row.pair.sides[0]
            return None if is_new_metric else ("without data", str(found.reason))
        barred = {_VERDICTS[sign] for sign in signs}
        if row.is_main and (asked := {"same", "inconclusive"} & {*self._fail_if}):
            barred |= {"inconclusive", *asked}
        if found.verdict in barred:
            fault = f"{name} is {found.verdict} ({_change_text(row)})"
            if not row.worse and found.verdict not in self._fail_if and found.verdict in _VERDICTS.values():
                choices = " or ".join(option("fail_if", way) for way in _VERDICTS.values())
                fault += f", and neither its name nor a unit tells if that is worse; say so with {choices}"
            return "worse" if found.verdict == _VERDICTS.get(row.worse) else str(found.verdict), fault
        before, after = (len({own.source for own in side}) for side in row.pair.sides)
        runs = self._judge.rules.runs
        if before == runs[0] and after < runs[1]:
            return "without data", f"no data in {runs[1] - after} of {runs[1]} runs after"
        for sign in signs:
            if doubt := self._judge.doubt(row, sign):
                kind = f"can't rule out {_much_worse(sign)}"
                return kind, f"{name} ({_change_text(row)}) {kind}; {doubt}"
        return None


def _much_worse(sign: int) -> str:
    return "a doubling" if sign > 0 else "a halving"


def _change_text(row: Change) -> str:
    found = row.comparison
    if row.measure == MISSING or not found.before.value > 0:
        return f"{figure(found.before.value, row.unit)} to {figure(found.after.value, row.unit)}"
    return signed_percent(found.change.value)

"""The reports of benchmark tools, as a table with a row for each sample: its `benchmark` and its `value`."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from exactile._kernel import Cells
from exactile.notation.durations import DECIMAL_UNITS
from exactile.notation.options import option
from exactile.notation.text import counted, listed, quoted
from exactile.tables.read.batches import Batch, CodedCells, ColumnData, Reading, Source, Tasks
from exactile.tables.read.decimal_marks import DecimalMarks
from exactile.tables.read.json import records
from exactile.tables.read.text import Text
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_SAMPLES
from exactile.tables.request.names import distinct, find_name

_GO_NAME = r"(Benchmark[^\sa-z]\S*|Benchmark)"
_GO_METRICS = r"(\d++)((?:\s++(?:[-+\d.e]++|NaN|[-+]Inf)\s++\S++)++)\s*+"
_GO_RESULT = re.compile(rf"{_GO_NAME}\s+{_GO_METRICS}", re.ASCII)
# What a benchmark prints comes between its name and its result, perhaps for many lines.
_GO_START = re.compile(rf"{_GO_NAME} *\t", re.ASCII)
_GO_END = re.compile(rf"(?<!\d)(?=\d++\t *+[\d.]++ ns/op){_GO_METRICS}", re.ASCII)
# The fields of Google Benchmark's runs that are no measurement. Any other is a counter.
_GOOGLE_BOOKKEEPING = frozenset(
    ("name", "run_name", "run_type", "family_index", "per_family_instance_index", "repetitions", "time_unit")
)
_TIMES = ("value", "real_time", "cpu_time")  # the columns that are in the report's unit
_BATCH_ROWS = 1 << 18


class Sample(NamedTuple):
    benchmark: str
    value: str
    unit: str
    others: dict[str, Any]  # further columns
    repeats: int = 1


Notify: TypeAlias = Callable[[str], object]


def _hyperfine(report: Any, notify: Notify) -> Iterator[Sample]:
    results = report["results"]
    for name, result in zip(distinct([result["command"] for result in results]), results, strict=True):
        codes = result.get("exit_codes") or ["0"] * len(result["times"])
        if failed := sum(code != "0" for code in codes):
            notify(
                f"{quoted(name)} failed in {counted(failed, 'run')}; "
                f"{option('where', 'exit_code=0')} leaves them out"
            )
        for time, code in zip(result["times"], codes, strict=True):
            yield Sample(name, time, "s", {**result.get("parameters", {}), "exit_code": code})


def _pytest_benchmark(report: Any, notify: Notify) -> Iterator[Sample]:
    uses = Counter(result["name"] for result in report["benchmarks"])
    for result in report["benchmarks"]:
        if "data" not in result["stats"]:
            raise InputError(
                "has summaries but no samples", "run pytest with --benchmark-json or --benchmark-save-data"
            )
        name = result["name" if uses[result["name"]] == 1 else "fullname"]
        others = {**(result.get("params") or {}), "group": result.get("group")}
        yield from (Sample(name, time, "s", others) for time in result["stats"]["data"])


def _google_benchmark(report: Any, notify: Notify) -> Iterator[Sample]:
    runs = [
        run
        for run in report["benchmarks"]
        if run.get("run_type") != "aggregate" and "aggregate_name" not in run
    ]
    if report["benchmarks"] and not runs:
        raise InputError("has summaries but no samples", "run it without --benchmark_report_aggregates_only")
    for run in runs:
        # A run that failed reports a time of 0.
        failed = run.get("error_occurred") or run.get("skipped")
        if failed:
            notify(f"{quoted(run['name'])} failed or was skipped, so it has no value")
        others = {name: own for name, own in run.items() if name not in _GOOGLE_BOOKKEEPING}
        others["cpu_time"] = None if failed else run.get("cpu_time")
        others["real_time"] = None if failed else run["real_time"]
        yield Sample(run["name"], "" if failed else run["real_time"], run.get("time_unit", "ns"), others)


def _jmh(report: Any, notify: Notify) -> Iterator[Sample]:
    modes = Counter(name for name, _ in {(result["benchmark"], result.get("mode")) for result in report})
    for result in report:
        metric, parameters = result["primaryMetric"], result.get("params") or {}
        varied = {**parameters, **({"mode": result["mode"]} if modes[result["benchmark"]] > 1 else {})}
        name = "".join([result["benchmark"], *(f":{key}={value}" for key, value in varied.items())])
        unit, others = metric["scoreUnit"].removesuffix("/op"), {**parameters, "mode": result.get("mode")}
        if "rawDataHistogram" in metric:
            bins = (pair for fork in metric["rawDataHistogram"] for iteration in fork for pair in iteration)
            yield from (Sample(name, value, unit, others, int(count)) for value, count in bins)
        else:
            yield from (Sample(name, value, unit, others) for fork in metric["rawData"] for value in fork)


# Each tool's reader, and the keys that are near the top of its reports.
_JSON_REPORTS = (
    (_hyperfine, (b'"results"', b'"command"', b'"times"')),
    (_pytest_benchmark, (b'"benchmarks"', b'"stats"')),
    (_google_benchmark, (b'"benchmarks"', b'"real_time"')),
    (_jmh, (b'"benchmark"', b'"primaryMetric"')),
)


def read_json(text: Text, reading: Reading) -> Tasks | None:
    """None if the text is no such report, or if the user names a path of its JSON."""
    readers = [reader for reader, keys in _JSON_REPORTS if all(key in text.head for key in keys)]
    if (
        not readers
        or not records.is_one_document(text)
        or any("." in name for name in reading.selection.columns)
    ):
        return None
    for reader in readers:
        notes: list[str] = []
        try:
            reports = list(records.values_in(text))
            samples = [sample for report in reports for sample in reader(report, notes.append)]
            columns, unit = _table(samples, notes.append)
        except InputError as error:
            cause = error.cause if error.cause.startswith(text.name) else f"{text.name} {error.cause}"
            raise InputError(cause, error.remedy) from None
        except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError):
            continue  # It only had the same keys.
        if not reading.lacking(columns) or not _has_paths(reports, reading.selection.named):
            for note in dict.fromkeys(notes):
                reading.notify(f"{text.name}: {note}")
            return _tasks(text.name, columns, unit, [sample.repeats for sample in samples], reading)
    return None


def _has_paths(reports: Sequence[Any], paths: Sequence[str]) -> bool:
    """Whether the user's names start with fields of the JSON itself, which is then read as any other."""
    fields = {
        name for own in reports for record in (own if isinstance(own, list) else [own]) for name in record
    }
    return all(find_name(path.partition(".")[0], fields) for path in paths)


def is_from_go(lines: Sequence[str]) -> bool:
    return lines[0].startswith("goos: ") or any(
        _GO_RESULT.fullmatch(line) and "/op" in line for line in lines
    )


def _go_samples(lines: Sequence[str], notify: Notify) -> Iterator[Sample]:
    def sample(name: str, iterations: str, metrics: str) -> Sample:
        words = metrics.split()
        others = dict(zip(words[1::2], words[::2], strict=False)) | {"iterations": iterations, "pkg": package}
        return Sample(name, others.pop("ns/op", ""), "ns", others)

    package = ""
    running: list[str] = []  # benchmarks that have started, and given no result
    for line in lines:
        if line.startswith("pkg: "):
            package = line.removeprefix("pkg: ").strip()
        elif line.startswith(("--- FAIL", "panic: ")):
            notify(f"a benchmark may be missing, as it says {quoted(line)}")
        elif result := _GO_RESULT.fullmatch(line):
            yield sample(*result.groups())
        else:
            if start := _GO_START.match(line):
                running.append(start[1])
            if running and (end := _GO_END.search(line)):
                yield sample(running.pop(), *end.groups())
    if running:
        notify(f"{listed(dict.fromkeys(running))} started and gave no result")


def read_go(text: Text, reading: Reading) -> Tasks:
    """`value` is ns/op, and each other metric, such as B/op, is a column."""
    lines = text.whole().data.decode(errors="replace").splitlines()
    found = list(_go_samples(lines, lambda note: reading.notify(f"{text.name}: {note}")))
    packages = Counter(name for name, _ in {(sample.benchmark, sample.others["pkg"]) for sample in found})
    samples = [
        own._replace(benchmark=f"{own.others['pkg']}.{own.benchmark}") if packages[own.benchmark] > 1 else own
        for own in found
    ]
    return _tasks(text.name, *_table(samples, reading.notify), [1] * len(samples), reading)


def _table(samples: Sequence[Sample], notify: Notify) -> tuple[dict[str, list[str]], str | None]:
    """The columns, and the unit of `value`. Times in several units are all put in the smallest."""
    units = {sample.unit for sample in samples}
    unit = min(units, key=lambda name: DECIMAL_UNITS.get(name, 0), default=None)
    names = dict.fromkeys(name for sample in samples for name in sample.others)
    columns = {name: [_text(sample.others.get(name)) for sample in samples] for name in names}
    columns["benchmark"] = [_text(sample.benchmark) for sample in samples]
    columns["value"] = [_text(sample.value) for sample in samples]
    if len(units) > 1 and units <= DECIMAL_UNITS.keys():
        shifts = [DECIMAL_UNITS[sample.unit] - DECIMAL_UNITS[unit or "s"] for sample in samples]
        for name in columns.keys() & _TIMES:
            columns[name] = [
                own and str(Decimal(own).scaleb(by)) for own, by in zip(columns[name], shifts, strict=True)
            ]
    elif len(units) > 1:
        notify(f"the values are in {listed(sorted(units))}, as each benchmark's name says")
        columns["benchmark"], unit = [f"{sample.benchmark} ({sample.unit})" for sample in samples], None
    return columns, unit


def _text(value: Any) -> str:
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return text.encode(errors="replace").decode()


def _tasks(
    name: str, columns: dict[str, list[str]], unit: str | None, repeats: Sequence[int], reading: Reading
) -> Tasks:
    if min(repeats, default=0) < 0 or sum(repeats) > MAX_SAMPLES:
        raise InputError(f"{name} has counts of samples outside the limit of 0 to {MAX_SAMPLES:,}")
    units = {"B/op": "B"} | (dict.fromkeys(_TIMES, unit) if unit else {})
    source = Source(name, "sample", DecimalMarks(has_own_numbers=True), units=units)
    reading.suggest("value", by="benchmark")
    reading.require(columns, source)
    names, ends = list(columns), np.cumsum(np.array(repeats, np.int64))
    cells = {
        own: Cells.of_texts(columns[own]) for own in itertools.compress(names, reading.wanted(names, source))
    }

    def batch(start: int) -> Batch:
        rows = np.searchsorted(ends, np.arange(start, min(start + _BATCH_ROWS, sum(repeats))), "right")
        data: dict[str, ColumnData] = {own: CodedCells(texts, rows) for own, texts in cells.items()}
        return Batch(source, names, data, len(rows), start + 1)

    for start in range(0, max(sum(repeats), 1), _BATCH_ROWS):
        yield functools.partial(batch, start)

"""The JSON reports of hyperfine, pytest-benchmark, Google Benchmark and JMH."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Any

from exactile.notation.options import option
from exactile.notation.text import counted, quoted
from exactile.notation.units import usual_unit_name
from exactile.tables.read.batches import Reading, Tasks
from exactile.tables.read.benchmarks.samples import Notify, Report, Sample
from exactile.tables.read.json import records
from exactile.tables.read.text import Text
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import distinct, find_name
from exactile.tables.request.selection import FORK

# The fields of Google Benchmark's runs that are no measurement. Any other is a counter.
_GOOGLE_LABELS = ("iterations", "threads", "repetition_index", "label", "error_message", "skip_message")
_GOOGLE_BOOKKEEPING = (
    *("name", "run_name", "run_type", "family_index", "per_family_instance_index", "repetitions"),
    *("time_unit", "real_time", "error_occurred", "skipped", *_GOOGLE_LABELS),
)


def _hyperfine(report: Any, notify: Notify) -> Iterator[Sample]:
    results = report["results"]
    for name, result in zip(distinct([result["command"] for result in results]), results, strict=True):
        codes = result.get("exit_codes") or ["0"] * len(result["times"])
        if failed := sum(code != "0" for code in codes):
            notify(
                f"{quoted(name)} failed in {counted(failed, 'run')}; "
                f"{option('where', 'exit_code=0')} leaves them out"
            )
        sizes = result.get("memory_usage_byte") or [None] * len(codes)
        for time, code, size in zip(result["times"], codes, sizes, strict=True):
            metrics = {} if size is None else {"memory": size}
            yield Sample(name, time, "s", {"exit_code": code}, metrics, result.get("parameters", {}))


def _pytest_benchmark(report: Any, notify: Notify) -> Iterator[Sample]:
    uses = Counter(result["name"] for result in report["benchmarks"])
    for result in report["benchmarks"]:
        if "data" not in result["stats"]:
            raise InputError(
                "has summaries but no samples", "run pytest with --benchmark-json or --benchmark-save-data"
            )
        name = result["name" if uses[result["name"]] == 1 else "fullname"]
        labels = {
            "group": result.get("group"),
            "pkg": result.get("fullname", "").rpartition("::")[0],
            "cpu": report.get("machine_info", {}).get("cpu", {}).get("brand_raw"),
        }
        for time in result["stats"]["data"]:
            yield Sample(name, time, "s", labels, parameters=result.get("params") or {})


def _google_benchmark(report: Any, notify: Notify) -> Iterator[Sample]:
    results, remedy = report["benchmarks"], "run it without reporting aggregates only"
    runs = [run for run in results if run.get("run_type") != "aggregate" and "aggregate_name" not in run]
    if results and not runs:
        raise InputError("has summaries but no samples", remedy)
    program = {"pkg": PureWindowsPath(report.get("context", {}).get("executable", "")).name}
    for run in runs:
        labels = program | {name: run[name] for name in _GOOGLE_LABELS if name in run}
        # A run that failed reports a time of 0.
        if run.get("error_occurred") or run.get("skipped"):
            notify(f"{quoted(run['name'])} failed or was skipped, so it has no value")
            yield Sample(run["name"], "", run.get("time_unit", "ns"), labels | {"real_time": None})
        else:
            metrics = {name: own for name, own in run.items() if name not in _GOOGLE_BOOKKEEPING}
            time, unit = run["real_time"], run.get("time_unit", "ns")
            yield Sample(run["name"], time, unit, labels | {"real_time": time}, metrics)
    sampled = {run.get("run_name", run["name"]) for run in runs}
    for mean in results:
        if mean.get("aggregate_name") == "mean" and (name := mean.get("run_name")) not in sampled:
            notify(f"{quoted(name)} has summaries but no samples, so it has no value; {remedy}")
            yield Sample(name, "", mean["time_unit"], program | {"threads": mean.get("threads")})


def _jmh(report: Any, notify: Notify) -> Iterator[Sample]:
    for result in report:
        metric, parameters = result["primaryMetric"], result.get("params") or {}
        name = "".join([result["benchmark"], *(f":{key}={value}" for key, value in parameters.items())])
        unit = usual_unit_name(metric["scoreUnit"].removesuffix("/op"))
        # Of what the profilers add, only the bytes allocated by an operation are a cost that can be judged.
        others = result.get("secondaryMetrics", {}).items()
        sizes = next((own["rawData"] for key, own in others if key.endswith("gc.alloc.rate.norm")), None)
        for fork, iterations in enumerate(metric.get("rawDataHistogram") or metric["rawData"]):
            labels = {"mode": result.get("mode"), "threads": result.get("threads"), FORK: fork + 1}
            for index, found in enumerate(iterations):
                metrics = {"B/op": sizes[fork][index]} if sizes else {}
                for value, count in found if isinstance(found, list) else [(found, 1)]:
                    yield Sample(name, value, unit, labels, metrics, parameters, int(count))


# Each tool's reader, and the keys that are near the top of its reports.
_JSON_REPORTS = (
    (_hyperfine, (b'"results"', b'"command"', b'"times"')),
    (_pytest_benchmark, (b'"benchmarks"', b'"stats"')),
    (_google_benchmark, (b'"benchmarks"', b'"real_time"')),
    (_jmh, (b'"benchmark"', b'"primaryMetric"')),
)


def read(text: Text, reading: Reading) -> Tasks | None:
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
            found = Report([sample for report in reports for sample in reader(report, notes.append)])
        except InputError as error:
            cause = error.cause if error.cause.startswith(text.name) else f"{text.name} {error.cause}"
            raise InputError(cause, error.remedy) from None
        except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError):
            continue  # It only had the same keys.
        if not reading.lacking(found.columns) or not _has_paths(reports, reading.selection.named):
            return found.tasks(text.name, reading, notes)
    return None


def _has_paths(reports: Sequence[Any], paths: Sequence[str]) -> bool:
    """Whether the user's names start with fields of the JSON itself, which is then read as any other."""
    fields = {
        name for own in reports for record in (own if isinstance(own, list) else [own]) for name in record
    }
    return all(find_name(path.partition(".")[0], fields) for path in paths)

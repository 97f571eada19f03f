"""The output of `go test -bench`, as text or with `-json`. `value` is ns/op."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence

from exactile.notation.text import quoted
from exactile.tables.read.batches import Reading, Tasks
from exactile.tables.read.benchmarks.samples import Notify, Report, Sample
from exactile.tables.read.text import Text

_NAME = r"(Benchmark[^\sa-z]\S*|Benchmark)"
_METRICS = r"(\d++)((?:\s++(?:[-+\d.e]++|NaN|[-+]Inf)\s++\S++)++)\s*+"
_RESULT = re.compile(rf"{_NAME}\s+{_METRICS}", re.ASCII)
# What a benchmark prints comes between its name and its result, perhaps for many lines.
_START = re.compile(rf"{_NAME} *\t", re.ASCII)
_END = re.compile(rf"(?<!\d)(?=\d++\t *+[\d.]++ ns/op){_METRICS}", re.ASCII)
_FAILURE = re.compile(r" *--- FAIL: (\S+)|FAIL\t|panic: ")
_SETTINGS = ("pkg", "goos", "goarch", "cpu")


def read(text: Text, reading: Reading) -> Tasks | None:
    """None if there is no benchmark in it after all, or if the user names a field of its JSON."""
    lines = text.whole().data.decode(errors="replace").splitlines()
    printed = _printed_lines(lines)
    notes: list[str] = []
    report = Report(list(_samples(printed or lines, notes.append)))
    if not any(report.columns["value"]) and not report.metrics and b"goos: " not in text.head:
        return None
    if printed and reading.lacking(report.columns):
        return None
    return report.tasks(text.name, reading, notes)


def _printed_lines(lines: Sequence[str]) -> list[str]:
    """What the events of `-json` say was printed. They cut lines anywhere, and packages take turns."""
    by_package: dict[str, list[str]] = {}
    for line in lines:
        if line.startswith("{"):
            with contextlib.suppress(ValueError, KeyError, RecursionError):
                event = json.loads(line)
                package = str(event["Package"])
                by_package.setdefault(package, [f"pkg: {package}\n"]).append(str(event["Output"]))
    return [line for pieces in by_package.values() for line in "".join(pieces).splitlines()]


def _samples(lines: Sequence[str], notify: Notify) -> Iterator[Sample]:
    def sample(name: str, iterations: str = "", figures: str = "") -> Sample:
        words = figures.split()
        metrics = dict(zip(words[1::2], words[::2], strict=False))
        return Sample(name, metrics.pop("ns/op", ""), "ns", settings | {"iterations": iterations}, metrics)

    settings = dict.fromkeys(_SETTINGS, "")
    running: list[str] = []  # benchmarks that have started, and given no result
    for line in lines:
        key, colon, value = line.partition(": ")
        if colon and key in settings:
            settings[key] = value.strip()
        elif result := _RESULT.fullmatch(line):
            yield sample(*result.groups())
        elif failure := _FAILURE.match(line):
            notify(f"a benchmark may be missing, as it says {quoted(line)}")
            yield sample(failure[1] or "(failed)")
        else:
            if start := _START.match(line):
                running.append(start[1])
            if running and (end := _END.search(line)):
                yield sample(running.pop(), *end.groups())
    for name in running:
        notify(f"{quoted(name)} started and gave no result")
        yield sample(name)

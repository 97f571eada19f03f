"""Auditing every candidate in some files and folders."""

import contextlib
import functools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from exactile.audit.findings import Audit
from exactile.audit.judging import AuditOptions, judge, not_audited
from exactile.audit.repository.candidates import Candidate, candidates_in, python_files
from exactile.audit.repository.settings import Project, settings_for
from exactile.audit.subjects.function import Function
from exactile.system.processes import bubblewrap

_MOST_PROCESSES = 8
_FILES_AN_AUDIT = 30  # that can be parsed in the time of one audit


class Finding(NamedTuple):
    """The audit of a function in a file. `key` names it in `pyproject.toml`, which may accept causes."""

    file: Path
    line: int
    function: str
    audit: Audit
    project: Project

    @property
    def key(self) -> str:
        return self.project.key(self.file, self.function)

    @property
    def accepted(self) -> list[str]:
        return [cause for cause in self.causes if cause in self.project.accepted.get(self.key, ())]

    @property
    def causes(self) -> list[str]:
        return (
            ["not-audited"] if self.audit.verdict == "not-audited" else [f.cause for f in self.audit.faults]
        )

    @property
    def new(self) -> list[str]:
        return [cause for cause in self.causes if cause not in self.accepted]


@dataclass
class Survey:
    findings: list[Finding] = field(default_factory=list)
    files: int = 0
    unread: dict[Path, str] = field(default_factory=dict)
    # Accepted findings, in the paths that were scanned, that are no longer there.
    stale: list[str] = field(default_factory=list)


def scan(paths: Sequence[Path], options: AuditOptions, timeout: float) -> Survey:
    """The findings, with first those whose new faults reach the usual percentiles."""
    bubblewrap(required=True)
    files: dict[Path, tuple[Path, Project]] = {}
    projects = [(path, settings_for(path)) for path in paths]
    for path, settings in projects:
        for file in python_files(path, settings.excludes):
            files.setdefault(file.resolve(), (file, settings))
    result, found = Survey(files=len(files)), []
    with _workers(len(files), at_a_time=_FILES_AN_AUDIT) as each:
        listed = [file for file, _ in files.values()]
        for (file, settings), own in zip(files.values(), each(_candidates, listed), strict=True):
            if isinstance(own, str):
                result.unread[file] = own
            else:
                found += [(candidate, settings) for candidate in own]
    with _workers(len(found) * _FILES_AN_AUDIT) as each:
        work = functools.partial(_audit, options._replace(named=False), timeout)
        audits = list(each(work, [(candidate, settings.root) for candidate, settings in found]))
    for (candidate, settings), audit in zip(found, audits, strict=True):
        if audit.verdict != "not-audited" or candidate.sure:
            result.findings.append(Finding(candidate.file, candidate.line, candidate.name, audit, settings))
    result.findings.sort(key=_urgency)
    seen = {(own.key, cause) for own in result.findings for cause in own.causes}
    stale = (
        f"{key} {cause}"
        for path, settings in projects
        for key, causes in settings.accepted.items()
        for cause in causes
        if (key, cause) not in seen
        and (settings.root / key.rpartition(":")[0]).is_relative_to(os.path.abspath(path))
    )
    result.stale = list(dict.fromkeys(stale))
    return result


def definitions_in_use(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """The fewest definitions that account for the percentiles, the commonest first. A median fits several."""
    left = [own for own in findings if own.audit.definition]
    groups = {}
    while left:
        fitting = [[str(own.audit.definition), *own.audit.equivalents] for own in left]
        [(name, _)] = Counter(name for names in sorted(fitting, key=len) for name in names).most_common(1)
        groups[name] = [own for own, names in zip(left, fitting, strict=True) if name in names]
        left = [own for own, names in zip(left, fitting, strict=True) if name not in names]
    return groups


def _urgency(found: Finding) -> tuple[bool, bool, int]:
    new = [fault for fault in found.audit.faults if fault.cause not in found.accepted]
    place = ("faulty", "not-audited", "correct").index(found.audit.verdict)
    return not any(fault.reaches for fault in new), not new, place


@contextlib.contextmanager
def _workers(files: int, at_a_time: int = 1) -> Iterator[Callable[..., Iterable[Any]]]:
    """A `map` for as much work as parsing that many files. In threads, Python's work would take turns."""
    processes = min(_MOST_PROCESSES, os.cpu_count() or 1, files // (2 * _FILES_AN_AUDIT))
    if processes < 2:
        yield map
        return
    with ProcessPoolExecutor(processes) as pool:
        yield functools.partial(pool.map, chunksize=at_a_time)


def _candidates(file: Path) -> list[Candidate] | str:
    """The candidates, or why the file can't be read."""
    try:
        return candidates_in(file)
    except (ValueError, OSError) as error:
        return str(error)


def _audit(options: AuditOptions, timeout: float, job: tuple[Candidate, Path]) -> Audit:
    candidate, project = job
    subject = Function(f"{candidate.file}:{candidate.name}", timeout, project)
    try:
        return judge(subject, options)
    except (ValueError, TimeoutError, FileNotFoundError) as error:
        return not_audited(subject, options, f"The audit stopped: {error}.")

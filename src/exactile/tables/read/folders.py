"""Folders, globs and zip archives as the files that they hold, and the columns that a path spells."""

import filecmp
import fnmatch
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from exactile.notation.text import listed
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_FILES

# The patterns are compiled only when they are needed, which for one file is never.
_NOT_DATA = (
    r"(?i)(readme|licen[cs]e|copying|changelog)(\..*)?|.*\.(md|rst|pdf|html?|png|jpe?g|gif|svg|docx?|py|sh|ipynb|crc)"
    r"|elb\w*testfile|aws-programmatic-access-test-object"  # which AWS writes to try its permissions
)
# What marks each kind of table whose files also hold deleted rows, and a package that reads it.
_VERSIONED_TABLES = {
    "_delta_log": ("a Delta table", "deltalake"),
    ".hoodie": ("a Hudi table", "hudi"),
    "metadata/*.metadata.json": ("an Iceberg table", "pyiceberg"),
}
# What editors and file managers add to the name of a copy.
_COPY = (
    r"(?i)(~|\.~\d+~|\.(bak|backup|orig|old|save)\d*)$|(?<![^/\\])copy of "
    r"|( - (copy|kopie|copie|copia)( \(\d+\))?| copy( \d+)?| \((another )?copy( \d+)?\)"
    r"|[._-](bak|backup))(?=(\.\w+)*$)"
)
# These may be other data, as a browser's next download of one name may, so their bytes decide.
_POSSIBLE_COPY = r"(?i)( ?\(\d+\)|[._-]copy\d*)(?=(\.\w+)*$)"
_COMPRESSION = r"(?i)\.(gz|bz2|xz|zst|zip)$"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def expanded(sources: Sequence[Any], notify: Callable[[str], object] = lambda note: None) -> list[Any]:
    """The sources, with each folder and each glob replaced by its files in the order of their names."""
    found = []
    for source in sources:
        if not is_path(source) or source == "-":
            found.append(source)
        elif os.path.isdir(source):
            found += _files_in(os.fspath(source), notify)
        elif not os.path.lexists(source) and re.search(r"[*?[]", pattern := os.fspath(source)):
            found += _files_matching(pattern, notify)
        else:
            found.append(source)
    paths = [os.fspath(source) for source in found if is_path(source)]
    # Several files may come from a glob that the shell expanded. One that is named is read as it is.
    if len(paths) > 1 or paths != [os.fspath(source) for source in sources if is_path(source)]:
        _refuse_versioned_tables(paths)
    if len(paths) < 2:
        return found
    left_out = copies_among(paths, notify) | _links(paths, notify)
    if 0 < len(unfinished := {path for path in paths if "_temporary" in path.split(os.sep)}) < len(paths):
        notify(f"left out as a job's unfinished files: {listed(sorted(unfinished), 5)}")
        left_out |= unfinished
    return [source for source in found if not is_path(source) or os.fspath(source) not in left_out]


def data_files(place: str, paths: Iterable[str], notify: Callable[[str], object]) -> list[str]:
    """The paths within a folder or an archive, less documents, hidden files and markers such as _SUCCESS."""
    shown = sorted(path for path in _limited(place, paths) if not any(map(_is_hidden, _parts(path))))
    others = dict.fromkeys(path for path in shown if _is_document(path))
    if len(others) == len(shown):
        documents = f", only {listed(others, 5)}" if others else ""
        raise FileNotFoundError(f"{place} holds no data files{documents}")
    if others:
        notify(f"{place}: left out as not data: {listed(others, 5)}")
    return [path for path in shown if path not in others]


def path_columns(path: str) -> dict[str, str]:
    """`file`, and Hive's key=value folders.

    >>> path_columns("logs/city=S%C3%A3o%20Paulo/0.csv")
    {'file': 'logs/city=S%C3%A3o%20Paulo/0.csv', 'city': 'São Paulo'}
    """
    columns = {"file": path}
    for key, sign, value in (folder.partition("=") for folder in _parts(path)[:-1]):
        if key and sign:
            from urllib.parse import unquote

            columns[unquote(key)] = "" if value == _HIVE_NULL else unquote(value)
    return columns


def copies_among(paths: Sequence[str], notify: Callable[[str], object]) -> set[str]:
    """The backups of other files. Of a file and its compressed form, either may be the one meant."""
    originals: dict[str, str] = {}
    for path in paths:
        if (first := originals.setdefault(re.sub(_COMPRESSION, "", path), path)) != path:
            raise InputError(
                f"{listed([first, path])} may be copies of one file",
                f"name only one, or to pool both, write one as {_respelled(path)}",
            )
    names = {
        *paths,
        *originals,
        *(os.path.splitext(name)[0] for name in originals if not re.search(_COPY, name)),
    }

    def is_copy(path: str) -> bool:
        if (original := re.sub(_COPY, "", path)) != path:
            return original in names
        original = re.sub(_POSSIBLE_COPY, "", path)
        is_there = original != path and original in originals and os.path.isfile(original)
        return is_there and filecmp.cmp(original, path, shallow=False)

    if copies := list(filter(is_copy, paths)):
        notify(f"left out as backups: {listed(copies, 5)}; to read one, write it as {_respelled(copies[0])}")
    return set(copies)


def _respelled(path: str) -> str:
    """As no glob would give it beside its original."""
    folder, name = os.path.split(path)
    return os.path.join(folder, os.curdir, name)


def _links(paths: Sequence[str], notify: Callable[[str], object]) -> set[str]:
    """Those that only lead to another of the files, as latest.csv may."""
    if not (links := set(filter(os.path.islink, paths))):
        return links
    real = {os.path.realpath(path) for path in paths if path not in links}
    if links := {path for path in links if os.path.realpath(path) in real}:
        notify(f"left out as links to other files: {listed(sorted(links), 5)}")
    return links


def _parts(path: str) -> list[str]:
    return os.path.normpath(path).split(os.sep)


def _is_document(path: str) -> bool:
    return re.fullmatch(_NOT_DATA, os.path.basename(path)) is not None


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_", "~$")) and "=" not in name


def _limited(place: str, paths: Iterable[str]) -> Iterator[str]:
    for count, path in enumerate(paths):
        if count == MAX_FILES:
            raise InputError(f"{place} holds more files than the limit of {MAX_FILES:,}")
        yield path


def _refuse_versioned_tables(paths: Iterable[str]) -> None:
    folders = {os.path.dirname(path) for path in paths if path.endswith(".parquet")}
    chains = (_parts(os.path.realpath(own)) for own in folders)
    for folder in {
        os.sep.join(parts[: depth + 1]) + os.sep for parts in chains for depth in range(len(parts))
    }:
        for marker, (kind, package) in _VERSIONED_TABLES.items():
            if glob.glob(marker, root_dir=folder):
                raise InputError(
                    f"{os.path.normpath(folder)} is {kind}, whose files also hold rows that were deleted",
                    f"load it with the {package} package, and pass the table to exactile.describe",
                )


def _files_in(folder: str, notify: Callable[[str], object]) -> list[str]:
    return [os.path.join(folder, path) for path in data_files(folder, _walk(folder, "", set()), notify)]


def _walk(folder: str, within: str, seen: set[str]) -> Iterator[str]:
    """Links are followed, and a file or folder that several lead to is taken once."""
    with os.scandir(os.path.join(folder, within)) as entries:
        shown = sorted(
            (entry for entry in entries if not _is_hidden(entry.name)), key=lambda entry: entry.name
        )
    seen.add(real_folder := os.path.realpath(os.path.join(folder, within)))
    for entry in shown:
        real = os.path.realpath(entry) if entry.is_symlink() else os.path.join(real_folder, entry.name)
        if real not in seen:
            seen.add(real)
            path = os.path.join(within, entry.name)
            if entry.is_dir():
                yield from _walk(folder, path, seen)
            elif entry.is_file():
                yield path


def _files_matching(pattern: str, notify: Callable[[str], object]) -> list[str]:
    matches = sorted(_limited(pattern, glob.iglob(pattern, recursive=True)))
    if not matches:
        raise FileNotFoundError(f"cannot read {pattern}: no file has or matches that name")
    # A hidden name is matched only by a part of the pattern that starts as it does.
    asked = [part for part in _parts(pattern) if _is_hidden(part)]

    def is_shown(path: str) -> bool:
        hidden = filter(_is_hidden, _parts(path))
        return all(any(fnmatch.fnmatch(name, part) for part in asked) for name in hidden)

    shown = list(filter(is_shown, matches))
    if pattern.endswith("**"):  # It has matched each folder's files too.
        shown = [path for path in shown if not os.path.isdir(path)]
    shown = [path for path in shown if not _is_document(path)] or shown
    if not shown:
        raise FileNotFoundError(f"{pattern} matches only hidden files, such as {matches[0]}")
    found = [file for path in shown for file in (_files_in(path, notify) if os.path.isdir(path) else [path])]
    return list({os.path.normpath(path): path for path in found}.values())

"""Opening a file or data frame in its format, as tasks that each read one batch."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from exactile._kernel import Cells
from exactile.tables.read import streams
from exactile.tables.read.batches import Batch, CodedCells, Reading, Tasks
from exactile.tables.read.folders import copies_among, data_files, is_path, path_columns
from exactile.tables.read.text import Text
from exactile.tables.read.text_formats import read_text, reader_in
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import find_name

_MAGIC = re.compile(
    rb"(?P<parquet>PAR1)|(?P<feather>ARROW1\0|FEA1\0|\xff{4})|(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<xlsx>\xd0\xcf\x11\xe0)"
)
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml", "xl/workbook.xml"}


def name_of(source: Any) -> str:
    return streams.name_of(source) if is_path(source) else "the table"


def total_bytes(sources: Sequence[Any]) -> int | None:
    """The size of all the files, where that is known. A missing file is refused before any is read."""
    files = [source for source in sources if is_path(source) and source != "-"]
    sizes = [streams.size_of(file) for file in files]
    return sum(sizes) if len(files) == len(sources) and all(sizes) else None


def read_source(source: Any, reading: Reading) -> Tasks:
    name, options = name_of(source), reading.options
    if hasattr(source, "between_blocks"):  # a FollowedLog, whose module a short run need not load
        with contextlib.closing(source.blocks(None if options.is_utf8 else options.encoding)) as blocks:
            yield from _with_path_columns(
                name, _read_text(name, blocks, options.input_format, reading), reading
            )
    elif is_path(source):
        with streams.open_file(source, reading.advance) as file:
            yield from _read_file(file, reading)
    else:
        yield from _with_path_columns(name, reader_in("arrow").read_frame(source, reading), reading)


def _read_file(file: streams.File, reading: Reading, is_member: bool = False) -> Tasks:
    magic = _MAGIC.match(file.stream.peek(8))
    if magic and magic.lastgroup == "zip":
        return _read_zip(file, reading, is_member)
    kind = reading.options.input_format or (magic and magic.lastgroup)
    return _with_path_columns(file.name, _read_format(file, kind, reading), reading)


def _read_format(file: streams.File, kind: str | None, reading: Reading) -> Tasks:
    if kind == "xlsx":
        yield from reader_in("workbook.sheets").read(file.name, file.read_whole(), reading)
    elif kind in ("parquet", "feather"):
        yield from reader_in(kind).read(file, reading)
    else:
        yield from _read_text(file.name, file.blocks(reading.options, reading.batch_bytes), kind, reading)


def _read_text(name: str, blocks: Iterator[bytes], kind: str | None, reading: Reading) -> Tasks:
    options = reading.options
    text = Text(name, blocks, options.skip_lines, options.comment_start)
    if text.is_whole and not text.head.strip():
        reading.notify(f"{name} is empty" + (" below the skipped lines" if options.skip_lines else ""))
    else:
        yield from read_text(text, kind, reading)


def _read_zip(file: streams.File, reading: Reading, is_member: bool) -> Tasks:
    """A workbook, or else an archive, whose files are pooled as a folder's are."""
    import zipfile

    with file.seekable() as content, contextlib.ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(content))
        except (zipfile.BadZipFile, NotImplementedError, OSError, UnicodeError) as error:
            raise InputError(
                f"{file.name} is not a workbook or a zip archive that can be read: {error}"
            ) from None
        if _WORKBOOK_PARTS & set(archive.namelist()):
            content.seek(0)
            whole = streams.joined(file.name, iter(lambda: content.read(1 << 20), b""))
            tasks = reader_in("workbook.sheets").read(file.name, whole, reading)
            yield from _with_path_columns(file.name, tasks, reading)
            return
        if is_member:
            raise InputError(f"{file.name} is an archive within an archive", "unpack the outer one")
        paths = {entry.filename for entry in archive.infolist() if not entry.filename.endswith("/")}
        if any(marker in path.split("/") for path in paths for marker in ("_delta_log", ".hoodie")):
            raise InputError(f"{file.name} holds a table whose files also hold deleted rows", "unpack it")
        members = {f"{file.name}/{path}": path for path in data_files(file.name, paths, reading.notify)}
        for name in copies_among([*members], reading.notify):
            del members[name]
        for name, path in members.items():
            try:
                member = archive.open(path)
            except (zipfile.BadZipFile, RuntimeError, OSError, UnicodeError) as error:
                raise InputError(f"{name} cannot be unpacked: {error}") from None
            with member, streams.opened(name, member, lambda file_bytes: None) as inner:
                yield from _read_file(inner, reading, is_member=True)
            if file.is_plain:
                reading.advance(archive.getinfo(path).compress_size)


def _with_path_columns(path: str, tasks: Tasks, reading: Reading) -> Tasks:
    """A column that the path spells is added where it is asked for, and the file has none of that name."""
    reading.from_path = columns = path_columns(path)
    names = {find_name(given, columns) for given in reading.selection.named}
    asked = {name: columns[name] for name in columns if name in names}
    for task in tasks:
        yield functools.partial(_add_columns, task, asked) if asked else task


def _add_columns(task: Callable[[], Batch], columns: Mapping[str, str]) -> Batch:
    batch = task()
    for name, text in columns.items():
        if find_name(name, batch.names) is None:
            batch.names = [*batch.names, name]
            spelled = Cells.of_texts([text.encode(errors="backslashreplace").decode()])
            batch.columns[name] = CodedCells(spelled, np.zeros(batch.size, np.int64))
            batch.from_path.append(name)
    return batch

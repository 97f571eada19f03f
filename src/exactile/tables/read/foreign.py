"""Naming a file that we can't read for what it is, with what would help."""

import re
from collections.abc import Sequence

from exactile.notation.options import option
from exactile.tables.request.errors import InputError

_EXPORT = "export it as CSV or Parquet"
_UNPACK = "unpack it, and name the folder"
_NO_TABLE = "name a table or a log"
# Each kind's first bytes, its name, and what would help.
_BINARY_KINDS = (
    (rb".{257}ustar", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a", "a RAR archive", _UNPACK),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", "pipe it in with lz4 -dc"),
    (rb"\x1f\x8b", "compressed twice", "pipe it in with gzip -dc"),
    (rb"SQLite format 3\0", "an SQLite database", "pipe a query in, as with sqlite3 -header -csv"),
    (rb".{8}DUCK[\0-\x7f]\0\0", "a DuckDB database", _EXPORT),
    (rb"ORC[\0-\x08\x0b-\x1f]|ORC\n[\0-\x08]", "an ORC file", _EXPORT),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"\x89HDF|CDF[\1\2\5]", "an HDF5 or NetCDF file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy array", "load it in Python, and call exactile.percentile"),
    (rb"\x80[\2-\5]", "a Python pickle", "load it in Python, and pass the table to exactile.describe"),
    (rb"\$FL[23]@|<stata_dta>|RD[XA][23]\n|X\n\0\0\0", "a data file of SPSS, Stata or R", _EXPORT),
    (
        rb"\xd4\xc3\xb2\xa1|\n\r\r\n.{4}\x4d\x3c",
        "a packet capture",
        "export its fields with tshark -T fields",
    ),
    (rb"%PDF-\d", "a PDF document", _NO_TABLE),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image", _NO_TABLE),
    (rb"\x7fELF", "a program", _NO_TABLE),
)
_ACCESS_LOG = r'(\S+ ){3,4}\[\d\d/\w{3}/\d{4}:[^]]*\] "'
_HAPROXY_LOG = r"(.* )?\S+:\d+ \[\d\d/\w{3}/\d{4}:[\d:.]+\] \S+ \S+/\S+ [-+\d]+/"
ALB_LOG = r"(\w+ )?\d{4}-\d\d-\d\dT[\d:.]+Z \S+ \S+:\d+ \S+ ([-\d.]+ ){3}"
_PROGRAM_LOG = (
    r"(<\d+>)?(\w{3} [ \d]\d \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT[\w:.+-]+) [\w.-]+ [\w./-]+(\[\d+\])?: "
    r"|\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d[\d:.,]*(Z| ?[-+][\d:]+)?\]?[ :-]+(\[[^]]*\] *)?\[?"
    r"(?i:trace|debug|info|notice|warn|warning|error|fatal)[] :]"
)


def refuse_binary(name: str, head: bytes) -> None:
    start = head[:200]
    if start.startswith((b"\xff\xfe", b"\xfe\xff")) or re.match(
        rb"([^\0]\0){8}|(\0[^\0]){8}|([^\0]\0)+\Z", start
    ):
        raise InputError(
            f"{name} is not UTF-8 text", f"name its encoding, as in {option('encoding', 'utf-16')}"
        )
    if re.search(rb"[\0-\x08\x80-\xff]", head[:2000]):
        for magic, kind, remedy in _BINARY_KINDS:
            if re.match(magic, head, re.DOTALL):
                raise InputError(f"{name} is {kind}, which exactile does not read", remedy)
    if len(re.findall(rb"[\0-\x06\x0e-\x19]", start)) > max(len(start) // 16, 4):
        raise InputError(f"{name} is a binary file of a kind that exactile does not read", _EXPORT)


def refuse_markup(name: str, lines: Sequence[str]) -> None:
    start = " ".join(lines)
    if re.match(r"<(!doctype html|html)\b", start, re.IGNORECASE):
        raise InputError(f"{name} is an HTML page, which exactile does not read", "download the data itself")
    if re.match(r"<\?xml|<!DOCTYPE|<!--|<[\w:.-]+( [^<>]*)?>\s*<.*(</|/>)", start):
        if "<testResults" in start:
            raise InputError(
                f"{name} is JMeter's XML, which exactile does not read",
                "run JMeter with -Jjmeter.save.saveservice.output_format=csv, or pick out the times with "
                + option("pattern", r'<(?:httpS|s)ample.* t="(?P<t>\d+)"|$'),
            )
        raise InputError(
            f"{name} is XML, which exactile does not read",
            f"convert it to CSV or JSON, or pick out its numbers with {option('pattern')}",
        )


def refuse_server_log(name: str, lines: Sequence[str]) -> None:
    """The log of a web server or a load balancer, which needs its format."""
    if _most_match(_HAPROXY_LOG, lines, 10):
        raise InputError(
            f"{name} looks like HAProxy's log", f"read it with {option('log_format', 'haproxy')}"
        )
    if _most_match(ALB_LOG, lines):
        raise InputError(
            f"{name} looks like an AWS load balancer's log", f"read it with {option('log_format', 'alb')}"
        )
    if _most_match(_ACCESS_LOG, lines[:1]) or _most_match(_ACCESS_LOG, lines):
        remedy = f"give {option('log_format')} the text of nginx's log_format or Apache's LogFormat"
        for usual, ending in (("combined", r' "[^"]*" "[^"]*"$'), ("common", "$")):
            if _most_match(_ACCESS_LOG + r'[^"]*" \d+ \S+' + ending, lines):
                remedy = f"read it with {option('log_format', usual)}"
        raise InputError(f"{name} looks like an access log", remedy)


def refuse_program_log(name: str, lines: Sequence[str]) -> None:
    if _most_match(_PROGRAM_LOG, lines[:1]) or _most_match(_PROGRAM_LOG, lines):
        raise InputError(f"{name} looks like a log, and its format was not given", pattern_advice())


def pattern_advice() -> str:
    return (
        f"pick out its numbers with a regular expression, "
        f"as in {option('pattern', 'took (?P<ms>[0-9.]+)|$')}, "
        f"or name its fields, as in {option('log_format', '$time $level $ms $message')}"
    )


def _most_match(pattern: str, lines: Sequence[str], one_in: int = 2) -> bool:
    return one_in * sum(re.match(pattern, line) is not None for line in lines) > len(lines)

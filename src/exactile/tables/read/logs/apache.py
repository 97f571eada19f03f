"""Apache's `LogFormat`. Its fields get nginx's names, so that one recipe serves both servers."""

import datetime as dt
import re

from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.tables.read.logs import nginx
from exactile.tables.read.logs.layout import Field, LogLayout, Shape, layout_of
from exactile.tables.request.errors import InputError

DIRECTIVE = re.compile(r"%[!\d,<>]*(?:\{([^}]*)\})?[<>]?(\^[A-Za-z]{2}|[A-Za-z%])")

_CONFIGURATION = re.compile(
    r'(?:LogFormat\s+|CustomLog\s+\S+\s+)?"((?:[^"\\]|\\.)*)"(?:\s+[\w=!-]+)?', re.DOTALL
)
_NAMES = {
    "a": "remote_addr",
    "A": "server_addr",
    "b": "body_bytes_sent",
    "B": "body_bytes_sent",
    "f": "request_filename",
    "h": "remote_addr",
    "H": "server_protocol",
    "I": "bytes_received",
    "k": "connection_requests",
    "l": "remote_logname",
    "L": "request_id",
    "m": "method",
    "O": "bytes_sent",
    "p": "server_port",
    "P": "pid",
    "q": "query",
    "r": "request",
    "R": "handler",
    "s": "status",
    "u": "remote_user",
    "U": "path",
    "v": "server_name",
    "V": "host",
    "X": "connection_status",
}
_PREFIXES = {"i": "http_", "o": "sent_http_", "C": "cookie_", "^ti": "trailer_", "^to": "sent_trailer_"}
_PREFIXES |= dict.fromkeys("enxc", "")  # variables of the environment, of modules and of TLS
_OTHERS = {"S": Field("bytes_transferred", Shape.TOKEN, "B"), "^FB": Field("first_byte", Shape.TOKEN, "us")}
_TIME_UNITS = ("us", "ms", "s")  # the finest first
_ALIASES = {"time": "time_local", "bytes": "body_bytes_sent", "host": "remote_addr", "uri": "path"}
_SOME_MOMENT = dt.datetime(2000, 10, 10, 13, 55, 36, tzinfo=dt.UTC)


def read_format(text: str) -> LogLayout:
    r"""The format's text, or the whole directive as it stands in the configuration.

    >>> read_format(r'LogFormat "%t \"%r\" %>s %D" timed').names
    ['time_local', 'request', 'status', 'duration', 'method', 'path']
    """
    template = text.replace("\\\n", "")
    # A format may itself start with a field in quotes.
    if (whole := _CONFIGURATION.fullmatch(template)) and (template[0] != '"' or " " in whole[1]):
        template = whole[1]
    template = re.sub(r'\\([t"\\])', lambda match: match[1].replace("t", "\t"), template).removesuffix("\\n")
    opening, *rest = DIRECTIVE.split(template.replace("%U%q", "%U").strip())
    parts: list[str | Field] = [opening]
    for argument, letter, then in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if letter == "t" and argument:
            _add_time(parts, argument)
        elif letter == "t":
            parts += ["[", nginx.field_named("time_local"), "]"]
        else:
            parts.append("%" if letter == "%" else _field(argument or "", letter))
        parts.append(then)
    durations = [part.name for part in parts if isinstance(part, Field) and part.name.startswith("duration_")]
    finest = next((name for unit in _TIME_UNITS if (name := f"duration_{unit}") in durations), None)
    parts = [
        own._replace(name="duration") if isinstance(own, Field) and own.name == finest else own
        for own in parts
    ]
    layout = layout_of(parts, has_escapes=True)
    layout.aliases = _ALIASES | ({} if "body_bytes_sent" in layout.names else {"bytes": "bytes_sent"})
    return layout


def _field(argument: str, letter: str) -> Field:
    unit = "us" if letter == "D" else argument.lower() or "s"
    if letter in "DT" and unit in _TIME_UNITS:
        return Field(f"duration_{unit}", Shape.TOKEN, unit)
    if letter in _PREFIXES and argument:
        return nginx.field_named(_PREFIXES[letter] + re.sub(r"\W", "_", argument.lower()))
    if letter in _NAMES:
        return nginx.field_named(f"{_NAMES[letter]}_{argument}" if argument else _NAMES[letter])
    if letter in _OTHERS:
        return _OTHERS[letter]
    directive = f"%{{{argument}}}{letter}" if argument else f"%{letter}"
    raise InputError(
        f"{option('log_format')} has {quoted(directive)}, which is not a directive of Apache's LogFormat",
        "for another server, write the format with a $name for each field",
    )


def _add_time(parts: list[str | Field], layout: str) -> None:
    """A time may be written in pieces, as %{%T}t.%{msec_frac}t is. They make one column."""
    layout = re.sub("^(begin|end):", "", layout)
    try:
        example = _SOME_MOMENT.strftime(layout)
    except ValueError:
        raise InputError(
            f"{option('log_format')} has the time format {quoted(layout)}, which is unknown"
        ) from None
    before = parts[-2] if len(parts) > 1 else None
    continues = layout.endswith("_frac") or layout.strip().startswith(("%z", "%Z", "%T", "%H"))
    if (
        continues
        and isinstance(before, Field)
        and before.name == "time"
        and parts[-1] in ("", " ", ".", ",", "T")
    ):
        parts[-2:] = [before._replace(example=f"{before.example}{parts[-1]}{example}")]
    else:
        parts.append(Field("time", example=example))

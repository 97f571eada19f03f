"""nginx's `log_format`, whose $variables also serve to describe any other log."""

import re
import shlex

from exactile.notation.options import option
from exactile.tables.read.logs.layout import Field, LogLayout, Shape, layout_of, parts_of
from exactile.tables.request.errors import InputError

_COMMON = '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent'
_COMBINED = _COMMON + ' "$http_referer" "$http_user_agent"'
NAMED_FORMATS = {
    "common": _COMMON,
    "combined": _COMBINED,
    "vhost_combined": "$host:$server_port " + _COMBINED,
}

# The variables that are known, by a pattern of their names. The first that fits counts.
_VARIABLES = {
    r"upstream_(connect|header|response|queue|first_byte|session)_time": Field("", Shape.LIST, "s"),
    r"upstream_(response_length|bytes_\w+)": Field("", Shape.LIST, "B"),
    r"request_time|session_time": Field("", Shape.TOKEN, "s"),
    r"(body_)?bytes_(sent|received)|(request|content)_length": Field("", Shape.TOKEN, "B"),
    r"tcpinfo_rtt(var)?": Field("", Shape.TOKEN, "us"),
    r"upstream_\w+|\w*forwarded_for|remote_addr|http_accept_(encoding|language)": Field("", Shape.LIST),
    r"status|msec|pid|pipe|scheme|(http_)?host|server_\w+|remote_port|connection\w*|gzip_ratio|request_(id|method)"
    r"|ssl_(protocol|cipher)": Field("", Shape.TOKEN),
    r"time_local": Field("", example="10/Oct/2000:13:55:36 +0700"),
    r"time_iso8601": Field("", example="2000-10-10T13:55:36+07:00"),
    r"request": Field("", Shape.REQUEST),
    r"\w*(message|msg|text|rest|error|reason|comment|query|body)": Field("", is_free_text=True),
}


def field_named(name: str) -> Field:
    known = (field for pattern, field in _VARIABLES.items() if re.fullmatch(pattern, name))
    return next(known, Field(""))._replace(name=name)


def read_format(text: str) -> LogLayout:
    """A format's name, its text, or the whole directive as it stands in nginx.conf.

    >>> layout = read_format("log_format timed '$status ' '[$request_time]';")
    >>> layout.names, layout.literals
    (['status', 'request_time'], ['', ' [', ']'])
    """
    # Apache writes the named formats too, and it has \" for a quote.
    template, has_escapes = NAMED_FORMATS.get(text, text), text in NAMED_FORMATS
    if template.startswith(("log_format ", "log_format\t", "'")):
        try:
            words = shlex.split(template.removesuffix(";"), comments=True)
        except ValueError as error:
            raise InputError(f"{option('log_format', text)} is not a whole directive: {error}") from None
        words = words[2:] if template.startswith("log_format") else words
        has_escapes = words[:1] == ["escape=json"]
        template = "".join(word for word in words if not word.startswith("escape="))
    template = re.sub(r"\\([t\"'\\])", lambda match: match[1].replace("t", "\t"), template).strip()
    return layout_of(parts_of(template, field_named), has_escapes or template.startswith("{"))

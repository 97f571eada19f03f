"""The logs of HAProxy and of AWS's load balancers, whose fields are fixed."""

import re
from collections.abc import Sequence

from exactile.notation.text import quoted
from exactile.tables.read.foreign import ALB_LOG
from exactile.tables.read.logs.layout import Derived, Field, LogLayout, Shape, layout_of, parts_of
from exactile.tables.request.errors import InputError

_HAPROXY_START = "$client [$time] $frontend $backend/$server "
_HAPROXY_COUNTS = "$termination_state $actconn/$feconn/$beconn/$srv_conn/$retries $srv_queue/$backend_queue"
_HAPROXY_HTTP = (
    f"{_HAPROXY_START}$TR/$Tw/$Tc/$Tr/$Ta $status $bytes $request_cookie $response_cookie {_HAPROXY_COUNTS} "
    '$captures"$request"$_'
)
_HAPROXY_TCP = f"{_HAPROXY_START}$Tw/$Tc/$Tt $bytes {_HAPROXY_COUNTS}"
_HAPROXY_TIMERS = ("TR", "Tw", "Tc", "Tr", "Ta", "Tt")
_HAPROXY_FIELDS = {
    **{name: Field(name, Shape.TOKEN, "ms") for name in _HAPROXY_TIMERS},
    "client": Field("client", Shape.LAST_WORD),  # after whatever syslog has put first
    "bytes": Field("bytes", Shape.TOKEN, "B"),
    "captures": Field("captures", is_free_text=True),
    "_": Field(""),
}
# As HAProxy's manual and its log-format name them.
_HAPROXY_ALIASES = {
    "status_code": "status",
    "ST": "status",
    "bytes_read": "bytes",
    "B": "bytes",
    "http_request": "request",
    "frontend_name": "frontend",
    "backend_name": "backend",
    "server_name": "server",
    "request_date": "time",
}
_HTTP_TIMERS, _TCP_TIMERS = (re.compile(rb"\] \S+ \S+/\S+ (?:-?\d+/){%d}\+?-?\d+\s" % n) for n in (4, 2))

_ALB_NAMES = (
    *("type", "time", "elb", "client:port", "target:port"),
    *("request_processing_time", "target_processing_time", "response_processing_time"),
    *("elb_status_code", "target_status_code", "received_bytes", "sent_bytes", "request", "user_agent"),
    *("ssl_cipher", "ssl_protocol", "target_group_arn", "trace_id", "domain_name", "chosen_cert_arn"),
    *("matched_rule_priority", "request_creation_time", "actions_executed", "redirect_url", "error_reason"),
    *(
        "target:port_list",
        "target_status_code_list",
        "classification",
        "classification_reason",
        "conn_trace_id",
    ),
)
_ALB_ALIASES = {"status": "elb_status_code", "client": "client:port", "target": "target:port"}


def haproxy(lines: Sequence[str]) -> LogLayout:
    """The log of `option httplog` or `httpslog`, or of `tcplog` where the first `lines` have only that."""
    head = "\n".join(lines).encode()
    is_tcp = _TCP_TIMERS.search(head) and not _HTTP_TIMERS.search(head)
    template = _HAPROXY_TCP if is_tcp else _HAPROXY_HTTP
    layout = layout_of(parts_of(template, lambda name: _HAPROXY_FIELDS.get(name, Field(name))))
    if not is_tcp:
        layout.required = len(layout.fields) - 1  # HAProxy cuts a long request short, quote and all.
    layout.aliases, layout.minus_one_is_missing = _HAPROXY_ALIASES, _HAPROXY_TIMERS
    layout.sign_of_a_record = _TCP_TIMERS if is_tcp else _HTTP_TIMERS
    return _with_path_and_address(layout, "client")


def alb(lines: Sequence[str]) -> LogLayout:
    """AWS adds fields at the end now and then. A Classic Load Balancer has no `type`, and fewer fields."""
    if lines and not any(re.match(ALB_LOG, line) for line in lines):
        raise InputError(
            f"{quoted(lines[0])} is not in the access log of an Application or Classic Load Balancer",
            "for a Network Load Balancer's log or a connection log, give a format with $names",
        )
    names = _ALB_NAMES[1:] if lines and lines[0][0].isdigit() else _ALB_NAMES
    units = {name: "s" for name in names if name.endswith("processing_time")}
    fields = [Field(name, Shape.CELL, "B" if name.endswith("bytes") else units.get(name)) for name in names]
    layout = layout_of([*(part for field in fields for part in (field, " ")), Field("")])
    layout.required = names.index("ssl_protocol") + 1
    layout.aliases, layout.minus_one_is_missing = _ALB_ALIASES, units
    layout.derived["url"] = layout.derived["path"]
    return _with_path_and_address(layout, "client:port")


def _with_path_and_address(layout: LogLayout, client: str) -> LogLayout:
    """A load balancer may log a whole URL where a server logs a path."""
    if "path" in layout.derived:
        layout.derived["path"] = Derived(["request"], lambda request: request.word(1).without_origin())
    layout.derived["client_ip"] = Derived([client], lambda cells: cells.before_last(":"))
    return layout

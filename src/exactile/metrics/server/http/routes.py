"""The routes that read. Each runs in a worker thread."""

import asyncio
import re
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from plotly.offline import get_plotlyjs, get_plotlyjs_version
from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from exactile.metrics.alerts.states import STATES
from exactile.metrics.output import rows
from exactile.metrics.output.export import COLUMNS, export, flat, names_of
from exactile.metrics.output.prometheus import Collector
from exactile.metrics.server.http.guard import refusal
from exactile.metrics.server.http.otlp import otlp_routes
from exactile.metrics.server.http.parameters import CHOICES, Parameters
from exactile.metrics.server.ingest.traces import Traces
from exactile.metrics.server.status import own_families
from exactile.metrics.server.watch import Watch
from exactile.metrics.storage.reading import Group
from exactile.metrics.storage.registry import Registry
from exactile.notation.json_text import to_json
from exactile.notation.measures import Measures
from exactile.notation.text import listed, quoted

STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv"}
_SCRAPE_WINDOW = 300
# The readings that run at once. Each may take 100 MB, and threads must be left for spans and the status.
_READERS = 6


class _Api:
    def __init__(self, registry: Registry, watch: Watch, status: Callable[[], dict[str, Any]]) -> None:
        self._registry, self._watch = registry, watch
        self._longest = max(tier.span for tier in registry.tiers_of(None))
        window = min(_SCRAPE_WINDOW, self._longest)
        self._collector = Collector(registry, window, lambda: own_families(status(), watch.statuses()))

    def metrics(self, request: Request) -> Response:
        asked = Parameters(request, "name", "kind", "label", "search", "limit")
        words = asked.text("search").lower().split()
        found = [
            group for group in asked.groups(self._registry, ()) if all(w in group.name.lower() for w in words)
        ]
        if "limit" in asked:
            found.sort(key=lambda own: (own.name == asked.text("search"), _prominence(own)), reverse=True)
        return _json([_described(group) for group in found[: asked.limit()]], len(found))

    def summary(self, request: Request) -> Response:
        asked = Parameters(request, *CHOICES, "sort", "limit", "format")
        groups, measures = asked.groups(self._registry), asked.measures()
        found = rows.summaries(self._registry, groups, asked.period(min(60, self._longest)), measures)
        for row, group in zip(found, groups, strict=True):
            row |= {"series": len(group.members)} if "by" in asked else {"id": group.members[0].id}
            if group.kind == "gauge":
                row["stalest"] = min(series.last_seen for series in group.members)
        shown = _sorted(found, asked.text("sort"), measures)[: asked.limit()]
        if "format" in asked:
            return self._download(
                export([shown], asked.format(), measures, (*COLUMNS, "total")), asked, "summary"
            )
        return _json(shown, len(found))

    def distribution(self, request: Request) -> Response:
        asked = Parameters(request, *CHOICES)
        groups, period = asked.groups(self._registry), asked.period(min(60, self._longest))
        return _json(rows.distributions(self._registry, groups, period, asked.measures()))

    def history(self, request: Request) -> Response:
        pieces = self._history(Parameters(request, *CHOICES, "step", "clip", "edges", "limit"))
        return StreamingResponse(pieces, media_type=_MEDIA_TYPES["json"])

    def export(self, request: Request) -> Response:
        asked = Parameters(request, *CHOICES, "step", "clip", "format")
        return self._download(self._history(asked), asked, "history")

    def alerts(self, request: Request) -> Response:
        asked = Parameters(request, "state", "limit")
        states = asked.text("state", ",".join(STATES)).split(",")
        if not {*states} <= {*STATES}:
            raise ValueError(f"state={quoted(asked.text('state'))} is not among {', '.join(STATES)}")
        self._watch.evaluate_quick()
        return _json(*self._watch.described(states, asked.limit()))

    def exposition(self, request: Request) -> Response:
        encoder, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encoder(self._collector), headers={"Content-Type": content_type})

    def _history(self, asked: Parameters) -> Iterator[str]:
        groups, measures = asked.groups(self._registry), asked.measures()
        period = asked.steps(min(3600, self._longest))
        batches = rows.histories(self._registry, groups, period, measures, asked.limit())
        return export(batches, asked.format(), measures)

    def _download(self, pieces: Iterator[str], asked: Parameters, what: str) -> Response:
        now, period, format = self._registry.clock(), asked.period(1), asked.format()
        end = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(max(min(period.end or now, now), 0)))
        headers = {"Content-Disposition": f'attachment; filename="{asked.file_name(what)}-{end}.{format}"'}
        return StreamingResponse(pieces, headers=headers, media_type=_MEDIA_TYPES[format])


def make_app(
    registry: Registry, traces: Traces, watch: Watch, status: Callable[[], dict[str, Any]]
) -> Starlette:
    api = _Api(registry, watch, status)
    turns = asyncio.Semaphore(_READERS)
    return Starlette(
        routes=[
            Route("/", lambda request: FileResponse(STATIC / "index.html")),
            Route("/api/metrics", api.metrics),
            Route("/api/summary", _in_turn(turns, api.summary)),
            Route("/api/distribution", _in_turn(turns, api.distribution)),
            Route("/api/history", _in_turn(turns, api.history)),
            Route("/api/export", _in_turn(turns, api.export)),
            Route("/api/alerts", api.alerts),
            Route("/api/status", lambda request: _json(status())),
            Route("/metrics", _in_turn(turns, api.exposition)),
            *otlp_routes(traces),
            Route("/static/plotly.min.js", _chart_library),
            Mount("/static", StaticFiles(directory=STATIC)),
        ],
        middleware=[Middleware(GZipMiddleware, minimum_size=2000, compresslevel=1)],
        exception_handlers=dict.fromkeys([HTTPException, ValueError, OSError, OverflowError], _refused),
    )


def _in_turn(
    turns: asyncio.Semaphore, route: Callable[[Request], Response]
) -> Callable[[Request], Awaitable[Response]]:
    """`route`, working only while it has one of `turns`. A client that is slow to read holds none."""

    async def pieces(body: AsyncIterable[Any]) -> AsyncIterator[Any]:
        remaining = aiter(body)
        while True:
            async with turns:
                piece = await anext(remaining, None)
            if piece is None:
                return
            yield piece

    async def answer(request: Request) -> Response:
        async with turns:
            # The dashboard gives up its requests whenever the view changes.
            if await request.is_disconnected():
                return Response(status_code=408)
            response = await run_in_threadpool(route, request)
        if isinstance(response, StreamingResponse):
            response.body_iterator = pieces(response.body_iterator)
        return response

    return answer


def _chart_library(request: Request) -> Response:
    """Plotly's script, which a browser keeps until its version changes."""
    headers = {"ETag": f'"{get_plotlyjs_version()}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(get_plotlyjs(), headers=headers, media_type="text/javascript")


def _prominence(metric: Group) -> tuple[bool, int, int]:
    return metric.kind == "distribution", len(metric.members), sum(series.count for series in metric.members)


def _described(metric: Group) -> rows.Row:
    values: dict[str, set[str]] = {}
    for series in metric.members:
        for key, value in series.labels.items():
            values.setdefault(key, set()).add(value)
    labels = {key: len(values[key]) for key in sorted(values)}
    return {"name": metric.name, "kind": metric.kind, "series": len(metric.members), "labels": labels}


def _sorted(found: list[rows.Row], order: str, measures: Measures) -> list[rows.Row]:
    """By the figure that `order` names, the largest first if a minus precedes it. No data comes last."""
    name, descending = order.removeprefix("-").replace("avg", "mean"), order.startswith("-")
    known = ["labels", *COLUMNS[COLUMNS.index("count") :], "total", "series", *names_of(measures)]
    if not order:
        return found
    if name not in known:
        raise ValueError(f"sort={quoted(order)} is not one of {listed(known, 40)}")
    if name == "labels":
        return sorted(found, key=_label_order, reverse=descending)
    ranked = [row for row in found if flat(row).get(name) is not None]
    ranked.sort(key=lambda row: flat(row)[name], reverse=descending)
    return ranked + [row for row in found if flat(row).get(name) is None]


def _label_order(row: rows.Row) -> tuple[str, list[Any]]:
    """Numbers sort by their value, alone or within text: 9 before 10, and web-9 before web-10."""
    values: list[Any] = []
    for key, text in row["labels"].items():
        if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text):
            values.append((key, ["", float(text)]))
        else:
            parts = re.split("([0-9]+)", text)
            values.append((key, [int(part) if at % 2 else part for at, part in enumerate(parts)]))
    return row["name"], values


def _json(document: Any, total: int | None = None) -> Response:
    headers = {} if total is None else {"X-Total-Count": str(total)}
    return Response(to_json(document), headers=headers, media_type="application/json")


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(request.scope, error.status_code, error.detail, error.headers)
    return refusal(request.scope, 400 if isinstance(error, ValueError) else 500, str(error))

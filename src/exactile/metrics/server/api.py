"""The HTTP routes. Each only reads, and runs in a worker thread."""

import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from exactile._extras import require
from exactile.metrics import readings
from exactile.metrics.aggregator import Aggregator, histories, identity
from exactile.metrics.alerts import read_duration
from exactile.metrics.export import export, to_json
from exactile.metrics.series import KINDS, Distribution, Series
from exactile.metrics.server.guard import refusal
from exactile.metrics.server.histogram import histogram

STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv"}
_FILTERS = ("name", "label", "kind", "id")


def chart_library() -> Path:
    """The script that Plotly's Python package ships."""
    return Path(require("plotly", "serve").__path__[0], "package_data", "plotly.min.js")


class Query:
    """A request's parameters. One that the route doesn't know is refused, never silently ignored."""

    def __init__(self, request: Request, *known: str) -> None:
        self._given = request.query_params
        for name in self._given:
            if name not in known:
                raise ValueError(
                    f"unknown parameter {reprlib.repr(name)}; this route takes {', '.join(known)}"
                )
            if name != "label" and len(self._given.getlist(name)) > 1:
                raise ValueError(f"the parameter {name} is given twice")

    def text(self, name: str, default: str) -> str:
        return self._given.get(name, default)

    def window(self, default: int) -> float:
        return read_duration(self.text("window", str(default)))

    def time(self, name: str) -> float | None:
        try:
            return float(self._given[name]) if self._given.get(name) else None
        except ValueError:
            raise ValueError(
                f"{name}={reprlib.repr(self._given[name])} is not a time in Unix seconds"
            ) from None

    def series(self, metrics: Aggregator) -> list[Series]:
        kind, number = self._given.get("kind"), self._given.get("id")
        if kind not in (None, *KINDS):
            raise ValueError(f"kind={reprlib.repr(kind)} is not one of {', '.join(KINDS)}")
        labels = [label.partition(":")[::2] for label in self._given.getlist("label")]
        if not all(key and value for key, value in labels):
            raise ValueError("write a label as label=key:value")
        return [
            series
            for series in metrics.series(self._given.get("name"))
            if kind in (None, series.kind)
            and number in (None, str(series._id))
            and all(series.labels.get(key) == value for key, value in labels)
        ]


def make_app(metrics: Aggregator, status: Callable[[], dict[str, Any]]) -> Starlette:
    collector, script = metrics.collector(), chart_library()

    def summary(request: Request) -> Response:
        query = Query(request, "window", *_FILTERS)
        window = query.window(60)
        return _json([{**identity(s), "id": s._id, **s._overview(window)} for s in query.series(metrics)])

    def distribution(request: Request) -> Response:
        query = Query(request, "window", *_FILTERS)
        window, rows = query.window(60), []
        for series in query.series(metrics):
            if isinstance(series, Distribution):
                counts, span, _ = series._window(window)
                covers = {
                    "start": span.start,
                    "end": span.end,
                    "relative_error": readings.relative_error(counts),
                }
                rows.append({**identity(series), **covers, **histogram(counts)})
        return _json(rows)

    def rows_of(query: Query, format: str) -> Response:
        batches = histories(query.series(metrics), query.time("start"), query.time("end"), query.window(3600))
        return StreamingResponse(export(batches, format), media_type=_MEDIA_TYPES[format])

    def history(request: Request) -> Response:
        return rows_of(Query(request, "window", "start", "end", *_FILTERS), "json")

    def download(request: Request) -> Response:
        query = Query(request, "format", "window", "start", "end", *_FILTERS)
        format = query.text("format", "json").lower()
        response = rows_of(query, format)
        response.headers["Content-Disposition"] = f'attachment; filename="metrics.{format}"'
        return response

    def exposition(request: Request) -> Response:
        encoder, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encoder(collector), headers={"Content-Type": content_type})

    return Starlette(
        routes=[
            Route("/", lambda request: FileResponse(STATIC / "index.html")),
            Route("/api/summary", summary),
            Route("/api/distribution", distribution),
            Route("/api/history", history),
            Route("/api/export", download),
            Route("/api/alerts", lambda request: _json(metrics.alerts())),
            Route("/api/status", lambda request: _json(status())),
            Route("/metrics", exposition),
            Route(
                "/static/plotly.min.js",
                lambda request: FileResponse(script),
                middleware=[Middleware(GZipMiddleware, compresslevel=1)],
            ),
            Mount("/static", StaticFiles(directory=STATIC)),
        ],
        exception_handlers={ValueError: _bad_request, HTTPException: _http_error},
    )


def _json(document: Any) -> Response:
    return Response(to_json(document), media_type="application/json")


async def _bad_request(request: Request, error: Exception) -> Response:
    return refusal(400, str(error))


async def _http_error(request: Request, error: Any) -> Response:
    return refusal(error.status_code, error.detail, error.headers)

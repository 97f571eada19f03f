"""The command on files, as a whole process, beside Python scripts that use DuckDB and Polars."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from bench.harness import OURS, Row
from bench.processes import Run, alternate, exactile, python, run, scratch

QUANTILES = [0.5, 0.95, 0.99, 0.999]
LOG_FORMAT = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
    '"$http_referer" "$http_user_agent" $request_time'
)
# Splitting at spaces, with quotes respected, spares DuckDB a regular expression over the whole line.
LOG_QUERY = r"""
select regexp_replace(split_part(split_part(request, ' ', 2), '?', 1), '/[0-9]+', '/:id', 'g') as route,
       quantile_cont(seconds, {quantiles})
from read_csv('{path}', delim=' ', quote='"', header=false, auto_detect=false, columns={{
  'address': 'text', 'dash': 'text', 'user': 'text', 'time': 'text', 'zone': 'text', 'request': 'text',
  'status': 'int', 'bytes': 'int', 'referer': 'text', 'agent': 'text', 'seconds': 'double'}})
group by route order by route
"""


def duckdb(query: str) -> list[str]:
    return python(
        "import duckdb, json; duckdb.sql('set enable_progress_bar=false'); "
        f"print(json.dumps([row[-1] for row in duckdb.sql({query!r}).fetchall()]))"
    )


def peers(path: Path) -> dict[str, list[str]]:
    column = f"polars.scan_{path.suffix[1:]}({str(path)!r}).select('ms').collect()['ms']"
    return {
        "DuckDB": duckdb(f"select quantile_cont(ms, {QUANTILES}) from '{path}'"),
        "Polars": python(f"import polars; print([{column}.quantile({QUANTILES}, 'linear')])"),
    }


def row_of(work: str, runs: dict[str, Run]) -> Row:
    ours = [list(row["percentiles"].values()) for row in runs[OURS].json]
    for name in runs.keys() - {OURS}:
        np.testing.assert_allclose(ours, runs[name].json, rtol=1e-9)
    return Row(work, {name: own.seconds for name, own in runs.items()})


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    with scratch() as name:
        folder = Path(name)
        path = folder / "small.csv"
        pl.DataFrame({"ms": range(10, 101, 10)}).write_csv(path)
        row = row_of("A 10-row CSV", alternate({OURS: exactile(path), **peers(path)}, 5))
        yield row.expect(f"under 0.4 s: {row.seconds[OURS]:.2f} s", row.seconds[OURS] < 0.4)
        yield from _csv_rows(folder / "requests.csv", rng)
        yield _log_row(folder / "access.log", rng)

        path = folder / "large.parquet"
        pl.DataFrame({"ms": rng.lognormal(3, 1, 10**8)}).write_parquet(path)
        runs = alternate({OURS: exactile(path), "Polars": peers(path)["Polars"]})
        runs["DuckDB"] = run(peers(path)["DuckDB"])
        yield row_of("4 percentiles of a 100-million-row Parquet file", runs).at_least(1)


def _csv_rows(path: Path, rng: np.random.Generator) -> Iterator[Row]:
    size = 10**7
    routes = pl.Series([f"/api/route{i}" for i in range(50)]).gather(rng.integers(0, 50, size))
    values = rng.lognormal(3, 1, size)
    pl.DataFrame({"route": routes, "ms": values.round(3)}).write_csv(path)
    runs = alternate({OURS: exactile(path, "-c", "ms"), **peers(path)})
    if shutil.which("datamash"):
        # datamash takes only whole percentiles, so its fourth is p90.
        mash = run(["sh", "-c", 'datamash -H -t, perc:50 2 perc:95 2 perc:99 2 perc:90 2 < "$0"', str(path)])
        found = [float(text) for text in mash.output.split()[-1].split(",")]
        np.testing.assert_allclose(found[:3], runs["Polars"].json[0][:3], rtol=1e-9)
    row = row_of("4 percentiles of a 10-million-row CSV", runs).at_least(1)
    if shutil.which("datamash"):
        row.seconds["datamash"] = mash.seconds
        row.at_least(8, "datamash")
    yield row

    grouped = {
        OURS: exactile(path, "--by", "route"),
        "DuckDB": duckdb(f"select route, quantile_cont(ms, {QUANTILES}) from '{path}' group by 1 order by 1"),
        "Polars": python(
            f"import polars as pl; print(pl.scan_csv({str(path)!r}).group_by('route')"
            f".agg(pl.concat_list([pl.col('ms').quantile(q, 'linear') for q in {QUANTILES}]))"
            ".sort('route').collect()['ms'].to_list())"
        ),
    }
    yield row_of("The same, by 50 routes", alternate(grouped))

    pl.DataFrame({"ms": values}).write_csv(path)
    runs = alternate({OURS: exactile(path), **peers(path)})
    yield row_of("A CSV of 10 million 17-digit numbers", runs).at_least(1)


def _log_row(path: Path, rng: np.random.Generator) -> Row:
    size = 5 * 10**6
    kinds = pl.Series(
        ["users", "orders", "items", "carts", "pages", "posts", "files", "teams", "tasks", "notes"]
    )
    fields = pl.DataFrame(
        {
            "kind": kinds.gather(rng.integers(0, 10, size)),
            "id": rng.integers(1, 10**6, size),
            "ms": rng.lognormal(3, 1, size).astype(int),
        }
    )
    line = pl.format(
        '10.0.0.{} - - [30/Mar/2025:12:00:00 +0000] "GET /api/{}/{}?page=2 HTTP/1.1" 200 {} "-" '
        '"Mozilla/5.0 (X11; Linux x86_64)" {}.{}',
        pl.col("id") % 256, "kind", "id", pl.col("id") % 9000,
        pl.col("ms") // 1000, (pl.col("ms") % 1000).cast(str).str.zfill(3),
    )  # fmt: skip
    fields.select(line).write_csv(path, include_header=False, quote_style="never")
    commands = {
        OURS: exactile(path, "--log-format", LOG_FORMAT, "-c", "request_time", "--by", "path", "--routes"),
        "DuckDB": duckdb(LOG_QUERY.format(path=path, quantiles=QUANTILES)),
    }
    return row_of("A 5-million-line access log, by route", alternate(commands)).at_least(1)

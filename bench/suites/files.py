"""The command on files, as a whole process, beside Python scripts that use DuckDB and Polars."""

import gzip
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from bench.harness import OURS, Row
from bench.processes import Run, alternate, exactile, python, run, scratch

QUANTILES = [0.5, 0.95, 0.99, 0.999]


def duckdb(query: str) -> list[str]:
    return python(
        "import duckdb, json; duckdb.sql('set enable_progress_bar=false'); "
        f"print(json.dumps([row[-1] for row in duckdb.sql({query!r}).fetchall()]))"
    )


def peers(path: Path) -> dict[str, list[str]]:
    kind = path.suffixes[0][1:].replace("jsonl", "ndjson")
    column = f"polars.scan_{kind}({str(path)!r}).select('ms').collect()['ms']"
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
        row = row_of("A 10-row CSV", alternate({OURS: exactile(path), **peers(path)}))
        yield row.at_least(2)
        yield from _csv_rows(folder / "requests.csv", rng)
        yield from _everyday_rows(folder, rng)
        yield _json_row(folder / "requests.jsonl", rng)
        yield _durations_row(folder / "durations.csv", rng)

        path = folder / "large.parquet"
        pl.DataFrame({"ms": rng.lognormal(3, 1, 10**8)}).write_parquet(path)
        runs = alternate({OURS: exactile(path), "Polars": peers(path)["Polars"]})
        runs["DuckDB"] = run(peers(path)["DuckDB"])
        yield row_of("4 percentiles of a 100-million-row Parquet file", runs).at_least(2, "Polars")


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
    row = row_of("4 percentiles of a 10-million-row CSV", runs).at_least(2)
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
    yield row_of("The same, by 50 routes", alternate(grouped)).at_least(2)

    pl.DataFrame({"ms": values}).write_csv(path)
    runs = alternate({OURS: exactile(path), **peers(path)})
    yield row_of("A CSV of 10 million 17-digit numbers", runs).at_least(2)


def _everyday_rows(folder: Path, rng: np.random.Generator) -> Iterator[Row]:
    size = 3 * 10**6
    table = pl.DataFrame(
        {"status": rng.choice([200, 404, 500], size), "ms": rng.lognormal(3, 1, size).round(3)}
    )
    table[: size // 10].write_csv(folder / "hour.csv")
    table[: size // 10].write_parquet(folder / "hour.parquet")
    (folder / "day.csv.gz").write_bytes(gzip.compress(table.write_csv().encode(), 1))
    for index in range(1000):
        table.slice(200 * index, 200).write_csv(folder / f"part-{index}.csv")
    for work, name in [
        ("A CSV of 300,000 rows", "hour.csv"),
        ("A Parquet file of 300,000 rows", "hour.parquet"),
        ("A gzipped CSV of 3 million rows", "day.csv.gz"),
        ("1,000 CSV files of 200 rows", "part-*.csv"),
    ]:
        runs = alternate({OURS: exactile(folder / name, "-c", "ms"), **peers(folder / name)})
        yield row_of(work, runs).at_least(1)


def _json_row(path: Path, rng: np.random.Generator) -> Row:
    size = 5 * 10**6
    records = {
        "time": pl.Series(["2025-03-30T12:00:00.000Z"]).gather(np.zeros(size, int)),
        "route": pl.Series([f"/api/route{i}" for i in range(50)]).gather(rng.integers(0, 50, size)),
        "status": rng.choice([200, 404, 500], size),
        "ms": rng.lognormal(3, 1, size).round(3),
    }
    pl.DataFrame(records).write_ndjson(path)
    runs = alternate({OURS: exactile(path, "-c", "ms"), **peers(path)})
    return row_of("4 percentiles of 5 million JSON Lines", runs).at_least(2)


def _durations_row(path: Path, rng: np.random.Generator) -> Row:
    """As Go prints them, each in the unit that suits it."""
    micro = pl.col("us")
    text = (
        pl.when(micro < 1000)
        .then(pl.format("{}\N{MICRO SIGN}s", micro))
        .when(micro < 10**6)
        .then(pl.format("{}ms", (micro / 1000).round(3)))
        .otherwise(pl.format("{}s", (micro / 10**6).round(6)))
    )
    pl.DataFrame({"us": rng.lognormal(9, 2, 5 * 10**6).astype(int)}).select(took=text).write_csv(path)
    seconds = (
        "case when suffix(took, 'ms') then took[:-3]::double / 1e3 "
        "when suffix(took, '\N{MICRO SIGN}s') then took[:-3]::double / 1e6 else took[:-2]::double end"
    )
    table = f"read_csv('{path}', auto_detect=false, header=true, columns={{'took': 'text'}})"
    commands = {
        OURS: exactile(path),
        "DuckDB": duckdb(f"select quantile_cont({seconds}, {QUANTILES}) from {table}"),
    }
    return row_of("A CSV of 5 million durations such as 12.5ms", alternate(commands)).at_least(1)

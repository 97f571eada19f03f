"""`python tools/smoke.py [EXTRA]` does the main job, or one extra's, with an installed exactile.

It needs nothing but the package, and writes its files in the current folder.
"""

import json
import os
import re
import socket
import subprocess
import sys
import sysconfig
import time
from fractions import Fraction
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from urllib.request import urlopen

import numpy as np

import exactile as ex
from exactile import schedules
from exactile.metrics import Aggregator

COMMAND = str(Path(sysconfig.get_path("scripts"), "exactile"))
VALUES = list(range(10, 101, 10))
RATE = ex.Curve([(0, 0), (1000, 0.5)])


def exactile(*arguments: str) -> str:
    return subprocess.check_output([COMMAND, *arguments], encoding="utf-8")


def plain() -> None:
    import pyarrow.parquet

    assert ex.percentile([3, 0, 1, 2], 50, exact=True) == Fraction(3, 2)
    shuffled = np.random.default_rng(1).permutation(1_000_000).astype(float)
    assert ex.percentile(shuffled, [50, 99]).tolist() == [499_999.5, 989_999.01]
    assert ex.percentile_by([1, 2, 3, 5], ["a", "a", "b", "b"], 50).values.tolist() == [1.5, 4]
    assert ex.rolling([1, 3, 8, 4], 2).median()[1:].tolist() == [2, 5.5, 6]
    assert ex.iqr(VALUES) == 45
    assert RATE(300) == 0.15
    pyarrow.parquet.write_table(pyarrow.table({"ms": VALUES}), "values.parquet")
    for name in ("values.csv", "values.parquet"):
        (row,) = json.loads(exactile(name, "--format", "json"))
        assert row["percentiles"] == {"50": 55, "95": 95.5, "99": 99.1, "99.9": 99.91}
        assert "95.5" in exactile(name)
    assert "staircase" in exactile("cases", "list")
    assert ex.__version__ == version("exactile")


def plot() -> None:
    exactile("values.csv", "--plot", "values.png")
    exactile("schedule", "0:0", "1000:0.5", "--plot", "schedule.png")
    assert all(Path(name).read_bytes().startswith(b"\x89PNG") for name in ("values.png", "schedule.png"))


def prometheus() -> None:
    import prometheus_client

    metrics, registry = Aggregator(), prometheus_client.CollectorRegistry()
    for value in VALUES:
        metrics.distribution("ms").observe(value)
    registry.register(metrics.collector(window=300))
    assert b'ms{quantile="0.95"} 95.5' in prometheus_client.generate_latest(registry)


def serve() -> None:
    command = [COMMAND, "serve", "--port", "0", "--statsd-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            ports = (port for line in server.stdout for port in re.findall(r"//127\.0\.0\.1:(\d+)", line))
            url, statsd_port = f"http://127.0.0.1:{next(ports)}", int(next(ports))
            with socket.socket(type=socket.SOCK_DGRAM) as sender:
                sender.sendto("".join(f"ms:{v}|ms\n" for v in VALUES).encode(), ("127.0.0.1", statsd_port))
            deadline = time.monotonic() + 60
            while b'ms{quantile="0.95"} 95.5' not in urlopen(f"{url}/metrics").read():
                assert time.monotonic() < deadline
                time.sleep(0.1)
            scripts = re.findall(r'src="/?([^"]+)"', urlopen(url).read().decode())
            assert scripts
            assert all(urlopen(f"{url}/{script}").read() for script in scripts)
        finally:
            server.terminate()


def dask() -> None:
    import dask.array
    import dask.dataframe

    array = dask.array.from_array(np.array(VALUES), chunks=3)
    assert ex.percentile(array, 95) == ex.percentile(dask.dataframe.from_dask_array(array), 95) == 95.5


def pandas() -> None:
    import pandas as pd

    import_module("exactile.pandas")
    assert pd.DataFrame({"route": "/", "ms": VALUES}).groupby("route").ms.ex.quantile(0.95).tolist() == [95.5]


def polars() -> None:
    import polars as pl

    import_module("exactile.polars")
    log = pl.DataFrame({"route": "/", "ms": VALUES})
    assert log.group_by("route").agg(pl.col("ms").ex.quantile(0.95, "linear")).rows() == [("/", 95.5)]


def xarray() -> None:
    import xarray as xr

    import_module("exactile.xarray")
    assert xr.DataArray(VALUES, dims="time").ex.median("time").item() == 55


def duckdb() -> None:
    import duckdb

    import_module("exactile.duckdb").register(connection := duckdb.connect())
    assert connection.sql("select exact_quantile(x, 0.95) from range(10, 101, 10) t(x)").fetchall() == [
        (95.5,)
    ]


def torch() -> None:
    import torch

    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1)
    scheduler = schedules.to_torch(RATE, optimizer)
    optimizer.step()
    scheduler.step()
    assert scheduler.get_last_lr() == [0.0005]


def optax() -> None:
    import jax

    assert jax.jit(schedules.to_optax(RATE))(500) == 0.25


def keras() -> None:
    os.environ["KERAS_BACKEND"] = "jax"
    assert schedules.to_keras(RATE)(500) == 0.25


# `make check-install` asks for each extra in pyproject.toml by name.
EXTRAS = (plot, prometheus, serve, dask, pandas, polars, xarray, duckdb, torch, optax, keras)
JOBS = {job.__name__: job for job in (plain, *EXTRAS)}

if __name__ == "__main__":
    (job,) = sys.argv[1:] or ["plain"]
    Path("values.csv").write_text("ms\n" + "".join(f"{value}\n" for value in VALUES), "utf-8")
    JOBS[job]()
    print(f"  {job} works on Python {sys.version.split()[0]} with NumPy {np.__version__}")

"""The command on 100 million rows with --memory 128MB, against itself with ample memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.harness import OURS, Row
from bench.processes import alternate, exactile, run, scratch

SIZE = 10**8
PEAK_LIMIT = 500e6
# The allocators' timing moves the peak by a few percent from one run to the next.
NOISE = 1.05


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    values, keys = rng.lognormal(3, 1, SIZE), rng.integers(0, 1000, SIZE, np.int32)
    users = rng.integers(0, 10**6, SIZE, np.int32)
    with scratch() as folder:
        path = Path(folder) / "large.parquet"
        pq.write_table(pa.table({"ms": values, "route": keys, "user": users}), path, use_dictionary=["route"])
        # With --under every value is held, which is what is timed here.
        for work, options, own in [
            ("ungrouped", ["--under", 100], values),
            ("in 1,000 groups", ["--by", "route"], values[keys == 0]),
            ("in a million groups", ["--by", "user", "--sort", "missing", "--top", 10], values[users == 0]),
        ]:
            options = ["-c", "ms", *options, "--memory"]
            commands = {
                OURS: exactile(path, *options, "128MB"),
                "ample memory": exactile(path, *options, "8GB"),
            }
            runs = alternate(commands, 1)
            tight, ample = runs.values()
            assert tight.json == ample.json
            np.testing.assert_allclose(
                list(tight.json[0]["percentiles"].values()),
                np.percentile(own, [50, 95, 99, 99.9]),
                rtol=1e-12,
            )
            doubled = run(exactile(path, path, *options, "128MB")).peak_bytes
            row = Row(f"100 million rows with --memory 128MB, {work}", {OURS: tight.seconds})
            row.within(2, ample.seconds, "the time with ample memory")
            row.expect(
                "under 500 MB", tight.peak_bytes < PEAK_LIMIT, f"peak memory {tight.peak_bytes / 1e6:.0f} MB"
            )
            yield row.expect(
                "no higher at twice the rows",
                doubled <= NOISE * tight.peak_bytes,
                f"{doubled / 1e6:.0f} MB at twice the rows",
            )

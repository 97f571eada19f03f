"""A large Parquet file is sieved while it is read, and gives the answers that holding it does."""

import functools
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from exactile import describe
from exactile.tables.aggregate.sieving import SievedColumn
from exactile.tables.read.batches import Reading
from exactile.tables.scan import scan
from tables.expected import PERCENTILES, assert_groups

RUN, RUNS = 150, 40


@pytest.fixture
def reads(monkeypatch):
    """Whether each reading of a file may be sieved. A few thousand rows make a batch."""
    found = []

    def small(*arguments):
        found.append(Reading(*arguments, batch_bytes=8))
        return found[-1]

    monkeypatch.setattr(scan, "Reading", small)
    monkeypatch.setattr("exactile.tables.read.parquet._USUAL_TASK_BATCHES", 0)
    return found


def write(path, values, absent=None, **others):
    pq.write_table(pa.table({"v": pa.array(values, mask=absent), **others}), path, row_group_size=RUN)
    return path


def with_incident(rng, size):
    """Only the batches that are sampled are as usual."""
    is_sampled = np.isin(np.arange(size) // RUN, np.arange(12) * (RUNS - 1) // 11)
    return np.where(is_sampled, rng.random(size), 0.7)


DATA = {
    "floats": (lambda rng, size: rng.standard_cauchy(size), 1),
    "float32": (lambda rng, size: rng.random(size, np.float32), 1),
    "ties": (lambda rng, size: rng.integers(-2, 3, size), 1),
    "unsigned": (lambda rng, size: rng.integers(0, 9, size, np.uint64), 1),
    "sorted": (lambda rng, size: np.arange(size), 1),
    "incident": (with_incident, 2),
}


@pytest.mark.parametrize("data", DATA)
def test_answers(tmp_path, reads, monkeypatch, data):
    (make, read_count), rng = DATA[data], np.random.default_rng(1)
    values, absent = make(rng, RUN * RUNS), rng.random(RUN * RUNS) < 0.05
    absent[RUN : 2 * RUN] = True
    asked, ranked = [], SievedColumn.ranked
    monkeypatch.setattr(SievedColumn, "ranked", lambda *given: asked.append(1) or ranked(*given))
    path = write(tmp_path / "t.parquet", values, absent)
    found = describe(path, p=PERCENTILES, memory="64KB", histograms=True).rows
    assert asked
    assert len(reads) == read_count
    assert found[0]["missing"] == absent.sum()
    assert_groups(found, {None: list(map(Fraction, values[~absent].tolist()))})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"where": "k<3"},
        {"where": "k>9"},
        {"column": "v-k"},
        {"confidence": 99},
        {"method": "excel.exc", "exact": True},
    ],
)
def test_the_same_as_a_table_in_memory(tmp_path, reads, options):
    rng = np.random.default_rng(2)
    values = np.where(rng.random(RUN * RUNS) < 0.01, np.nan, rng.normal(size=RUN * RUNS))
    path = write(tmp_path / "t.parquet", values, k=rng.integers(0, 5, len(values)))
    ask = functools.partial(describe, p=[0, 50, 99.9], **options)
    assert ask(path).rows == ask(pq.read_table(path)).rows

import hashlib
import json

import pytest

from exactile import cases


@pytest.fixture
def fields():
    """The JSON object of a sound record, to be changed."""
    return cases.load("staircase")[0].fields


@pytest.fixture
def saved(tmp_path):
    def save(fields, name="record.json"):
        (tmp_path / name).write_text(json.dumps(fields))
        return tmp_path / name

    return save


@pytest.fixture
def with_source(fields, saved):
    """Saves the record with other source for its stages, rightly hashed."""

    def save(source, stages=("broken",)):
        for stage in stages:
            digest = hashlib.sha256(source.encode()).hexdigest()
            fields["implementations"][stage] = {"source": source, "sha256": digest}
        return saved(fields)

    return save

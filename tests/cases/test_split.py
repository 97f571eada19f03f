import json
import random

import pytest

from command import in_this_process
from exactile import cases


def record(name, family=None, group=None):
    return cases.Record({"id": str(name), "family": family, "evaluation_group": group})


def ids(records, **options):
    return [[member.id for member in side] for side in cases.split(records, **options)]


@pytest.mark.parametrize("seed", range(20))
def test_no_key_is_on_both_sides(seed):
    chance = random.Random(seed)
    keys = [None] * 60 + [str(number) for number in range(90)]
    records = [record(index, chance.choice(keys), chance.choice(keys)) for index in range(100)]
    train, test = cases.split(records, test_share=0.3, seed=seed)
    assert sorted(train + test, key=lambda member: int(member.id)) == records
    assert 25 <= len(test) <= 35
    for key in ("family", "evaluation_group"):
        assert {r.fields[key] for r in train} & {r.fields[key] for r in test} <= {None}
    assert ids(chance.sample(records, 100), test_share=0.3, seed=seed) == ids(
        records, test_share=0.3, seed=seed
    )


def test_a_long_chain_stays_together():
    chain = [record(index, f"f{index // 2}", f"g{(index + 1) // 2}") for index in range(5000)]
    assert sorted(map(len, ids([*chain, record("alone")], test_share=0.5))) == [1, 5000]


@pytest.mark.parametrize("missing", [None, ""])
def test_a_missing_key_links_nothing(missing):
    records = [record(index, missing, missing) for index in range(10)]
    assert list(map(len, ids(records, test_share=0.5))) == [5, 5]
    assert len({str(ids(records, test_share=0.5, seed=seed)) for seed in range(5)}) > 1


def test_a_family_is_not_an_evaluation_group_of_the_same_name():
    assert list(map(len, ids([record(1, family="x"), record(2, group="x")]))) == [1, 1]


def test_the_command_splits_a_folder(saved, tmp_path):
    for index in range(10):
        saved({"id": f"r{index}", "family": f"f{index // 2}"}, f"{index}.json")
    sets = json.loads(in_this_process("cases", "split", tmp_path, "--seed", 3, "--format", "json").stdout)
    assert [sets["train"], sets["test"]] == ids(tmp_path, seed=3)
    assert len(sets["test"]) == 2
    assert in_this_process("cases", "split", tmp_path, "--test-share", 20).returncode == 2

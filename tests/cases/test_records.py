import contextlib
import copy
import json
import random
import re
from pathlib import Path

import pytest

from command import in_this_process
from exactile import cases
from exactile.cli.cases import command

REMOVE = object()


def changed(fields, path, value):
    holder = fields = copy.deepcopy(fields)
    for key in path[:-1]:
        holder = holder[key]
    if value is REMOVE:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return fields


def paths(item, path=()):
    children = item.items() if isinstance(item, dict) else enumerate(item) if isinstance(item, list) else ()
    return [found for key, child in children for found in [(*path, key), *paths(child, (*path, key))]]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("id", REMOVE),
        ("id", 7),
        ("id", " "),
        ("family", ["a"]),
        ("variant", "1"),
        ("format_version", 2),
        ("implementations", REMOVE),
        ("implementations", []),
        ("implementations.broken", REMOVE),
        ("implementations.broken", "print()"),
        ("implementations.attempt.source", REMOVE),
        ("implementations.attempt.sha256", 5),
        ("verification.broken", REMOVE),
        ("verification.fixed.exit_code", True),
        ("verification.fixed.observations", {}),
        ("verification.fixed.observations[2]", 3),
        ("verification.fixed.observations[1].expected", REMOVE),
        ("verification.fixed.observations[1].passed", "yes"),
        ("provenance", json.loads("[" * 150 + "]" * 150)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_field_is_named(fields, saved, field, value):
    path = [int(key) if key.isdigit() else key for key in re.findall(r"\w+", field)]
    with pytest.raises(ValueError, match=re.escape(f"record.json: {field} ")):
        cases.verify(saved(changed(fields, path, value)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "not JSON"), (b"\xff\x00{", "not JSON"), (b"[]", "JSON object"), (b"[" * 10**5, "nested")],
    ids=["empty", "binary", "list", "deep"],
)
def test_a_file_that_is_no_record_gets_one_line(tmp_path, content, cause):
    (tmp_path / "a.json").write_bytes(content)
    done = in_this_process("cases", "verify", tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
    assert "a.json" in done.stderr


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "a.json").write_bytes(b" " * (2**24 + 1))
    with pytest.raises(ValueError, match="16 MiB"):
        cases.load(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_saved_on_windows_reads_the_same(fields, tmp_path, encoding):
    (tmp_path / "A.JSON").write_text(json.dumps(fields, indent=2), encoding, newline="\r\n")
    assert cases.load(tmp_path)[0].fields == fields


def test_a_near_miss_of_an_id_is_suggested():
    with pytest.raises(ValueError, match="did you mean float-rank"):
        cases.load("float_rank")


def test_a_record_of_version_1_still_verifies():
    [result] = cases.verify(Path(__file__).with_name("version_1.json"))
    assert result.ok
    assert {name: stage.exit_code for name, stage in result.stages.items()} == {"broken": 1, "fixed": 0}


def test_damaged_records_are_shown_or_refused(fields, tmp_path, capsys):
    chance, file = random.Random(1), tmp_path / "damaged.json"
    junk = [REMOVE, None, True, -1, 1e400, "", "\ud800\x1b[2J", [], [[]], {}, {"source": 1}, [{"check": 1}]]
    shown = 0
    for _ in range(600):
        damaged = fields
        for _ in range(chance.randint(1, 3)):
            damaged = changed(damaged, chance.choice(paths(damaged)), chance.choice(junk))
        content = bytearray(json.dumps(damaged).encode())
        if chance.random() < 0.3:
            start = chance.randrange(len(content))
            content[start : start + chance.randint(0, 40)] = chance.randbytes(chance.randint(0, 3))
        file.write_bytes(content)
        with contextlib.suppress(ValueError):
            for job in ("split", "list", "show"):
                command.main([job, str(file)], standalone_mode=False)
            shown += 1
        assert "\x1b" not in capsys.readouterr().out
    assert 50 < shown < 550


def test_show_has_the_contract_cause_differences_and_fixtures(fields):
    printed = " ".join(in_this_process("cases", "show", "staircase").stdout.split())
    for part in (fields["contract"], fields["root_cause"], "--- broken +++ attempt", "- return first"):
        assert part in printed
    assert "warm-up 4 1 FAIL 1 FAIL 4.0" in printed


def test_show_says_that_a_repair_is_withheld(published):
    assert "fixed stage is withheld" in in_this_process("cases", "show", published / "FA-99111.json").stdout

"""--follow, --since and --until."""

import datetime as dt
import itertools
import json
import os
import signal
import subprocess
import sys

import pytest

from exactile import compare_files, describe

TIMED = "t,ms\n2025-03-03T09:00:00Z,1\n2025-03-03T10:00:00Z,2\n2025-03-03T11:00:00Z,3\n"
posix = pytest.mark.skipif(
    sys.platform == "win32", reason="a test can't press Ctrl-C or rename an open file there"
)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"since": "2025-03-03T10:00"}, (2, 3)),
        ({"until": "2025-03-03 11:00"}, (1, 2)),
        ({"since": "2025-03-03T11:00", "until": "2025-03-03T12:00", "timezone": "Europe/Berlin"}, (2, 2)),
        ({"since": dt.date(2025, 3, 3), "until": dt.datetime(2025, 3, 3, 10, tzinfo=dt.UTC)}, (1, 1)),
        ({"until": "now", "every": "1d"}, (1, 3)),
    ],
)
def test_since_and_until(rows, options, kept):
    (row,) = rows(TIMED, time="t", **options)
    assert (row["min"], row["max"]) == kept


@pytest.mark.parametrize("ago", ["2h", "2h ago", "120 minutes", dt.timedelta(hours=2)])
def test_a_duration_is_before_now(rows, ago):
    now = int(dt.datetime.now(dt.UTC).timestamp())
    text = f"t,ms\n{now - 3 * 3600},1\n{now - 3600},2\n"
    assert [rows(text, time="t", **{side: ago})[0]["max"] for side in ("since", "until")] == [2, 1]


def test_a_comparison_takes_them_too(save):
    (row,) = compare_files(save(TIMED), save(TIMED), time="t", since="2025-03-03T11:00", p=50).rows
    assert row["before"] == row["after"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "1h"}, "need a column of times"),
        ({"time": "t", "since": "14:00"}, "neither a time nor a duration"),
        ({"time": "t", "since": "99999999w"}, "outside the years"),
        ({"time": "t", "until": "9999-12-31"}, "outside the years 1678 to 2261; leave it out"),
        ({"time": "t", "since": "1h", "until": "2h"}, "is not before"),
        ({"time": "t", "since": "1h", "keep_empty": True}, "every="),
    ],
)
def test_bad_stretches(rows, options, message):
    with pytest.raises(ValueError, match=message):
        rows(TIMED, **options)


@posix
@pytest.mark.parametrize(
    ("header", "line"), [("k,ms\n", "a,{}\n"), ("", '{{"k": "a", "ms": {}}}\n'), ("", "k=a ms={}\n")]
)
def test_a_log_is_followed_through_rotation_and_truncation(save, monkeypatch, header, line):
    monkeypatch.setattr("exactile.tables.describing.monotonic", itertools.count().__next__)
    path, seen = save(header + line.format(1) + line.format(2), "live.log"), []

    def append(text):
        with open(path, "a") as log:
            log.write(text)

    def rotate():
        append(line.format(40)[-2:])
        os.rename(path, path.with_suffix(".1"))
        append(header + line.format(5))

    steps = {
        2: lambda: append(line.format(3) + line.format(40)[:-2]),
        3: rotate,
        5: lambda: path.write_text(header + line.format(6) + line.format(7) + line.format(900)[:-2]),
        7: lambda: signal.raise_signal(signal.SIGINT),
    }

    def look(result):
        seen.append(count := result.rows[0]["count"])
        steps.pop(count, lambda: None)()

    (row,) = describe(path, "ms", by="k", follow=look).rows
    assert (row["count"], row["mean"], seen[:2]) == (7, 64 / 7, [2, 3])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@posix
def test_a_pipe_is_followed_until_ctrl_c():
    command = [sys.executable, "-m", "exactile", "--follow", "-p", "50"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write("1\n2\n3\n9")
        process.stdin.flush()
        first = [process.stdout.readline() for _ in range(4)]
        process.send_signal(signal.SIGINT)
        assert process.stdout.readlines() == first[:3]
    assert (first[2].split(), process.returncode) == (["value", "3", "0", "1", "3", "2", "2"], 0)


def test_a_followed_pipe_may_end():
    command = [sys.executable, "-m", "exactile", "--follow", "--format", "json", "--memory", "1MB"]
    result = subprocess.run(command, input="1\n" * 500_000 + "2", capture_output=True, text=True, check=True)
    (row,) = json.loads(result.stdout)
    assert (row["count"], row["max"]) == (500_001, 2)


@posix
def test_a_rotated_file_needs_no_last_newline(save, monkeypatch):
    monkeypatch.setattr("exactile.tables.describing.monotonic", itertools.count().__next__)
    path = save("ms\n10\n20", "live.log")

    def look(result):
        if result.rows[0]["max"] == 30:
            signal.raise_signal(signal.SIGINT)
        elif not path.with_suffix(".1").exists():
            os.rename(path, path.with_suffix(".1"))
            path.write_text("ms\n30\n")

    assert describe(path, "ms", follow=look).rows[0]["count"] == 3


@posix
@pytest.mark.parametrize(
    ("before", "after", "total", "lost"),
    [
        ("k,ms\na,1\na,9", "00\na,5\n", 906, None),
        ("k,ms\na,1\na,900", "\na,5\n", 906, None),
        ('{"ms": 1}\n{"m', '\0\0\0s": 900}\n{"ms": 5}\n', 906, None),
        ("k=a ms=1\nk=a ms=9", "00\nk=a ms=5\n", 906, None),
        ("k,ms\na,1\na,9", "k,ms\na,5\n", 6, "'a,9'"),
        ("k,ms\na,1\na,9", "a,5\n", 6, "'a,9'"),
        ("1\n9", "00\n5\n", 6, "'9|00'"),
    ],
)
def test_a_line_goes_on_after_truncation(save, monkeypatch, before, after, total, lost):
    monkeypatch.setattr("exactile.tables.describing.monotonic", itertools.count().__next__)
    path = save(before, "live.log")

    def look(result):
        if result.rows[0]["count"] == 1:
            path.write_text(after)
        else:
            signal.raise_signal(signal.SIGINT)

    result = describe(path, follow=look)
    assert result.rows[0]["mean"] == total / result.rows[0]["count"]
    assert [note.partition("cut: ")[2] for note in result.notes if "truncation" in note] == (
        [lost] if lost else []
    )

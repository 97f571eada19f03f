"""The command itself, in a child process."""

import contextlib
import csv
import gzip
import io
import json
import os
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from command import exactile
from exactile import describe
from exactile.cli.main import SUBCOMMANDS

COMMAND = [sys.executable, "-m", "exactile"]
TENS = "".join(f"{n}\n" for n in range(10, 101, 10))


def test_table():
    assert exactile(stdin=TENS).stdout.splitlines() == [
        "column  count  missing  min  max  mean  p50   p95   p99  p99.9",
        "------  -----  -------  ---  ---  ----  ---  ----  ----  -----",
        "value      10        0   10  100    55   55  95.5  99.1  99.91",
    ]


def test_a_plain_run_loads_only_what_it_needs():
    code = (
        "import atexit, sys, exactile.cli; atexit.register(lambda: print(*sys.modules)); exactile.cli.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], input=TENS, capture_output=True, text=True, check=True
    )
    unneeded = {"difflib", "html", "pyarrow", "rich", "exactile.curves", "exactile.columns.values"}
    assert {"exactile.tables", *unneeded} & set(done.stdout.split()) == {"exactile.tables"}


def test_public_names_are_there_before_their_first_use():
    code = "import exactile as ex; assert {*ex.__all__} <= {*dir(ex)}; ex.Curve; from exactile import *"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_json():
    printed = exactile("-", "-p", "95", "-p", "100/3", "--exact", "--format", "json", stdin=TENS).stdout
    assert json.loads(printed) == [
        {
            "column": "value",
            "group": {},
            "count": 10,
            "missing": 0,
            "min": 10,
            "max": 100,
            "mean": 55,
            "percentiles": {"95": "191/2", "100/3": "40"},
        }
    ]


def test_a_long_result(save):
    path = save("k,v\n" + "".join(f"{n},{n}\n" for n in range(12_000)))
    assert json.loads(exactile(path, "--by", "k", "--format", "json").stdout) == describe(path, by="k").rows
    lines = exactile(path, "--by", "k").stdout.splitlines()
    assert (len(lines), len(set(map(len, lines)))) == (12_002, 1)
    with subprocess.Popen(
        [*COMMAND, path, "--by", "k"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


def test_binary_formats_on_standard_input():
    pq.write_table(pa.table({"v": [1, 2, 6]}), parquet := io.BytesIO())
    for data in (parquet.getvalue(), gzip.compress(b"1\n2\n6\n")):
        done = subprocess.run([*COMMAND, "--format", "json"], input=data, capture_output=True, check=True)
        assert json.loads(done.stdout)[0]["mean"] == 3


def test_text_stays_text(save):
    path = save('k,"a""; [b]"\n=1+1,-1\n[red]a|*b*\x1b[2J,2\n')
    options = [path, "--by", "k", "-c", 'a"; [b]', "--format"]
    assert "[red]a|*b*\\x1b[2J" in exactile(*options, "table").stdout
    assert r"| \[red\]a\|\*b\*\\x1b\[2J |" in exactile(*options, "markdown").stdout
    assert list(csv.reader(exactile(*options, "csv").stdout.splitlines()))[1][:5] == [
        'a"; [b]',
        "'=1+1",
        "1",
        "0",
        "-1",
    ]


@pytest.mark.parametrize(
    ("text", "check", "status"),
    [(TENS, "p95<96", 0), (TENS, "p95<95.5", 1), ("v\n", "p95<96", 1), ("", "p95<96", 1)],
)
def test_check(text, check, status):
    done = exactile("--check", check, stdin=text)
    assert (done.returncode, "check failed" in done.stderr) == (status, bool(status))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "cannot read absent.csv: "),
        (["no/*.csv"], "no file has or matches"),
        (["-c", "other"], "no column 'other'; its columns are 'value'"),
        (["-p", "101"], "101"),
        (["--method", "exel"], "excel"),
        (["--format", "xml"], "'xml'"),
        (["--plot", "a.bmp"], ".png"),
    ],
)
def test_bad_input_is_one_line(arguments, cause):
    done = exactile(*arguments, stdin=TENS)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_help_and_version():
    text = exactile("--help").stdout
    assert all(f"  {name} " in text for name in [*SUBCOMMANDS, "--memory", "--log-format", "exactile"])
    assert exactile("--version").stdout.startswith("exactile 0.")


def test_a_small_file_loads_no_large_library(save):
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], save(TENS)], capture_output=True, text=True
    ).stderr
    assert "numpy" in imported
    assert not [name for name in (" pyarrow", " pandas", " rich", " matplotlib") if name in imported]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_progress_on_a_terminal():
    ours, theirs = os.openpty()
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": {**os.environ, "TERM": "xterm"}}
    with subprocess.Popen(COMMAND, stderr=theirs, **options) as child:
        os.close(theirs)
        child.stdin.write(b"1\n" * 600_000)
        time.sleep(0.7)
        assert b"600001" in child.communicate(b"2\n")[0]
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while block := terminal.read(4096):
            shown += block
    assert b"Reading" in shown


@pytest.mark.parametrize(
    "options", [{}, {"by": "k"}, {"time": "t", "every": "1m", "by": "k"}, {"where": "v=0", "p": 100}]
)
def test_plot(save, tmp_path, options):
    matplotlib = pytest.importorskip("matplotlib")
    text = "t,k,v\n" + "".join(f"{1_700_000_000 + n},$\\bad{n % 2}$,{n**3}\n" for n in range(200)) + ",,inf\n"
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        describe(save(text), "v", plot=tmp_path / "plot.svg", **options)
    drawing = (tmp_path / "plot.svg").read_text()
    assert all(text in drawing for text in ["Distribution of v", "Tail of v", f"p{options.get('p', 95)}"])
    assert ("$\\bad1$" in drawing) == ("by" in options)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a device that is always full")
@pytest.mark.parametrize("ending", [">&-", "> /dev/full", "--plot full.pdf"])
def test_output_that_cannot_be_written(tmp_path, ending):
    (tmp_path / "full.pdf").symlink_to("/dev/full")
    command = f"echo 1 | {sys.executable} -m exactile {ending}"
    result = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr[:10], result.stderr.count("\n")) == (2, "exactile: ", 1)

import contextlib
import os
import socket
import sqlite3
import sys
import tempfile

import pytest

from command import exactile
from exactile import cases
from exactile.audit import audit
from exactile.cases import isolation
from exactile.cases.sandbox import Child, ChildLimitError, TimeLimitError


@pytest.fixture(params=["auto", "off"], ids=["bubblewrap", "plain"])
def jailed(request, monkeypatch):
    monkeypatch.setenv("EXACTILE_SANDBOX", request.param)
    if request.param == "auto" and sys.platform != "linux":
        pytest.skip("bubblewrap is for Linux")
    if request.param == "auto" and not isolation().startswith("bubblewrap"):
        pytest.skip("bubblewrap is missing or can't run here")
    return request.param == "auto"


def run(code, seconds=30):
    with Child([sys.executable, "-S", "-c", code]) as child:
        return child.read_all(seconds).decode().replace(os.linesep, "\n"), child


def test_the_isolation_in_force_is_stated(jailed):
    assert ("no network" in isolation()) == jailed
    assert ("code that you trust" in isolation()) != jailed


def test_bubblewrap_can_be_required(monkeypatch, tmp_path):
    monkeypatch.setenv("EXACTILE_SANDBOX", "require")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(OSError, match="bubblewrap"):
        run("pass")


def test_a_bubblewrap_that_cannot_run_is_not_claimed(monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.delenv("EXACTILE_SANDBOX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "code that you trust" in isolation()
    with pytest.raises(OSError, match="--no-sandbox"):
        run("print(1)")


@pytest.fixture
def no_bubblewrap(monkeypatch, tmp_path):
    monkeypatch.delenv("EXACTILE_SANDBOX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.mark.parametrize(
    "arguments",
    [
        ["audit", "f.py:median"],
        ["audit", "."],
        ["cases", "verify", "record.json"],
        ["cases", "score", "staircase", "--solution", "f.py"],
    ],
    ids=" ".join,
)
def test_files_are_not_run_without_a_sandbox_unless_asked(no_bubblewrap, with_source, tmp_path, arguments):
    mark = tmp_path / "ran"
    source = f"import pathlib\nONE = pathlib.Path({str(mark)!r}).write_text('x')\n"
    (tmp_path / "f.py").write_text(source + "def median(values): return values[0] * ONE")
    with_source(source)
    done = exactile(*arguments, cwd=tmp_path)
    assert (done.returncode, "--no-sandbox" in done.stderr, mark.exists()) == (2, True, False)
    done = exactile(*arguments, "--no-sandbox", cwd=tmp_path)
    assert (done.returncode, "code that you trust" in done.stderr, mark.exists()) == (1, True, True)


def test_callables_and_built_in_cases_need_no_sandbox(no_bubblewrap, tmp_path):
    assert cases.verify("staircase")[0].ok
    assert audit(lambda step, knots: knots[0][1], record=tmp_path / "r.json", timeout=10).verdict == "faulty"
    assert (tmp_path / "r.json").exists()
    with pytest.raises(OSError, match="EXACTILE_SANDBOX=off"):
        audit(command=[sys.executable, "-c", "pass"])


def test_only_bubblewrap_cuts_off_the_network(jailed):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, child = run(f"import socket; socket.create_connection({listener.getsockname()}, 5)")
    assert (child.exit_code != 0) == jailed


def test_only_bubblewrap_makes_files_read_only(jailed, tmp_path):
    file = tmp_path / "mine"
    file.write_text("before")
    printed, _ = run(f"print(open({str(file)!r}).read()); open({str(file)!r}, 'w').write('after')")
    assert printed == "before\n"
    assert file.read_text() == ("before" if jailed else "after")


def test_the_scratch_folder_is_writable_and_then_removed(jailed):
    printed, child = run("import os; open('note', 'w').write('x'); print(os.getcwd())")
    assert child.exit_code == 0
    assert not os.path.exists(printed.strip())


def test_the_scratch_folder_may_be_in_the_hidden_run_folder(jailed, monkeypatch):
    places = [os.environ.get("XDG_RUNTIME_DIR", ""), "/run/lock", "/run"]
    place = next((p for p in places if p.startswith("/run") and os.access(p, os.W_OK)), None)
    if place is None:
        pytest.skip("no folder in /run can be written")
    monkeypatch.setattr(tempfile, "tempdir", place)
    assert run("print(open('note', 'w').write('x'))")[0] == "1\n"


def test_the_callers_variables_are_not_passed_on(jailed, monkeypatch):
    monkeypatch.setenv("A_MADE_UP_SETTING", "1")
    assert run("import os; print('A_MADE_UP_SETTING' in os.environ)")[0] == "False\n"


@pytest.mark.parametrize(
    "code", ["while True: pass", "import os, time; os.close(1); os.close(2); time.sleep(99)"]
)
def test_time_is_limited(jailed, code):
    with pytest.raises(TimeLimitError):
        run(code, seconds=0.3)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on data")
def test_memory_is_limited(jailed):
    assert "MemoryError" in run("bytes(3 * 2**29)")[1].last_words()


@pytest.mark.parametrize("stream", [1, 2])
def test_output_is_limited(jailed, stream):
    with pytest.raises(ChildLimitError, match="printed more than"):
        run(f"import os\nwhile True: os.write({stream}, bytes(65536))")


def test_a_process_left_behind_is_ended(jailed, tmp_path):
    # The process waits with the database open, and keeps writers out for as long as it lives.
    with contextlib.closing(sqlite3.connect(tmp_path / "lock.db", timeout=20)) as ours:
        ours.execute("create table t (x)")
        linger = (
            f"import sqlite3, time; db = sqlite3.connect({str(tmp_path / 'lock.db')!r}); db.execute('begin');"
            "db.execute('select * from t'); print('locked'); time.sleep(60)"
        )
        start = f"subprocess.Popen([sys.executable, '-S', '-c', {linger!r}], stdout=subprocess.PIPE)"
        assert run(f"import subprocess, sys; print({start}.stdout.read(6).decode())")[0] == "locked\n"
        ours.execute("begin exclusive")


def test_more_than_a_pipe_holds_goes_both_ways(jailed):
    data = b"0123456789\n" * 100_000
    cat = "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"
    with Child([sys.executable, "-S", "-c", cat]) as child:
        child.send(data)
        assert child.read_all(30) == data

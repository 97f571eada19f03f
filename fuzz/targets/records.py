"""A record file is refused with a `ValueError`, or can be listed, shown, split and saved. No stage is run."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

from exactile import cases
from exactile.cli.cases import command

_SEEN = {"check": "median", "actual": 1, "expected": 1.5, "passed": False}
_RECORD = {
    "format_version": 1,
    "id": "a",
    "title": "b",
    "family": "c",
    "contract": "d",
    "implementations": {
        stage: {"source": f"N = 1\n{stage}\n", "sha256": "0"} for stage in ("broken", "fixed")
    },
    "verification": {"broken": {"observations": [_SEEN], "passed": False, "exit_code": 1}},
}
SEEDS = [
    json.dumps(_RECORD, separators=(",", ":")).encode(),
    json.dumps({**_RECORD, "title": "\x1b[2J\ud800", "other": [None, {}, 1e400]}).encode("utf-8-sig"),
    '{"id": "é"}'.encode("utf-16"),
]


def check(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "record.json")
        file.write_bytes(data)
        try:
            [record] = cases.load(file)
        except ValueError as error:
            if not str(error).startswith(str(file)):
                raise
            return
        for job in ("list", "show", "split"):
            _run(job, str(file))
            json.loads(_run(job, str(file), "--format=json") or "null")
        record.save(file)
        assert json.dumps(cases.load(file)[0].fields) == json.dumps(record.fields)


def _run(*arguments: str) -> str:
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(io.StringIO()):
        try:
            command.main(arguments, standalone_mode=False)
        except ValueError as error:
            if "implementations is missing" not in str(error):
                raise
    assert printed.getvalue().replace("\n", "").replace("\t", "").isprintable()
    return printed.getvalue()

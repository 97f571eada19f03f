"""Running Python in a child: a record's program, or a worker that loads a function."""

import os
import sys
from dataclasses import dataclass
from typing import Any

from exactile.cases.sandbox import Child, ChildError, ChildLimitError, parse_json

DEFAULT_TIMEOUT = 10.0

# Without `site`, a program can import only the standard library. `exit` and `quit` are put back.
_RUN = (
    "import site; site.setquit(); __file__ = 'case.py'; "
    "exec(compile(open(__file__, 'rb').read(), __file__, 'exec'))"
)


@dataclass(frozen=True)
class Execution:
    """What a program did. Without a `report`, the JSON that it should print, `problem` says why."""

    exit_code: int | None
    report: dict[str, Any] | None = None
    problem: str = ""


def in_file(path: str | os.PathLike[str], name: str) -> dict[str, Any]:
    """The `target` for the function `name` in a file."""
    if not os.path.isfile(path):
        raise FileNotFoundError(f"{path} is not a file")
    return {"file": os.path.abspath(path), "name": name}


def load_function(worker: Child, target: dict[str, Any], seconds: float) -> dict[str, Any]:
    """Have a worker load `target`, able to import what this process can. Returns what it says of it."""
    worker.tell({**target, "import_path": [os.path.abspath(folder) for folder in (*sys.path, "")]})
    if "error" in (message := worker.hear(seconds)):
        raise ChildError(str(message["error"]).removeprefix("LookupError: "))
    return message


def program_file(source: str) -> dict[str, bytes]:
    return {"case.py": source.encode(errors="surrogatepass")}


def run_program(source: str, timeout: float = DEFAULT_TIMEOUT, *, trusted: bool) -> Execution:
    with Child(
        [sys.executable, "-S", "-P", "-c", _RUN], files=program_file(source), trusted=trusted
    ) as child:
        try:
            stdout = child.read_all(timeout).decode(errors="replace")
        except ChildLimitError as error:
            return Execution(None, problem=str(error))
        report = read_report(stdout)
        problem = "" if report else f"printed no observations and {child.last_words()}"
        return Execution(child.exit_code, report, problem)


def read_report(stdout: str) -> dict[str, Any] | None:
    report = parse_json(stdout.rstrip().rpartition("\n")[2])
    observations = report.get("observations") if isinstance(report, dict) else None
    if isinstance(observations, list) and all(isinstance(seen, dict) for seen in observations):
        return dict(report)
    return None

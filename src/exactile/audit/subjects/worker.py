"""What runs inside the sandbox during an audit. It and what it imports need only the standard library."""

import ast
import dis
import functools
import pickle
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any

from exactile.audit.subjects.loading import MISSING, is_installed, load
from exactile.audit.subjects.outline import outline_of
from exactile.audit.subjects.slicing import may_define
from exactile.cases.worker import failure, serve

# A wrapper's own variables. A function with one of these names gets another.
_TAKEN = frozenset({"values", "p", "step", "knots", "it", "value", "share", "counts", "result", "solve"})
_ACCIDENTS = (LookupError, ArithmeticError, RuntimeError, AttributeError, OSError, ImportError, SystemExit)
_NEVER_REFUSALS = (NotImplementedError, OSError, ImportError, SystemExit)


def main() -> None:
    warnings.simplefilter("ignore")
    serve(_load, _described)


def _load(target: dict[str, Any], tell: Callable[..., None]) -> dict[str, Any]:
    if "file" in target:
        holder, outline = load(
            Path(target["file"]), target["name"], Path(target["project"]), target["may_run_whole"]
        )
    else:
        holder = pickle.loads(Path(target["pickle"]).read_bytes())
        outline = outline_of(holder, getattr(holder, "__name__", ""), target["member"] or "")
        if not outline.source:
            outline = outline._replace(source=target["source"], surroundings=target["surroundings"])
    if outline.root in _TAKEN or not outline.root.isidentifier():
        outline = outline._replace(root="function")
    tell(outline=outline)
    # A call that is importing a large library is not hanging. Each module is reported once.
    report = functools.cache(lambda module: tell(importing=module))
    sys.addaudithook(lambda event, details: event == "import" and report(details[0]))
    return {outline.root: holder}


def _described(error: BaseException) -> dict[str, Any]:
    trace = error.__traceback__
    assert trace
    while trace.tb_next:
        trace = trace.tb_next
    file, line = Path(trace.tb_frame.f_code.co_filename), trace.tb_lineno
    if isinstance(error, NameError) and error.name and (reason := _why_missing(error.name, file, line)):
        return failure(ImportError(f"{error.name} is not available ({reason})"))
    return {**failure(error), "deliberate": _deliberate(error, trace)}


@functools.cache
def _why_missing(name: str, file: Path, line: int) -> str | None:
    """None if the name is defined nowhere, which is the function's own fault."""
    if name not in MISSING and file.is_file() and may_define(ast.parse(file.read_bytes()), name, line):
        return "only code that was not run may set it"
    return MISSING.get(name)


def _deliberate(error: BaseException, trace: TracebackType) -> bool:
    """Whether the error was raised by a statement, and not merely passed on from an accident."""
    if isinstance(error, _NEVER_REFUSALS) or isinstance(error.__context__, _ACCIDENTS):
        return False
    code = trace.tb_frame.f_code
    if dis.opname[code.co_code[trace.tb_lasti]] != "RAISE_VARARGS":
        return False
    # A library raises such a kind when it is misused, as pandas does for an index out of range.
    return not isinstance(error, _ACCIDENTS) or not is_installed(Path(code.co_filename))

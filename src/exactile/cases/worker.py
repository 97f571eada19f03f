"""What runs inside the sandbox: one end or the other of a function call between two processes.

`worker.py serve` loads the function named on its first line of input and answers calls to it.
`worker.py fixtures` runs a record's program, whose calls to `solve` go out to be answered.
Each message is a line of JSON. This file is run by path and imports only the standard library.
"""

import ast
import builtins
import contextlib
import functools
import importlib
import io
import json
import os
import pickle
import random
import sys
import types
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, TextIO

# A JSON object is always a tagged value, {kind: content}, so a reply can build nothing but these.
_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "bytes": bytes,
    "Fraction": lambda pair: Fraction(*pair),
    "Decimal": Decimal,
    "ndarray": lambda items: importlib.import_module("numpy").array(items),
    "other": lambda name: f"<{name}>",
}


def encode(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    for kind in (tuple, set, frozenset, bytes):
        if isinstance(value, kind):
            return {kind.__name__: [encode(item) for item in value]}
    if isinstance(value, Fraction):
        return {"Fraction": [int(value.numerator), int(value.denominator)]}
    if isinstance(value, Decimal):
        return {"Decimal": str(value)}
    if hasattr(value, "tolist"):  # arrays, tensors and their scalars; a long double stays itself
        plain = value.tolist()
        return float(plain) if type(plain) is type(value) else encode(plain)
    return float(value) if hasattr(value, "__float__") else {"other": type(value).__name__}


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if isinstance(value, dict):
        ((kind, content),) = value.items()
        return _BUILDERS[kind](decode(content))
    return value


def _take_streams() -> tuple[TextIO, Callable[..., None]]:
    """Keep standard input and output for messages, away from code that reads or prints."""
    incoming, outgoing = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)

    def tell(**message: Any) -> None:
        outgoing.write(json.dumps(message) + "\n")
        outgoing.flush()

    return incoming, tell


def _failure(error: BaseException) -> dict[str, Any]:
    text = f"{type(error).__name__}: {error}"[:300].removesuffix(": ")
    return {"error": text, "kinds": [kind.__name__ for kind in type(error).__mro__]}


def _load(target: dict[str, Any]) -> Any:
    sys.path[:0] = target["import_path"]
    if "pickle" in target:
        return pickle.loads(Path(target["pickle"]).read_bytes())
    path = root = Path(target["file"])
    while (root.parent / "__init__.py").exists() and root.parent != root.parent.parent:
        root = root.parent
    sys.path[:0] = [str(root.parent), str(path.parent)] if root == path else [str(root.parent)]
    package = ".".join(path.parent.relative_to(root.parent).parts)
    module = types.ModuleType(f"{package}._audited".lstrip("."))
    vars(module).update(__file__=str(path), __package__=package)
    sys.modules[module.__name__] = module
    sys.argv = [str(path)]
    # A script, such as a record's stage, may define the function and then exit.
    with contextlib.suppress(SystemExit):
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    function: Any = module
    for name in target["name"].split("."):
        function = getattr(function, name, None)
    if not callable(function):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", None) == module.__name__]
        raise LookupError(f"it has no function {target['name']}; it defines {', '.join(own) or 'none'}")
    return function


def serve() -> None:
    incoming, tell = _take_streams()
    random.seed(0)
    target = json.loads(incoming.readline())
    try:
        function = _load(target)
    except Exception as error:
        tell(**_failure(error))
        return
    tell(ready=True)
    if target.get("report_imports"):
        # A call that is importing a large library is not hanging. Each module is reported once.
        report = functools.cache(lambda module: tell(importing=module))
        sys.addaudithook(lambda event, details: event == "import" and report(details[0]))
    for line in incoming:
        call = json.loads(line)
        arguments, keywords = decode(call["arguments"]), decode(call.get("keywords", {"dict": []}))
        before = json.dumps(encode(arguments))
        try:
            reply = {"result": encode(function(*arguments, **keywords))}
        except (Exception, SystemExit) as error:
            reply = _failure(error)
        if json.dumps(after := encode(arguments)) != before:
            reply["arguments"] = after
        tell(**reply)


def fixtures() -> None:
    incoming, tell = _take_streams()

    def solve(*arguments: Any, **keywords: Any) -> Any:
        tell(arguments=encode(list(arguments)), keywords=encode(keywords))
        reply = json.loads(incoming.readline())
        for ours, theirs in zip(arguments, decode(reply.get("arguments", [])), strict=False):
            if isinstance(ours, list):
                ours[:] = theirs
            elif isinstance(ours, dict | set):
                ours.clear()
                ours.update(theirs)
        if "error" not in reply:
            return decode(reply["result"])
        # A fixture may expect an exception. The solution can't raise one that exits this program.
        kinds = (getattr(builtins, name, None) for name in reply["kinds"])
        kind = next((k for k in kinds if isinstance(k, type) and issubclass(k, Exception)), RuntimeError)
        raise kind(reply["error"].removeprefix(f"{kind.__name__}: "))

    program = ast.parse(Path("case.py").read_bytes(), "case.py")
    defined = [i for i, node in enumerate(program.body) if getattr(node, "name", None) == "solve"]
    if not defined:
        tell(unusable="it defines no function solve")
        return
    for index in defined:
        program.body[index] = ast.Pass(lineno=1, col_offset=0)
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        exec(compile(program, "case.py", "exec"), {"__name__": "__main__", "solve": solve})
    tell(printed=printed.getvalue())


if __name__ == "__main__":
    {"serve": serve, "fixtures": fixtures}[sys.argv[1]]()

"""What runs inside the sandbox: one end or the other of a function call between two processes.

`worker.py serve` loads the function named on its first line of input and answers calls to it.
`worker.py fixtures` runs a record's program, whose calls to `solve` go out to be answered.
Each message is a line of JSON. This file is run by path and imports only the standard library.
"""

import ast
import builtins
import contextlib
import importlib
import io
import json
import os
import random
import sys
import types
from collections.abc import Callable, Iterable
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
_PLAIN = frozenset({int, float})


def encode(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return list(value) if _PLAIN.issuperset(map(type, value)) else [encode(item) for item in value]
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
        return list(value) if _PLAIN.issuperset(map(type, value)) else [decode(item) for item in value]
    if isinstance(value, dict):
        ((kind, content),) = value.items()
        return _BUILDERS[kind](decode(content))
    return value


def take_streams() -> tuple[TextIO, Callable[..., None]]:
    """Keep standard input and output for messages, away from code that reads or prints."""
    incoming, outgoing = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)

    def tell(**message: Any) -> None:
        outgoing.write(json.dumps(message) + "\n")
        outgoing.flush()

    return incoming, tell


def failure(error: BaseException) -> dict[str, Any]:
    text = f"{type(error).__name__}: {error}"[:300].removesuffix(": ")
    return {"error": text, "kinds": [kind.__name__ for kind in type(error).__mro__]}


def empty_module(path: Path) -> types.ModuleType:
    """A module in which the code of a file can run, and import its neighbours."""
    root = import_root(path)
    package = ".".join(path.parent.relative_to(root).parts)
    sys.path.insert(0, str(root))
    module = types.ModuleType(f"{package}._audited".lstrip("."))
    vars(module).update(__file__=str(path), __package__=package)
    sys.modules[module.__name__] = module
    sys.argv = [str(path)]
    return module


def import_root(path: Path) -> Path:
    """The folder that holds a file's outermost package, or else the file itself."""
    return next((folder for folder in path.parents if not (folder / "__init__.py").exists()), path.parent)


def run_whole(path: Path, module: types.ModuleType) -> None:
    # A script, such as a record's stage, may define the function and then exit.
    with contextlib.suppress(SystemExit):
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))


def no_such_function(name: str, defined: Iterable[str]) -> LookupError:
    return LookupError(f"it has no function {name}; it defines {', '.join(defined) or 'none'}")


def _load_solution(target: dict[str, Any], tell: Callable[..., None]) -> dict[str, Any]:
    module = empty_module(path := Path(target["file"]))
    run_whole(path, module)
    if not callable(function := getattr(module, target["name"], None)):
        own = (k for k, v in vars(module).items() if getattr(v, "__module__", None) == module.__name__)
        raise no_such_function(target["name"], own)
    tell(ready=True)
    return {"solve": function}


def serve(
    load: Callable[..., dict[str, Any]] = _load_solution,
    describe: Callable[[BaseException], dict[str, Any]] = failure,
) -> None:
    """Answer calls to `solve`. `load` gives the globals, which hold it or what a wrapper for it needs."""
    incoming, tell = take_streams()
    random.seed(0)
    target = json.loads(incoming.readline())
    sys.path[:0] = target["import_path"]
    try:
        names = load(target, tell)
    except Exception as error:
        tell(**failure(error))
        return
    for message in map(json.loads, incoming):
        if "wrapper" in message:
            exec(message["wrapper"], names)
            continue
        arguments, keywords = decode(message["arguments"]), decode(message.get("keywords", {"dict": []}))
        before = json.dumps(encode(arguments))
        try:
            reply = {"result": encode(names["solve"](*arguments, **keywords))}
        except (Exception, SystemExit) as error:
            reply = describe(error)
        if json.dumps(after := encode(arguments)) != before:
            reply["arguments"] = after
        tell(**reply)


def fixtures() -> None:
    incoming, tell = take_streams()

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
    fixtures() if sys.argv[1] == "fixtures" else serve()

"""Loading a function from its file inside the sandbox, with only what it uses.

The project's other files are loaded in the same way, a name at a time, since any of them may be a script.
"""

import __future__

import ast
import contextlib
import importlib
import importlib.machinery
import itertools
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from exactile.audit.subjects.outline import Outline, outline_of
from exactile.audit.subjects.slicing import Script, binds, changes, definitions_in, slice_for
from exactile.cases.worker import empty_module, failure, import_root, no_such_function, run_whole

# Why each name that could not be defined is missing.
MISSING: dict[str, str] = {}


class UnavailableError(Exception):
    """The function is in the file, but something that it needs is not to be had."""


def load(path: Path, name: str, project: Path, may_run_whole: bool) -> tuple[Any, Outline]:
    """The function or class that `name` starts with, and the function's outline."""
    tree = ast.parse(path.read_bytes(), str(path))
    defined = [node.name for node in definitions_in(tree.body)]
    set_by_functions = {n for node in ast.walk(tree) if isinstance(node, ast.Global) for n in node.names}
    module = empty_module(path)
    folders = [import_root(path), path.parent, project, project / "src"]
    sys.path += map(str, folders)
    # An installed library is imported as usual: it is made for that, and may depend on it.
    finder = _NeighbourFinder([] if is_installed(path) else folders)
    sys.meta_path.insert(0, finder)
    script, part, lacking = slice_for(tree, name)
    dynamic = part.root not in script.names or set_by_functions & lacking
    if may_run_whole and dynamic and not part.enclosing:
        sys.meta_path.remove(finder)
        run_whole(path, module)
    else:
        _run(module, script, part.statements, lacking)
    if part.root in MISSING and not hasattr(module, part.root):
        raise UnavailableError(next(iter(MISSING.values())))
    holder, root, member = getattr(module, part.root, None), part.root, part.member
    while "." in member:
        root, _, member = member.partition(".")
        holder = getattr(holder, root, None)
    if not (member in dir(holder) or hasattr(holder, member) if member else callable(holder)):
        raise no_such_function(name, defined)
    outline = outline_of(holder, root, member)._replace(lifted=part.lifted)
    return holder, outline._replace(surroundings=ast.unparse(part.enclosing)) if part.enclosing else outline


def _run(module: ModuleType, script: Script, statements: list[ast.stmt], lacking: Iterable[str]) -> None:
    """Run each statement by itself. One that fails matters only if its names are then used."""
    # Each name is imported by itself, in place of all that an `import *` would bring.
    for name, star in itertools.product(lacking, script.star_imports):
        with contextlib.suppress(Exception):
            exec(f"from {'.' * star.level}{star.module or ''} import {name}", vars(module))
    for statement in statements:
        flags = __future__.annotations.compiler_flag
        try:
            code = compile(
                ast.Module([statement], []), str(module.__file__), "exec", flags, dont_inherit=True
            )
            exec(code, vars(module))
        except (Exception, SystemExit) as error:
            cause = MISSING.get(getattr(error, "name", None) or "") or failure(error)["error"]
            MISSING.update(dict.fromkeys(binds(statement), cause))
            if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr | ast.For):
                # An earlier value, or a table that is partly filled, would be the wrong one.
                for name in binds(statement) | changes(statement):
                    MISSING[name] = cause
                    vars(module).pop(name, None)


def is_installed(path: Path) -> bool:
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_packages or path.is_relative_to(sysconfig.get_path("stdlib"))


class _NeighbourFinder:
    def __init__(self, folders: list[Path]) -> None:
        self._folders = folders

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        top = name.partition(".")[0]
        if top == "exactile" or top in sys.builtin_module_names:
            return None
        if not any((folder / top).is_dir() or (folder / f"{top}.py").exists() for folder in self._folders):
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if not spec or not spec.origin or not spec.origin.endswith(".py") or is_installed(Path(spec.origin)):
            return None
        spec.loader = _SlicingLoader(name, spec.origin)
        return spec


class _SlicingLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        script = Script(ast.parse(Path(self.path).read_bytes(), self.path).body)
        asked: set[str] = set()

        def define(name: str) -> Any:
            if name not in asked and not name.startswith("__"):
                asked.add(name)
                _run(module, script, *script.take([name]))
            if name in vars(module):
                return vars(module)[name]
            if name in script.names and name in MISSING:
                raise ImportError(MISSING[name])
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = define

"""Cutting a file down to the statements that one function uses, so that loading it runs nothing else."""

import ast
import builtins
import copy
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

Def: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef
_BRANCHING = (ast.If, ast.Try, ast.With)
# A call of one of these methods is part of its object's definition. Any other, such as `fit`, is work.
_BUILDING = frozenset(
    {
        "append",
        "extend",
        "insert",
        "sort",
        "reverse",
        "add",
        "update",
        "setdefault",
        "add_argument",
        "set_defaults",
    }
)
_WORK = re.compile(
    r"^_*((pre|re)?train|fit|fine_?tune|tune|main|run|evaluate|learn|optimize|lr_find|download)(_|$)"
    r"(?!test_split|config|args|steps)"
)
_ALWAYS_THERE = frozenset({*dir(builtins), "__file__", "__class__"})


class Slice(NamedTuple):
    """Statements that define `root`. `member` is the rest of the name, if the function is in a class."""

    statements: list[ast.stmt]
    root: str
    member: str
    lifted: list[str]
    enclosing: Def | None


class Script:
    """The top-level statements of a file. Each is handed out once."""

    def __init__(self, body: list[ast.stmt]) -> None:
        self._body = body
        guards = dict(_simple_statements(body, frozenset()))
        # Work is not run, and an earlier value of a name that it sets would be the wrong one.
        results = set().union(*map(binds, filter(_starts_work, guards)))
        self._guards = {
            node: guard
            for node, guard in guards.items()
            if isinstance(node, Def) or not (_starts_work(node) or binds(node) & results)
        }
        helpers = {node.name: node for node in self._guards if isinstance(node, ast.FunctionDef)}
        self._waiting = {node: (binds(node), _builds(node, helpers)) for node in self._guards}
        decorators = {_root(d) for node in self._guards for d in getattr(node, "decorator_list", ())}
        # A decorator that fills a registry needs the registry, but not the other entries in it.
        self._registries: dict[ast.stmt, set[str]] = {
            helpers[n]: changes(helpers[n]) for n in decorators & helpers.keys()
        }
        self.names = set().union(*map(binds, self._guards))
        self.star_imports = [
            node for node in self._guards if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"
        ]

    def take(self, names: Iterable[str]) -> tuple[list[ast.stmt], set[str]]:
        """The statements that define `names`, and the names that they use but the file doesn't define."""
        wanted, filled, kept = set(names), set(names), set[ast.stmt]()
        while new := [
            node
            for node, (bound, built) in self._waiting.items()
            if bound & wanted or built & filled or _extends_path(node)
        ]:
            for node in new:
                del self._waiting[node]
                kept.add(node)
                wanted |= (used := reads(node) | self._guards[node])
                filled |= used - self._registries.get(node, set())
        return _pruned(self._body, kept), wanted - self.names - _ALWAYS_THERE


def slice_for(tree: ast.Module, name: str) -> tuple[Script, Slice, set[str]]:
    """The slice for a dotted name, and the names that it lacks. `tree` is changed."""
    root, _, member = name.partition(".")
    path = _definitions(tree.body, name.split("."))
    enclosing = next((node for node in reversed(path[:-1]) if isinstance(node, Def)), None)
    lifted: set[str] = set()
    if enclosing:
        inner = path[path.index(enclosing) + 1 :]
        root, member = inner[0].name, ".".join(node.name for node in inner[1:])
        for outer in path[: -len(inner)]:
            if isinstance(outer, Def):
                constants, variables = _constants(outer)
                tree.body += constants
                lifted |= variables
    script = Script(tree.body)
    function = path[-1] if path and not member else None
    if isinstance(function, Def):
        in_body = set().union(*map(reads, function.body))
        lifted = lifted & in_body & reads(function) - {root}
        function.args.kwonlyargs += [ast.copy_location(ast.arg(n), function) for n in sorted(lifted)]
        function.args.kw_defaults += [None] * len(lifted)
    else:
        lifted = set()
    statements, lacking = script.take([root])
    return script, Slice(statements, root, member, sorted(lifted), enclosing), lacking


def may_define(tree: ast.Module, name: str, line: int) -> bool:
    """Whether anything in a file, if it ran, might give `name` a value for the code at `line`."""
    for node in ast.walk(tree):
        if isinstance(node, Def) and node.lineno <= line <= (node.end_lineno or 0):
            if name in _own_names(node):
                return True
        elif name in getattr(node, "names", ()) or getattr(node, "id", "") in ("globals", "exec", "builtins"):
            return True
    return not binds(tree).isdisjoint({name, "*"})


def _own_names(function: Def | ast.Lambda) -> set[str]:
    body = function.body if isinstance(function.body, list) else [function.body]
    return {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}.union(
        *map(binds, body)
    )


def definitions_in(body: list[ast.stmt]) -> Iterator[Def | ast.ClassDef]:
    """The functions and classes of one scope, in whichever branch or loop."""
    for node in body:
        if isinstance(node, Def | ast.ClassDef):
            yield node
        else:
            for block in _blocks(node):
                yield from definitions_in(block)


def reads(node: ast.AST) -> set[str]:
    """The names that a piece of code takes from the scope around it."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, Def | ast.Lambda):
        body = node.body if isinstance(node.body, list) else [node.body]
        shared = {
            name for n in ast.walk(node) if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names
        }
        inside = set().union(*map(reads, body)) - (_own_names(node) - shared)
        return inside.union(*(reads(child) for child in children if child not in body))
    targets = (child.target for child in children if isinstance(child, ast.comprehension))
    return set().union(*map(reads, children)).difference(*map(binds, targets))


def binds(node: ast.AST) -> set[str]:
    """The names that a piece of code gives a value in its own scope."""
    if isinstance(node, Def | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.alias):
        return {(node.asname or node.name).partition(".")[0]}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    if isinstance(node, ast.Lambda | ast.comprehension):
        return set().union(*map(binds, getattr(node, "ifs", ())))
    caught = getattr(node, "name", None) if isinstance(node, ast.ExceptHandler | ast.MatchAs) else None
    return {caught or ""}.union(*map(binds, ast.iter_child_nodes(node))) - {""}


def _definitions(body: list[ast.stmt], names: list[str]) -> list[Def | ast.ClassDef]:
    """The definition of each part of a dotted name, or none if a part is made in another way."""
    path = []
    for name in names:
        found = [node for node in definitions_in(body) if node.name == name]
        # A property's setter comes after it, under the same name.
        found = [node for node in found if name not in set().union(*map(reads, node.decorator_list))]
        if not found:
            return []
        path.append(found[-1])
        body = found[-1].body
    return path


def _constants(function: Def) -> tuple[list[ast.stmt], set[str]]:
    """The statements of a function that depend on none of its inputs, and its other variables."""
    variables = {n.arg for n in ast.walk(function.args) if isinstance(n, ast.arg)}
    constants: list[ast.stmt] = []
    for node in function.body:
        computed = any(isinstance(n, ast.Call | ast.List | ast.Dict) for n in ast.walk(node))
        if (
            isinstance(node, ast.Assign | ast.AnnAssign) and not computed and not reads(node) & variables
        ) or isinstance(node, ast.Import | ast.ImportFrom):
            constants.append(node)
        else:
            inner = list(definitions_in([node]))
            constants += inner
            variables |= binds(node) - {definition.name for definition in inner}
    return constants, variables


def _blocks(node: ast.AST) -> list[list[ast.stmt]]:
    own = [getattr(node, field, []) for field in ("body", "orelse", "finalbody")]
    return [*own, *(handler.body for handler in getattr(node, "handlers", ()))]


def _simple_statements(
    body: list[ast.stmt], guard: frozenset[str]
) -> Iterator[tuple[ast.stmt, frozenset[str]]]:
    """Each statement that may be kept, with the names that the branches around it read."""
    for node in body:
        if isinstance(node, ast.If) and ast.unparse(node.test) in ("__name__ == '__main__'", "TYPE_CHECKING"):
            yield from ((inner, guard) for inner in definitions_in(node.body))
        elif isinstance(node, _BRANCHING):
            heads = [*getattr(node, "items", ()), *(h.type for h in getattr(node, "handlers", ()) if h.type)]
            heads += [node.test] if isinstance(node, ast.If) else []
            for block in _blocks(node):
                yield from _simple_statements(block, guard.union(*map(reads, heads)))
        elif isinstance(node, ast.For | ast.While):
            if _fills_a_table(node):
                yield node, guard
        elif not _replaces_its_function(node):
            yield node, guard


def _replaces_its_function(node: ast.stmt) -> bool:
    """As `median = median(data)` does."""
    return (
        isinstance(node, ast.Assign)
        and isinstance(node.value, ast.Call)
        and _called(node.value) in binds(node)
    )


def _starts_work(node: ast.stmt) -> bool:
    """As `best_lr = train(model)` does. It isn't run, even for a function that uses its result."""
    calls = () if isinstance(node, Def | ast.ClassDef) else ast.walk(node)
    return any(
        isinstance(call, ast.Call) and _WORK.search(_called(call).rpartition(".")[2]) for call in calls
    )


def _called(call: ast.Call) -> str:
    return ast.unparse(call.func)


def _fills_a_table(loop: ast.For | ast.While) -> bool:
    """Whether a loop is plain arithmetic that builds a list or a dict. Any other may be the training loop."""
    called = (node.func for node in ast.walk(loop) if isinstance(node, ast.Call))
    plain = all(
        getattr(f, "id", None) in _ALWAYS_THERE - {"print", "open"}
        or getattr(f, "attr", None) in _BUILDING | {"items"}
        or _root(f) == "math"
        for f in called
    )
    return plain and isinstance(loop, ast.For) and bool(_builds(loop, {}))


def _builds(node: ast.stmt, helpers: dict[str, ast.FunctionDef]) -> set[str]:
    """The names whose objects a statement adds to, as `TABLE[k] = v` and `@register` do."""
    if isinstance(node, Def | ast.ClassDef):
        roots = {_root(decorator) for decorator in node.decorator_list}
        built = {_root(d) for d in node.decorator_list if ".register" in ast.unparse(d)}
        return built.union(*(changes(helpers[name]) for name in roots & helpers.keys()))
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        helper = helpers.get(getattr(node.value.func, "id", ""))
        if helper and not any(isinstance(n, ast.For | ast.While) for n in ast.walk(helper)):
            return changes(helper) & reads(helper) if len(helper.body) <= 3 else set()
    return changes(node)


def changes(code: ast.AST) -> set[str]:
    """The names whose objects a piece of code writes to."""
    return {
        _root(node)
        for node in ast.walk(code)
        if (isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store))
        or (isinstance(node, ast.Call) and getattr(node.func, "attr", None) in _BUILDING)
    }


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")


def _extends_path(node: ast.stmt) -> bool:
    call = node.value if isinstance(node, ast.Expr) else None
    return isinstance(call, ast.Call) and ast.unparse(call.func) in ("sys.path.insert", "sys.path.append")


def _pruned(body: list[ast.stmt], kept: set[ast.stmt]) -> list[ast.stmt]:
    result: list[ast.stmt] = []
    for node in body:
        if node in kept:
            result.append(node)
        elif isinstance(node, _BRANCHING) and not kept.isdisjoint(ast.walk(node)):
            if isinstance(node, ast.If) and "__name__" in reads(node.test):
                result += [inner for inner in definitions_in(node.body) if inner in kept]
            else:
                result.append(_pruned_branches(node, kept))
    return result


def _pruned_branches(node: ast.If | ast.Try | ast.With, kept: set[ast.stmt]) -> ast.stmt:
    if isinstance(node, ast.Try):
        # Which branch runs depends on whether its imports succeed.
        kept = kept | {inner for inner in node.body if isinstance(inner, ast.Import | ast.ImportFrom)}
    node = copy.copy(node)
    if isinstance(node, ast.Try):
        node.handlers = [copy.copy(handler) for handler in node.handlers]
    for part in (node, *getattr(node, "handlers", ())):
        for field in ("body", "orelse", "finalbody"):
            if block := getattr(part, field, None):
                setattr(part, field, _pruned(block, kept) or [ast.copy_location(ast.Pass(), node)])
    return node

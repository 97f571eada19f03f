"""Case records: the Failure Map format, read with an error that names any malformed field.

Only `id` is always required. A job that needs more, such as a stage's recorded observations, asks
for it and names it when it is missing. Fields that we don't know are kept and ignored.
"""

import difflib
import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

FORMAT_VERSION = 1
STAGES = ("broken", "attempt", "fixed")
LARGEST_RECORD = 16 * 2**20
DEEPEST_NESTING = 100
CATALOGUE = Path(__file__).with_name("catalogue")

_TEXTS = (
    *("title", "category", "abstract", "contract", "contract_signature", "root_cause"),
    *("failed_approach", "repair", "limitations", "family", "evaluation_group"),
)
_KINDS = {
    str: "text",
    int: "a whole number",
    float: "a decimal",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


def digest(source: str) -> str:
    return hashlib.sha256(source.encode(errors="surrogatepass")).hexdigest()


@dataclass(frozen=True)
class Stage:
    """One program of a record. `recorded` is what it did when the record was made, if that is given."""

    source: str
    sha256: str
    recorded: dict[str, Any] | None

    @property
    def intact(self) -> bool:
        return digest(self.source) == self.sha256.lower()


class Record:
    """A checked record. `fields` is its JSON object, and `origin` the file or id that named it."""

    def __init__(self, fields: Any, origin: str = "record") -> None:
        self.origin = origin
        if not isinstance(fields, dict):
            raise ValueError(f"{origin}: a record is a JSON object with the fields id and implementations")
        self.fields: dict[str, Any] = fields
        version = self._take(fields, "", "format_version", int)
        if version is not None and version > FORMAT_VERSION:
            raise self.error("format_version", f"is {version}; this release reads up to {FORMAT_VERSION}")
        self.id: str = self._take(fields, "", "id", str, required=True)
        if not self.id.strip():
            raise self.error("id", "is empty")
        for name in _TEXTS:
            self._take(fields, "", name, str)
        for name in ("variant", "checks"):
            self._take(fields, "", name, int)
        for name, value in fields.items():
            if _too_deep(value):
                raise self.error(name, f"is nested more than {DEEPEST_NESTING} deep")
        programs = self._take(fields, "", "implementations", dict) or {}
        runs = self._take(fields, "", "verification", dict) or {}
        self._stages = {
            name: self._stage(name, programs, runs)
            for name in dict.fromkeys([*STAGES, *programs])
            if programs.get(name) is not None
        }
        for name, run in runs.items():
            # Only the repair may be withheld: any other stage that was run and is gone has been lost.
            if run is not None and name != "fixed" and self._stages and name not in self._stages:
                raise self.error(
                    f"implementations.{name}", f"is missing, though verification.{name} is there"
                )

    def __repr__(self) -> str:
        return f"<Record {self.id}>"

    @property
    def stages(self) -> dict[str, Stage]:
        if not self._stages:
            raise self.error("implementations", "is missing or holds no stage")
        return self._stages

    def text(self, name: str) -> str:
        """A field of prose, or "" where the record has none."""
        return self.fields.get(name) or ""

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(json.dumps(self.fields, indent=1) + "\n", encoding="utf-8")

    def error(self, field: str, problem: str) -> ValueError:
        return ValueError(f"{self.origin}: {field} {problem}")

    def _take(
        self, holder: dict[str, Any], prefix: str, name: str, kind: type, required: bool = False
    ) -> Any:
        value = holder.get(name)
        if value is None and required:
            raise self.error(prefix + name, "is missing")
        if value is not None and type(value) is not kind:
            found = _KINDS.get(type(value), type(value).__name__)
            raise self.error(prefix + name, f"must be {_KINDS[kind]}, not {found}")
        return value

    def _stage(self, name: str, programs: dict[str, Any], runs: dict[str, Any]) -> Stage:
        program = self._take(programs, "implementations.", name, dict)
        source = self._take(program, f"implementations.{name}.", "source", str, required=True)
        sha256 = self._take(program, f"implementations.{name}.", "sha256", str, required=True)
        run, prefix = self._take(runs, "verification.", name, dict), f"verification.{name}."
        if run is not None:
            self._take(run, prefix, "exit_code", int)
            self._take(run, prefix, "passed", bool)
            for index, seen in enumerate(self._take(run, prefix, "observations", list, required=True)):
                place = f"{prefix}observations[{index}]"
                if not isinstance(seen, dict):
                    raise self.error(place, "must be an object")
                self._take(seen, f"{place}.", "check", str, required=True)
                self._take(seen, f"{place}.", "passed", bool, required=True)
                for key in ("actual", "expected"):
                    if key not in seen:
                        raise self.error(f"{place}.{key}", "is missing")
        return Stage(source, sha256, run)


Source: TypeAlias = Record | str | os.PathLike[str]


def catalogue() -> list[Record]:
    """The built-in records: one for each cause that an audit can name, which is also its id."""
    return [_read(path, path.stem) for path in sorted(CATALOGUE.glob("*.json"))]


def load(sources: Source | Iterable[Source]) -> list[Record]:
    """The records in files, in folders (every `.json` at any depth), or with built-in ids."""
    if isinstance(sources, Record | str | os.PathLike):
        sources = [sources]
    return [record for source in sources for record in _find(source)]


def load_one(source: Source) -> Record:
    first, *others = load(source)
    if others:
        raise ValueError(f"{source} holds {len(others) + 1} records; name one")
    return first


def _find(source: Source) -> list[Record]:
    if isinstance(source, Record):
        return [source]
    path = Path(source)
    if path.is_dir():
        inside = (file for file in path.rglob("*") if file.suffix.lower() == ".json" and file.is_file())
        files = sorted(f for f in inside if not any(p.startswith(".") for p in f.relative_to(path).parts))
        if not files:
            raise ValueError(f"{source} holds no .json records")
        return [_read(file, str(file)) for file in files]
    if path.exists():
        return [_read(path, str(source))]
    built_in = {file.stem: file for file in CATALOGUE.glob("*.json")}
    if (name := str(source).lower()) in built_in:
        return [_read(built_in[name], name)]
    hint = "".join(f" (did you mean {close}?)" for close in difflib.get_close_matches(name, built_in, 1))
    raise ValueError(f"{source} is not a file, a folder or a built-in id{hint}; see `exactile cases list`")


def _read(path: Path, origin: str) -> Record:
    with path.open("rb") as file:
        content = file.read(LARGEST_RECORD + 1)
    if len(content) > LARGEST_RECORD:
        raise ValueError(f"{origin} is larger than a record's limit of {LARGEST_RECORD >> 20} MiB")
    try:
        fields = json.loads(content)
    except RecursionError:
        raise ValueError(f"{origin} is nested more than {DEEPEST_NESTING} deep") from None
    except ValueError as error:
        raise ValueError(f"{origin} is not JSON: {error}") from None
    return Record(fields, origin)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST_NESTING):
        holders = (item for item in level if isinstance(item, dict | list))
        level = [item for held in holders for item in (held.values() if isinstance(held, dict) else held)]
        if not level:
            return False
    return True

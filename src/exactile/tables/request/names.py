"""Finding a column by the name that the user typed."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from exactile.notation.text import closest, did_you_mean, listed, quoted
from exactile.tables.request.errors import InputError


@functools.lru_cache(maxsize=1 << 16)
def folded(name: str) -> str:
    """`name` without the differences that people overlook.

    >>> folded(" Latency MS") == folded("$latency_ms")
    True
    """
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().lstrip("$")).casefold()


def find_name(given: str, names: Collection[str]) -> str | None:
    """The one of `names` that `given` means, if any."""
    if given in names:
        return given
    found = [name for name in names if folded(name) == folded(given)]
    if len(found) > 1:
        raise InputError(f"{quoted(given)} could be any of the columns {listed(found)}", "type one exactly")
    return found[0] if found else None


def cuts(given: str) -> list[tuple[str, str]]:
    """Each way to read `given` as one name less another.

    >>> cuts("end - start")
    [('end', 'start')]
    """
    dashes = [match.start() for match in re.finditer("(?<=.)-(?=.)", given[:1000])]
    return [(given[:at].strip(), given[at + 1 :].strip()) for at in dashes]


def find_difference(given: str, names: Collection[str]) -> tuple[str, str] | None:
    """The two of `names` whose difference `given` means, if any."""
    pairs = [(find_name(left, names), find_name(right, names)) for left, right in cuts(given)]
    found = [(left, right) for left, right in pairs if left is not None and right is not None]
    if len(found) > 1:
        raise InputError(
            f"{quoted(given)} could be " + " or ".join(f"{quoted(a)} less {quoted(b)}" for a, b in found[:2])
        )
    return found[0] if found else None


def no_such_column(given: str, names: Collection[str], source: str) -> InputError:
    near = [name for name in names if folded(given) in folded(name)]
    hint = did_you_mean(near[:3] or closest(given, names))
    if "," in given and all(find_name(part, names) for part in given.split(",")):
        hint = " (for several columns, repeat the option)"
    return InputError(f"{source} has no column {quoted(given)}{hint}", f"its columns are {listed(names, 50)}")


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with the position added to each that is empty or repeated.

    >>> distinct(["ms", "", "ms", "route"])
    ['ms #1', '#2', 'ms #3', 'route']
    """
    uses = Counter(names)
    result = []
    for position, name in enumerate(names, 1):
        if not name or uses[name] > 1:
            name = f"{name} #{position}".lstrip()
            while name in uses:
                name += "'"
        result.append(name)
    return result

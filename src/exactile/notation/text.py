"""Users' text in a message, a terminal or a spreadsheet, where it must stay text."""

from collections.abc import Collection, Iterable, Sequence

NO_VALUE = "-"  # in a table
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def quoted(text: str, limit: int = 80) -> str:
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def listed(names: Collection[str], limit: int = 20) -> str:
    shown = ", ".join(quoted(name, 40) for name in list(names)[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def closest(name: str, known: Iterable[str], most: int = 1, likeness: float = 0.6) -> list[str]:
    """The names that `name` may be a slip for."""
    import difflib  # Only a mistake needs it.

    return difflib.get_close_matches(name[:100], [one for one in known if len(one) <= 100], most, likeness)


def did_you_mean(names: Sequence[str]) -> str:
    return f" (did you mean {' or '.join(map(quoted, names))}?)" if names else ""


def unknown_name(name: object, known: Iterable[object], noun: str) -> str:
    """
    >>> unknown_name("rout", ["route", "ms"], "column")
    "there is no column 'rout' (did you mean 'route'?); there are 'route', 'ms'"
    """
    names = list(map(str, known))
    hint = did_you_mean(closest(str(name), names))
    return f"there is no {noun} {name!r}{hint}; there are {listed(names) or 'none'}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that it can't steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def label_text(text: str | None) -> str:
    return NO_VALUE if text is None else printable(text)


def spreadsheet_text(text: str) -> str:
    """`text` for a CSV cell: printable, and after an apostrophe if it would be run as a formula.

    >>> spreadsheet_text(" =1+1"), spreadsheet_text("a=1")
    ("' =1+1", 'a=1')
    """
    is_formula = text.startswith(_FORMULA_START) or text.lstrip().startswith(_FORMULA_START)
    return ("'" if is_formula else "") + printable(text)

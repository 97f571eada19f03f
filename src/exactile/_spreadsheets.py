"""Text that stays text when a spreadsheet opens a CSV file."""

_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def formula_guard(text: str) -> str:
    """What to put before `text`: an apostrophe if it would be run as a formula, and otherwise nothing.

    >>> formula_guard(" =1+1"), formula_guard("a=1")
    ("'", '')
    """
    return "'" if text.startswith(_FORMULA_START) or text.lstrip().startswith(_FORMULA_START) else ""

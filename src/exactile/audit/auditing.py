"""The audit, and its assertion for tests."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from exactile.audit.findings import CAUSES, Audit
from exactile.audit.form import MOST_DECIMALS
from exactile.audit.judging import CONTRACTS, AuditOptions, judge
from exactile.audit.subjects.command import Command
from exactile.audit.subjects.function import Function
from exactile.audit.subjects.subject import DEFAULT_TIMEOUT, Subject
from exactile.notation.percentiles import read_percentile
from exactile.percentiles.methods import find_definition


def audit(
    function: str | Callable[..., Any] | property | None = None,
    *,
    command: str | Sequence[str] | None = None,
    contract: str | None = None,
    method: str | int | None = None,
    record: str | os.PathLike[str] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    p: float | str | None = None,
    sorted: bool = False,
    decimals: int | None = None,
    ignore: str | Iterable[str] = (),
) -> Audit:
    """Try a function, or a `command`, in a child process and name its definition or its faults.

    `function` is a callable or "FILE.py:FUNCTION". The `contract` is "percentile", "curve" or "schedule";
    left out, the audit finds which it is. With `method`, any other definition is a fault. A faulty
    function's case is written to the new file `record`. `timeout` is the seconds allowed for one call.

    The rest state the function's own contract: it gives only the percentile `p`, wants `sorted` input,
    rounds to some `decimals`, or may show the causes in `ignore`.

    >>> result = audit(lambda values, p: sorted(set(values))[(len(set(values)) - 1) * p // 100])
    >>> result.definition, [(fault.cause, fault.input) for fault in result.faults]
    ('lower', [('drops-duplicates', {'values': [0, 1, 1], 'p': 50})])
    """
    options = read_options(contract, method, p, sorted, decimals, ignore)
    if function is not None and command is None:
        subject: Subject = Function(function, timeout)
    elif command is not None and function is None:
        subject = Command(command, timeout)
    else:
        raise ValueError("give either a function or a command to audit")
    if record is not None and os.path.lexists(record):
        raise FileExistsError(f"the record would replace {record}; remove that, or name another file")
    if record is not None and not Path(record).parent.is_dir():
        raise FileNotFoundError(f"can't write the record {record}: there is no folder {Path(record).parent}")
    return judge(subject, options, record)


def assert_correct(
    function: str | Callable[..., Any] | property | None = None,
    *,
    command: str | Sequence[str] | None = None,
    contract: str | None = None,
    method: str | int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    p: float | str | None = None,
    sorted: bool = False,
    decimals: int | None = None,
    ignore: str | Iterable[str] = (),
) -> None:
    """Raise an `AssertionError` that holds the report, unless `audit` finds the function correct.

    >>> import numpy as np
    >>> assert_correct(np.percentile, method="linear")
    """
    __tracebackhide__ = True
    result = audit(
        function, command=command, contract=contract, method=method, timeout=timeout,
        p=p, sorted=sorted, decimals=decimals, ignore=ignore,
    )  # fmt: skip
    if result.verdict != "correct":
        raise AssertionError(str(result))


def read_options(
    contract: str | None,
    method: str | int | None,
    p: float | str | None,
    sorted: bool,
    decimals: int | None,
    ignore: str | Iterable[str],
) -> AuditOptions:
    if contract not in (None, *CONTRACTS):
        raise ValueError(f"contract={contract!r} is not 'percentile', 'curve' or 'schedule'")
    for given, name in ((method is not None, "a method"), (p is not None, "p"), (sorted, "sorted input")):
        if given and contract not in (None, "percentile"):
            raise ValueError(f"{name} belongs to a percentile; a {contract} has none")
    if decimals is not None and decimals not in range(MOST_DECIMALS + 6):
        raise ValueError(f"decimals={decimals!r} is not a whole number from 0 to {MOST_DECIMALS + 5}")
    ignored = frozenset([ignore] if isinstance(ignore, str) else ignore)
    for cause in ignored - CAUSES.keys():
        raise ValueError(f"can't ignore {cause!r}, which is not a cause; the causes are {', '.join(CAUSES)}")
    definition = None if method is None else find_definition(method)
    percentile = None if p is None else 100 * read_percentile(str(p))
    return AuditOptions(contract, definition, percentile, sorted, decimals, ignored)

"""Dataclasses that have only their `__init__`, for the private classes that the command loads.

Each further method is compiled at import, which for all of them took a tenth of a run on a small file.
"""

import dataclasses
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, field_specifiers=(dataclasses.field,))
def record(cls: type[T]) -> type[T]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # Making one up is slow too.
    return dataclasses.dataclass(eq=False, repr=False)(cls)


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(dataclasses.field,))
def frozen_record(cls: type[T]) -> type[T]:
    """It is mypy that keeps its fields from being set."""
    return record(cls)

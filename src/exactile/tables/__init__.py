"""Files and data frames: reading them as people save them, and describing their columns."""

from exactile.tables.description import describe
from exactile.tables.report import Description

# These two serve the other commands, and are not public.
from exactile.tables.whole import read_column as read_column
from exactile.tables.whole import read_rows as read_rows

__all__ = ["Description", "describe"]

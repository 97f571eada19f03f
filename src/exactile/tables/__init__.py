"""Files and data frames: reading them as people save them, and describing their columns."""

from exactile.tables.description import describe
from exactile.tables.report import Description
from exactile.tables.whole import read_column, read_rows

__all__ = ["Description", "describe", "read_column", "read_rows"]

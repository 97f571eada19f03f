"""Files and data frames: reading them as people save them, and describing their columns."""

from exactile.tables.whole import read_column, read_rows

__all__ = ["read_column", "read_rows"]

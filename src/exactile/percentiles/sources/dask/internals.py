"""Everything that exactile reads of Dask's private API. Each read fails loudly if Dask has changed it."""

import functools
import sys
from typing import Any

import dask

# In the names of the tasks of a shuffle, whose rows come in no fixed order. Each is its class's name.
_SHUFFLES = {"_shuffle": ("DiskShuffle", "P2PShuffle"), "_merge": ("HashJoinP2P",)}


def meta(collection: Any) -> Any:
    """An empty container of the kind that each partition is."""
    return collection._meta


def shuffles_in(collection: Any) -> frozenset[str]:
    """The names of the collection's tasks that belong to a shuffle, a merge or a sort of a frame."""
    if "dask.dataframe" not in sys.modules:
        return frozenset()
    _check_task_names()
    return _shuffle_tasks(collection)


def _shuffle_tasks(collection: Any) -> frozenset[str]:
    marks = [name.lower() for names in _SHUFFLES.values() for name in names]
    names = {str(key[0] if isinstance(key, tuple) else key) for key in collection.__dask_graph__()}
    return frozenset(name for name in names if any(mark in name for mark in marks))


@functools.cache
def _check_task_names() -> None:
    """A search for names that no longer exist would find nothing and pass. So it is tried first."""
    import dask.dataframe as dd
    import pandas as pd

    modules = {name: sys.modules.get(f"dask.dataframe.dask_expr.{name}") for name in _SHUFFLES}
    has_classes = all(hasattr(modules[module], name) for module, names in _SHUFFLES.items() for name in names)
    frame = dd.from_pandas(pd.DataFrame({"key": [0, 1]}), npartitions=2)
    if not (has_classes and _shuffle_tasks(frame.shuffle("key", shuffle_method="disk")["key"].values)):
        raise RuntimeError(
            f"exactile can't tell whether arrays were shuffled apart under Dask {dask.__version__}; "
            "pass the columns of one frame in place of arrays, or upgrade exactile"
        )

"""The fuzz targets keep up with the parsers: each still passes its own seeds, and their halves."""

import importlib
import pkgutil

import pytest

from fuzz import targets


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules(targets.__path__)])
def test_a_target_passes_its_seeds(name):
    target = importlib.import_module(f"fuzz.targets.{name}")
    assert target.SEEDS
    for seed in target.SEEDS:
        target.check(seed)
        target.check(seed[: len(seed) // 2])

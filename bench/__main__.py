"""`python -m bench [SUITE...]` runs suites and prints their rows as Markdown.

A suite is a module in `bench/suites` whose `rows()` yields `Row`s.
"""

import argparse
import importlib
import pkgutil

from bench import suites
from bench.harness import OURS, Row


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def line(row: Row) -> str:
    ours = duration(row.seconds[OURS]) if OURS in row.seconds else ""
    ranked = sorted(row.seconds.items(), key=lambda entry: entry[1])
    peers = ", ".join(f"{name} {duration(seconds)}" for name, seconds in ranked if name != OURS)
    ratio = f"{row.speedup():.2f}x" if peers else ""
    targets = "; ".join(target.text if target.met else f"**missed** {target.text}" for target in row.targets)
    return f"| {row.work} | {ours} | {peers} | {ratio} | {targets} |"


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(names))
    for name in parser.parse_args().suites or names:
        print(f"\n### {name}\n\n| Work | exactile | Peers | Lead | Targets |\n|---|---|---|---|---|")
        for row in importlib.import_module(f"bench.suites.{name}").rows():
            print(line(row), flush=True)


if __name__ == "__main__":
    main()

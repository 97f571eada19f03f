"""`python -m bench [SUITE...]` runs suites, prints their rows as Markdown, and saves them in `build/bench`.

A suite is a module in `bench/suites` whose `rows()` yields `Row`s.
"""

import argparse
import gc
import importlib
import pkgutil

from bench import harness, report, suites


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(names))
    parser.add_argument("--quick", action="store_true", help="repeat each timing fewer times, and at least 3")
    options = parser.parse_args()
    harness.patience = 0.1 if options.quick else 1.0
    chosen = options.suites or names
    if unknown := set(chosen) - set(names):
        parser.error(f"there is no suite {min(unknown)}; choose from {', '.join(names)}")
    for name in chosen:
        print(f"\n### {name}\n\n{report.heading((*report.HEADER, 'Targets'))}")
        rows = []
        suite = importlib.import_module(f"bench.suites.{name}")
        gc.freeze()  # Each timing starts with a collection, which needn't visit the peers' modules.
        for row in suite.rows():
            print(report.line((*report.cells(row), report.targets(row))), flush=True)
            rows.append(row)
        report.save(name, rows)


if __name__ == "__main__":
    main()

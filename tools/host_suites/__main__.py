"""`python -m tools.host_suites [HOST]...` runs each host's own tests of quantiles and ranks through us.

The tests come from the installed packages. A test counts if it calls a function that we replace, and passes
without us. Each one that then fails must be listed in `differences/HOST.toml`, with its reason.
"""

import argparse
import fnmatch
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOPICS = ("median", "quantile", "percentile", "rank", "qcut", "iqr", "trim_mean")
# For each host: the folders of its tests, and the least share that must pass in each mode.
HOSTS = {
    "pandas": (["tests"], {"typed": 0.90, "accelerated": 0.99}),
    "xarray": (["tests"], {"typed": 0.95, "accelerated": 0.99}),
    "numpy": (["lib/tests"], {"accelerated": 0.98}),
    "scipy": (
        ["stats/tests/test_stats.py", "stats/tests/test_axis_nan_policy.py", "ndimage/tests"],
        {"accelerated": 0.98},
    ),
}


def files_of(host: str, package: Path) -> list[Path]:
    """Only the files that name a topic, or whose tests take each method in turn, are worth collecting."""
    named = re.compile("|".join([*TOPICS, "reduction_func", "groupby_func", "_method", "arithmetic_win"]))
    places = [package / place for place in HOSTS[host][0]]
    files = [
        file for place in places for file in (sorted(place.rglob("test_*.py")) if place.is_dir() else [place])
    ]
    return [file for file in files if named.search(file.read_text(encoding="utf-8"))]


def run(host: str, mode: str, files: list[Path], keywords: str, only: list[str] | None = None) -> dict:
    package = package_of(host)
    with tempfile.TemporaryDirectory() as folder:
        records, listed, settings = (
            Path(folder, name) for name in ("records.json", "only.json", "pytest.ini")
        )
        listed.write_text(json.dumps(only))
        settings.write_text("[pytest]\n")
        variables = {"HOST_SUITES_MODE": mode, "HOST_SUITES_RECORDS": str(records), "PYTHONPATH": str(ROOT)}
        variables["HOST_SUITES_ONLY"] = str(listed) if only else ""
        options = [
            "-q",
            "--tb=line",
            "-p",
            "tools.host_suites.plugin",
            "-p",
            "no:cacheprovider",
            "-c",
            settings,
        ]
        options += ["--rootdir", package, "--confcutdir", package, "--continue-on-collection-errors"]
        options += ["-k", keywords, "-m", "not slow and not network and not single_cpu"]
        command = [sys.executable, "-m", "pytest", *options, *files]
        done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            sys.exit(f"pytest could not run the tests of {host}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
        return json.loads(records.read_text())


def package_of(host: str) -> Path:
    return Path(importlib.util.find_spec(host).origin).parent


def judge(host: str, mode: str, options: argparse.Namespace) -> bool:
    package, keywords = package_of(host), " or ".join(TOPICS)
    keywords = f"({keywords}) and ({options.k})" if options.k else keywords
    files = [file for file in files_of(host, package) if options.files in str(file.relative_to(package))]
    records = {name: own for name, own in run(host, mode, files, keywords).items() if own["calls"]}
    failed = [name for name, own in records.items() if own.get("outcome") == "failed"]
    if failed:
        alone = run(
            host, "alone", sorted({package / name.partition("::")[0] for name in failed}), keywords, failed
        )
        failed = [name for name in failed if alone.get(name, {}).get("outcome") == "passed"]
    passed = [name for name, own in records.items() if own.get("outcome") == "passed"]
    calls = sum((Counter(records[name]["calls"]) for name in passed + failed), Counter())
    share = len(passed) / max(len(passed) + len(failed), 1)
    print(f"{host}, {mode}: {len(passed):,} of {len(passed) + len(failed):,} pass ({share:.1%})", end="")
    errors = calls.pop("errors", 0)
    answered = calls["ours"] / max(calls.total(), 1)
    print(f"; we answered {answered:.1%} of {calls.total():,} calls, and {errors:,} more were errors")
    if options.verbose:
        print(*(f"  {count:6} {reason}" for reason, count in calls.most_common(30)), sep="\n")

    listed = tomllib.loads((Path(__file__).parent / "differences" / f"{host}.toml").read_text())
    entries = [entry for entry in listed.get("differs", []) if mode in entry["modes"]]
    entries = [entry for entry in entries if importlib.util.find_spec(entry.get("needs", host))]
    patterns = [pattern for entry in entries for pattern in entry["tests"]]
    # In a test's name, a bracket is a bracket.
    matched = {pattern: fnmatch.filter(failed, pattern.replace("[", "[[]")) for pattern in patterns}
    unlisted = sorted(set(failed).difference(*matched.values()))
    print(*(f"  not listed: {name}: {records[name]['message']}\n" for name in unlisted), sep="", end="")
    if options.k or options.files:
        return not unlisted
    stale = [pattern for pattern, names in matched.items() if not names]
    print(*(f"  listed, but nothing differs: {pattern}\n" for pattern in stale), sep="", end="")
    return not unlisted and not stale and share >= HOSTS[host][1][mode]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hosts", nargs="*", default=list(HOSTS), help=", ".join(HOSTS))
    parser.add_argument(
        "--mode", choices=["typed", "accelerated"], help="with .ex typed in, or under accelerate()"
    )
    parser.add_argument("--files", default="", help="only the test files whose path holds this")
    parser.add_argument("-k", help="only the tests that match, as in pytest")
    parser.add_argument("-v", "--verbose", action="store_true", help="also say why calls went to the host")
    options = parser.parse_args()
    modes = [
        (host, mode) for host in options.hosts for mode in HOSTS[host][1] if options.mode in (None, mode)
    ]
    verdicts = [judge(host, mode, options) for host, mode in modes]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()

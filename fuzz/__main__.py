"""`python -m fuzz [TARGET...]` runs each parser under Atheris, a coverage-guided fuzzer.

An input that fails is saved in `build/fuzz`, beside the corpus, which later runs start from.
"""

import argparse
import gc
import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path
from types import FunctionType

from fuzz import targets

FOLDER = Path("build/fuzz")


def fuzz(name: str, seconds: int) -> None:
    """Ends the process when it is done, as libFuzzer does."""
    import atheris

    target = importlib.import_module(f"fuzz.targets.{name}")
    corpus = FOLDER / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
        target.check(seed)  # which loads the modules that are imported on first use
    # Atheris's import hook misses the modules of an editable install, so functions are instrumented directly.
    for function in [found for found in gc.get_objects() if type(found) is FunctionType]:
        if function.__globals__.get("__name__", "").startswith(("exactile.", "fuzz.targets.")):
            atheris.instrument_func(function)
    flags = [f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix={FOLDER}/{name}-"]
    atheris.Setup([name, *flags, "-verbosity=0", "-print_final_stats=1", str(corpus)], target.check)
    atheris.Fuzz()


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(targets.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(names))
    parser.add_argument("--seconds", type=int, default=180, help="for each target")
    arguments = parser.parse_args()
    chosen = arguments.targets or names
    if len(chosen) == 1:
        fuzz(chosen[0], arguments.seconds)
        return
    for name in chosen:
        subprocess.run([sys.executable, "-m", "fuzz", name, f"--seconds={arguments.seconds}"], check=True)


if __name__ == "__main__":
    main()

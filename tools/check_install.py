"""`python tools/check_install.py PYTHON...` installs the last commit as a user would, and tries it.

Each attempt has an empty environment outside the checkout. The first interpreter builds the wheel and
takes the oldest dependencies, so it should be the oldest. The others must be 3.12 or later, in rising order.
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
# The release of PyTorch that the tests use, and a backend, which Keras leaves to its user.
COMPANIONS = {
    "torch": [name for name in SETTINGS["dependency-groups"]["frameworks"] if name.startswith("torch")],
    "keras": ["jax"],
}
# These reach far into their libraries, so the oldest release of each is tried too.
ADAPTERS = ("pandas", "polars", "xarray", "duckdb")
PIP = (sys.executable, "-m", "pip")


def run(*command: str | Path, cwd: str | Path = ROOT) -> None:
    subprocess.run(command, cwd=cwd, check=True)


def attempt(title: str, python: str, *requirements: str | Path, job: str = "plain") -> None:
    print(title, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        run(python, "-m", "venv", "--without-pip", folder)
        run(*PIP, "--python", folder, "install", "-qq", "--no-compile", *requirements, cwd=folder)
        run(Path(folder, "bin/python"), "-I", ROOT / "tools/smoke.py", job, cwd=folder)


def check_contents(clone: Path, wheel: Path, archive: Path) -> None:
    tracked = set(subprocess.check_output(["git", "ls-files"], cwd=clone, text=True).splitlines())
    with tarfile.open(archive) as tar:
        packed = {member.name.partition("/")[2] for member in tar if member.isfile()}
    if junk := packed - tracked - {"PKG-INFO"}:
        sys.exit(f"the source archive holds untracked files: {sorted(junk)}")
    with zipfile.ZipFile(wheel) as zipped:
        shipped = {f"src/{name}" for name in zipped.namelist() if not name.endswith(("/", ".so"))}
    sources = {name for name in tracked if name.startswith("src/")}
    if differing := sources ^ {name for name in shipped if ".dist-info/" not in name}:
        sys.exit(f"the wheel and src/ differ in: {sorted(differing)}")


def check_stable_wheel(archive: Path, built: Path, pythons: tuple[str, ...]) -> None:
    """From Python 3.12 on, the source archive builds one wheel, which must serve every later Python."""
    run(*PIP, "--python", pythons[0], "wheel", "-qq", "--no-deps", "--wheel-dir", built, archive)
    (wheel,) = built.glob("*-abi3-*.whl")
    run(sys.executable, "-m", "abi3audit", "--strict", "--summary", wheel)
    for python in pythons:
        attempt("The stable wheel, from the source archive", python, wheel)


def oldest(requirements: list[str]) -> list[str]:
    return [requirement.replace(">=", "==") for requirement in requirements]


def main(first: str, *others: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        clone, built = Path(folder, "clone"), Path(folder, "built")
        run("git", "clone", "--quiet", ROOT, clone)
        run(sys.executable, "-m", "build", "--quiet", "--sdist", "--outdir", built, clone)
        run(*PIP, "--python", first, "wheel", "-qq", "--no-deps", "--wheel-dir", built, clone)
        (wheel,), (archive,) = built.glob("*.whl"), built.glob("*.tar.gz")
        check_contents(clone, wheel, archive)

        attempt("The wheel, oldest dependencies", first, wheel, *oldest(SETTINGS["project"]["dependencies"]))
        attempt("The wheel, newest dependencies", first, wheel)
        for extra, requirements in SETTINGS["project"]["optional-dependencies"].items():
            attempt(f"The {extra} extra", first, f"{wheel}[{extra}]", *COMPANIONS.get(extra, []), job=extra)
            if extra in ADAPTERS:
                attempt(f"The {extra} extra, oldest release", first, wheel, *oldest(requirements), job=extra)

        attempt("A git URL", first, f"git+{clone.as_uri()}")
        if others:
            check_stable_wheel(archive, Path(folder, "stable"), others)
        else:
            attempt("The source archive", first, archive)


if __name__ == "__main__":
    # pip takes a path, not a name to look up.
    main(*(shutil.which(name) or sys.exit(f"there is no interpreter {name}") for name in sys.argv[1:]))

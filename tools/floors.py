"""Prints the oldest release of each package that pyproject.toml allows, as constraints for pip."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).resolve().parents[1] / "pyproject.toml").read_text())["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        # A constraint can't name extras.
        print(re.sub(r"\[.*?\]", "", requirement).replace(">=", "=="))

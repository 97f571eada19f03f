"""The training loops on the schedules page run as written, their own assertions included."""

import re
import runpy
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "schedules.md"
LOOPS = {
    section.partition("\n")[0]: code
    for section in PAGE.read_text().split("\n## ")
    for code in re.findall(r"^```python\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
}


def test_every_loop_on_the_page_is_found():
    assert len(LOOPS) == PAGE.read_text().count("```python") == 5
    assert all("\nassert " in code for code in LOOPS.values())


@pytest.mark.frameworks
@pytest.mark.parametrize("heading", LOOPS)
def test_the_loop_runs(heading, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("loop.py").write_text(LOOPS[heading])
    runpy.run_path("loop.py")

"""Examples in the docs run as tests, each page in an empty folder of its own."""

import pytest

# Looking for examples in these would import a whole framework, which may not be installed.
collect_ignore = ["src/exactile/schedules/_torch.py", "src/exactile/schedules/keras.py"]


@pytest.fixture(autouse=True)
def _examples_run_in_scratch(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))

import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from exactile import _kernel
from exactile.system.processes import bubblewrap

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored. Tests of Ctrl-C, and their children, would then hang.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The code that the tests audit is their own.
if not bubblewrap():
    os.environ["EXACTILE_SANDBOX"] = "off"


@pytest.fixture(params=_kernel.available_isas())
def isa(request):
    """Runs the test on each instruction set that the processor has."""
    before = _kernel.isa()
    _kernel.set_isa(request.param)
    yield request.param
    used = _kernel.isa()
    _kernel.set_isa(before)
    assert used == request.param


@pytest.fixture(params=[1, 2, 5], ids="{}threads".format)
def threads(request):
    """Runs the test at each thread count."""
    before = _kernel.threads()
    _kernel.set_threads(request.param)
    yield request.param
    _kernel.set_threads(before)


@pytest.fixture(params=["copied", "sieved"])
def driver(request, monkeypatch):
    """Runs the test as small data is handled, and again as large data is."""
    if request.param == "sieved":
        monkeypatch.setattr(_kernel.tuning, "sieve_from", 12)
        monkeypatch.setattr(_kernel.tuning, "most_kept", 2)
        monkeypatch.setattr(_kernel.tuning, "short_rows_from", 2)
    return request.param


@pytest.fixture
def published():
    """A folder with the Failure Map records FA-336 and FA-99111, which are not ours to ship."""
    if not (folder := os.environ.get("FAILURE_MAP_RECORDS")):
        pytest.skip("FAILURE_MAP_RECORDS names no folder of Failure Map records")
    return Path(folder).resolve()

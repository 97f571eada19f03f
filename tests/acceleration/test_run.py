"""`exactile run` is `python`, with our answers."""

import subprocess
import sys

import pytest

SLIP = 'print(np.quantile(np.arange(200, 301), 0.29, method="lower"))'


def run(folder, *arguments, ours=True):
    command = [sys.executable, *(["-m", "exactile", "run"] if ours else []), *arguments]
    done = subprocess.run(command, cwd=folder, input="typed\n", capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("start", [["jobs/job.py"], ["-m", "jobs.job"]], ids=["script", "module"])
@pytest.mark.parametrize("ending", ["", "sys.exit(3)", "sys.exit('no')", "raise ValueError('mine')"])
def test_a_program_sees_and_gives_what_it_would_under_python(tmp_path, start, ending):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/job.py").write_text(
        "import sys\n"
        "print(sys.argv, sys.path[0], __name__, __file__, input())\n"
        "print({'numpy', 'pandas', 'polars', 'xarray', 'scipy'} & set(sys.modules))\n" + ending
    )
    arguments = [*start, "--report", "-h", "--", "-m", "a b"]
    ours, theirs = run(tmp_path, *arguments), run(tmp_path, *arguments, ours=False)
    assert ours[:2] == theirs[:2]
    assert ours[2].splitlines() == [line for line in theirs[2].splitlines() if "<frozen runpy>" not in line]


def test_hosts_are_replaced_as_the_program_imports_them(tmp_path):
    (tmp_path / "job.py").write_text(
        f"import numpy as np\n{SLIP}\n"
        "import astropy.units as u, pandas as pd\n"
        "print(np.nanpercentile([1, 2] * u.km, 50))\n"
        "frame = pd.DataFrame({'ex': range(200, 301)})\n"
        "import xarray as xr\n"
        "xr.Dataset({'ex': ('x', [1, 2])}).median().ex.item()\n"
        "frame.median()\n"
        "print(frame.ex.quantile(0.29, 'lower'))\n"
    )
    assert run(tmp_path, "job.py") == (0, "229\n1.5 km\n229\n", "")


def test_the_report_tells_what_changed_and_what_went_to_the_host(tmp_path):
    (tmp_path / "job.py").write_text(
        f"import numpy as np\n{SLIP}\n"
        "for _ in range(3): np.percentile([0.1, 0.7], 30)\n"
        "np.median([1j])\n"
        "raise SystemExit(4)\n"
    )
    status, output, report = run(tmp_path, "--report", "job.py")
    assert (status, output) == (4, "229\n")
    rows = [line.split()[:5] for line in report.splitlines()[3:6]]
    assert rows == [
        ["job.py:2", "quantile", "1", "0", "1"],
        ["job.py:3", "percentile", "3", "0", "0"],
        ["job.py:4", "median", "1", "1", "0"],
    ]
    assert "job.py:2 changed by more than rounding: 228 became 229" in report
    assert "job.py:4 went to the host: values of type complex128" in report


def test_the_report_adds_no_warning_and_compares_bins(tmp_path):
    (tmp_path / "job.py").write_text(
        "import numpy as np, pandas as pd\n"
        "for _ in range(3): np.nanmedian([[np.nan, 1]], axis=0)\n"
        "np.percentile([1, np.inf, np.inf], 75)\n"
        "print(pd.qcut(np.arange(101), [0, 0.29, 1], labels=False)[29])\n"
    )
    _, output, report = run(tmp_path, "--report", "job.py")
    assert (output, report.count("Warning"), report.count("job.py:2: RuntimeWarning")) == ("0\n", 1, 1)
    assert "job.py:4 changed by more than rounding: 1 became 0, and 1 of 101 values differ" in report


def test_a_missing_script_is_named(tmp_path):
    status, _, error = run(tmp_path, "lost.py")
    assert (status, "lost.py" in error) == (2, True)


def test_the_extension_of_ipython(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    (tmp_path / "cells.ipy").write_text(
        f"import numpy as np\n%load_ext exactile\n{SLIP}\n%unload_ext exactile\n{SLIP}\n"
    )
    assert run(tmp_path, "-m", "IPython", "cells.ipy", ours=False)[1].split()[-2:] == ["229", "228"]

import json

import pytest

from command import exactile
from exactile.cli import main
from exactile.curves import Curve
from exactile.schedules.plot import draw

KNOTS = ["0:0", "1000:3e-4", "10000:0"]


@pytest.fixture
def schedule(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder: (status, output, errors)."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["schedule", *arguments])
        return ended.value.code, *capsys.readouterr()

    return run


def test_the_real_command():
    done = exactile("schedule", *KNOTS, "--at", "500,300", "--at=-1", "--format", "json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == [
        {"step": 500, "rate": 1.5e-4},
        {"step": 300, "rate": 9e-5},
        {"step": -1, "rate": 0},
    ]


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [
        ("0:0 3:3 20:3", "0,0 2,2 3,3 " + " ".join(f"{step},3" for step in range(4, 21, 2))),
        ("-2:1 -1.5:2 1:2", "-2,1 -1.5,2 -1,2 0,2 1,2"),
        ("0:0 0.3:3", "0,0 0.05,0.5 0.1,1 0.15,1.5 0.2,2 0.25,2.5 0.3,3"),
        ("0:1 power=2 4:0 --every 1", "0,1 1,0.5625 2,0.25 3,0.0625 4,0"),
        ("linear --peak 3e-4 --warmup 3% --total 1e12 --at 1e10", "10000000000,0.0001"),
        ("polynomial --total 2 --end 0 --set power=2", "0,1 1,0.25 2,0"),
        ("warmup_stable_decay --total 8 --decay 50% --set decay_type=1-sqrt --at 4,5", "4,1 5,0.5"),
        ("5:0.1", "5,0.1"),
        ("0:0 5:1 --every 2 --at 1", "0,0 1,0.2 2,0.4 4,0.8 5,1"),
        ("0:0 3:1 --at 1,1/2 --exact", "1,1/3 1/2,1/6"),
    ],
)
def test_which_steps_are_shown(schedule, arguments, rows):
    assert schedule(*arguments.split(), "--format", "csv") == (
        0,
        "\n".join(["step,rate", *rows.split(), ""]),
        "",
    )


@pytest.mark.parametrize("style", ["json", "csv"])
def test_its_output_is_a_file_of_knots(schedule, tmp_path, style):
    (tmp_path / f"knots.{style}").write_text(schedule(*KNOTS, "--exact", "--format", style)[1])
    assert schedule(f"knots.{style}") == schedule(*KNOTS)


@pytest.mark.parametrize(
    "saved",
    [
        b"0,0\n1000,3e-4\n10000,0",
        b"\xef\xbb\xbfStep;Rate\r\n0;0\r\n\r\n1000;0,0003\r\n10000;0\r\n",
        b"My schedule\n\nlr\tstep\n0\t0\n3.00E-04\t1000\n0\t10000\n",
    ],
)
def test_csv_as_people_save_it(schedule, tmp_path, saved):
    (tmp_path / "knots.csv").write_bytes(saved)
    assert schedule("knots.csv") == schedule(*KNOTS)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("step,rate\n0,0\n\n5,fast\n9,1\n", "line 4: 'fast' is not a finite number"),
        ("step,rate\n0,0\n5,\n9,1\n", "line 3"),
        ("0,fast\n5,1\n9,1\n", "'fast' is not a finite number"),
        ("a,b,c\n0,0,0\n", "name them step and rate"),
    ],
)
def test_bad_csv_is_named(schedule, tmp_path, saved, cause):
    (tmp_path / "knots.csv").write_text(saved)
    status, _, errors = schedule("knots.csv")
    assert status == 2
    assert cause in errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("0:0 50:1 20:0.5", "knot 2 (20, 0.5) is out of order"),
        ("0:0 10:inf", "knot 1 ('10:inf')"),
        ("0:0 10", "knot 1 ('10'): a knot is a step and a rate"),
        ("0:0 1,000:1", "knot 1"),
        ("missing.csv", "neither a file nor a knot"),
        ("0:0 cos 5:1", "'cos' is not a shape"),
        ("0:0 5:1 cosine", "nor a shape between two knots"),
        ("0:0 5:1 --total 9", "total is for a named schedule"),
        ("cosine", "needs --total"),
        ("inverse_sqrt --warmup 9", "give --total"),
        ("cosin --total 9", "the names are linear"),
        ("cosine --total many", "total: 'many'"),
        ("cosine --total 9 --set gamma=1", "no option gamma"),
        ("cosine --total 9 --set total=8", "give each option once"),
        ("0:0 --at x", "--at: 'x'"),
        ("0:0 --at 1,000", "commas separate steps"),
        ("0:0 --every 0", "above 0"),
        ("0:0 1e12:1 --every 1", "over 1,000,000 rows"),
        ("0:0 --plto a.png", "no such option: --plto"),
        ("0:0 --plot a.doc", "doc"),
        ("0:0 --plot nowhere/a.png", "nowhere"),
    ],
)
def test_bad_input_is_one_line(schedule, arguments, cause):
    status, printed, errors = schedule(*arguments.split())
    assert (status, printed, errors.count("\n")) == (2, "", 1)
    assert cause in errors


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.PDF", b"%PDF")])
def test_plot_files(schedule, tmp_path, name, start):
    assert schedule(*KNOTS, "--plot", name)[:2] == schedule(*KNOTS)[:2]
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_bare_share_is_a_share(schedule):
    assert schedule("cosine", "--warmup", "0.03", "--total", "1000") == schedule(
        "cosine", "--warmup", "30", "--total", "1000"
    )


def test_an_end_above_the_peak_is_refused(schedule):
    status, _, errors = schedule("cosine", "--peak", "3e-4", "--total", "1000", "--end", "0.1")
    assert status == 2
    assert (
        "--end 0.1 is above the peak, 0.0003; it is a rate, so for that share of the peak write 3e-05"
        in errors
    )


def test_the_plot_follows_a_curved_segment():
    curve = Curve([(0, 1), (10**12, 0)], "cosine")
    steps, rates = draw(curve).axes[0].lines[0].get_data()
    assert len(steps) > 500
    assert list(rates) == curve(steps).tolist()


def test_the_plot_shows_jumps_and_the_steps_asked_for():
    line, _, mark = draw(Curve([(0, 1), (50, 1), (50, 0.5)]), [100]).axes[0].lines
    assert line.get_xydata().tolist() == [[-4, 1], [0, 1], [50, 1], [50, 0.5], [104, 0.5]]
    assert mark.get_xydata().tolist() == [[100, 0.5]]

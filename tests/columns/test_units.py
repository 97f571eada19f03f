"""astropy's and pint's units are converted where they meet, and stay on the result."""

import pickle
from fractions import Fraction

import astropy.units as u
import dask.array as da
import numpy as np
import pint
import pytest
import xarray as xr

import exactile as ex
from exactile.metrics import Tally


@pytest.fixture(params=["astropy", "pint"])
def q(request):
    return u.Quantity if request.param == "astropy" else pint.Quantity


def parts(quantity):
    """The bare numbers, and the unit's short name."""
    if isinstance(quantity, u.Quantity):
        return np.asarray(quantity.value).tolist(), str(quantity.unit)
    return np.asarray(quantity.magnitude).tolist(), format(quantity.units, "~")


def test_results_keep_the_unit(q):
    lengths = q([1.0, 2, 4, 8], "km")
    assert parts(ex.median(lengths)) == (3, "km")
    assert parts(ex.percentile(lengths, [0, 75])) == ([1, 5], "km")
    assert parts(ex.median(lengths.reshape(2, 2), axis=1, keepdims=True)) == ([[1.5], [6]], "km")
    assert parts(ex.percentile(lengths, "100/9", exact=True)) == (Fraction(4, 3), "km")
    assert parts(ex.summary(lengths)["max"]) == (8, "km")
    assert parts(ex.definitions(lengths, 50)["lower"]) == (2, "km")
    assert "linear" in ex.explain(lengths, {75: "5.0"})
    assert ex.describe({"length": lengths}).rows[0]["unit"] == "km"
    groups = ex.percentile_by(lengths, [1, 1, 2, 2], 50)
    assert parts(groups.values) == ([1.5, 6], "km")
    assert (groups.to_pandas()["p50"].tolist(), groups.to_pandas().attrs) == ([1.5, 6], {"unit": "km"})
    assert "p50 (km)" in repr(groups)


def test_a_default_beside_a_unit(q):
    rows = q([[1.0, 3], [np.nan, np.nan]], "s")
    found, stand_in = ex.nanmedian(rows, axis=1, default="none")
    assert (parts(found), stand_in) == ((2, "s"), "none")
    assert parts(ex.nanmedian(rows, axis=1, default=0)) == ([2, 0], "s")


def test_a_quantity_inside_another_container():
    lengths = pint.Quantity(np.array([1.0, 2, 4]), "km")
    assert parts(ex.median(xr.DataArray(lengths))) == (2, "km")
    assert parts(ex.median(pint.Quantity(da.from_array(lengths.magnitude, 2), "km"))) == (2, "km")
    lazy_rows = pint.Quantity(da.ones((2, 3), chunks=1), "km")
    assert parts(ex.median(lazy_rows, axis=1)) == ([1, 1], "km")


def test_mixed_units_meet_in_the_finest(q):
    assert parts(ex.median([q(1, "km"), None, q(500, "m"), q(2, "km")])) == (1000, "m")
    assert parts(ex.median([q([0.1, 2], "km"), q([300, 400], "m")], axis=0)) == ([200, 1200], "m")
    assert parts(ex.median([q(1, "h"), q(30, "min")])) == (45, "min")


def test_ranks_convert_the_score(q):
    lengths = q([0.1, 2, 4, 8], "km")
    assert ex.percentile_rank(lengths, q(1500, "m")) == 25
    assert ex.percentile_rank(lengths, q([99, 100], "m")).tolist() == [0, 25]
    assert ex.percentile_rank(lengths, 0) == 0


def test_interp_converts_the_points_and_keeps_the_unit_of_the_table(q):
    knots = q([1, 2, 3], "km")
    assert ex.interp(q(1500, "m"), knots, [10, 20, 40]) == 15
    found = ex.interp(q([0, 2500, 9000], "m"), knots, q([10, 20, 40], "s"), left=0, right=q(1, "min"))
    assert parts(found) == ([0, 30, 60], "s")
    assert ex.interp(q(5500, "m"), knots, [10, 20, 40], period=q(4, "km")) == 15
    assert ex.interp(q(36, "km/h"), q([0, 20], "m/s"), [0, 1]) == 0.5


def test_a_scale_with_an_offset():
    celsius = pint.Quantity([0.0, 100.0], "degC")
    assert ex.percentile_rank(celsius, pint.Quantity(300, "K")) == 50
    assert ex.interp(pint.Quantity(122, "degF"), celsius, [0, 1]) == pytest.approx(0.5)


def test_a_tally_keeps_its_first_unit(q):
    tally = Tally(q([1, 2], "km"))
    tally.add(q(500, "m"))
    tally.update(q([4000], "m"))
    for own in (tally, tally.copy(), Tally() + tally, pickle.loads(pickle.dumps(tally))):
        assert (parts(own.percentile(50)), parts(own.summary()["sum"])) == ((1.5, "km"), (7.5, "km"))
    assert tally.percentile_rank(q(1000, "m")) == 50
    for call in (lambda: tally.add(3.0), lambda: tally + Tally([1]), lambda: Tally([1]).add(q(1, "m"))):
        with pytest.raises(TypeError, match="no unit"):
            call()
    with pytest.raises(TypeError, match="unit"):
        tally + Tally(q([1], "s"))
    assert parts(tally.percentile(50)) == (1.5, "km")


def test_a_bare_number_beside_a_quantity_is_refused(q):
    knots = q([1, 2, 3], "km")
    for call in (
        lambda: ex.interp(1.5, knots, [10, 20, 40]),
        lambda: ex.interp(q(1.5, "km"), [1, 2, 3], [10, 20, 40]),
        lambda: ex.interp(9, [1, 2, 3], knots, right=5),
        lambda: ex.median([1, q(3, "km"), q(3, "m")]),
        lambda: ex.Curve([(0, 0), (2, 1)])(q([1], "km")),
    ):
        with pytest.raises(TypeError, match="no unit meets one in"):
            call()


def test_units_that_do_not_convert_are_refused(q):
    knots = q([1, 2, 3], "km")
    for call in (
        lambda: ex.interp(q(2, "s"), knots, [10, 20, 40]),
        lambda: ex.percentile_rank(knots, q(2, "s")),
        lambda: ex.median([q(1, "km"), q(1, "s")]),
    ):
        with pytest.raises(TypeError, match=r"km.*units of one kind"):
            call()


def test_windows_and_statistics_keep_the_unit(q):
    lengths = q([1.0, 2, 4, 8], "km")
    assert [parts(own(lengths)) for own in (ex.iqr, ex.mad)] == [(3.25, "km"), (1.5, "km")]
    assert parts(ex.winsorize(lengths, 0, 50)) == ([1, 2, 3, 3], "km")
    lacking, first = ex.rolling(lengths[:2], 2).median(default=None)
    assert (lacking, parts(first)) == (None, (1.5, "km"))
    assert ex.rolling([1, 2, 3, 4], q(1500, "m"), times=lengths).median().tolist() == [1, 1.5, 3, 4]
    with pytest.raises(TypeError, match="the window: a number with no unit"):
        ex.rolling([1, 2, 3, 4], 1.5, times=lengths)

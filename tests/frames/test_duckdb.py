import subprocess
import sys

import duckdb
import numpy as np
import pytest

import exactile.duckdb
import reference


@pytest.fixture(scope="module")
def con():
    with duckdb.connect() as con:
        exactile.duckdb.register(con)
        exactile.duckdb.register(con)
        con.execute(
            "create table t as select nullif(i % 3001, 7) k,"
            " if(i % 3001 != 5 and i % 11 > 0, (i * i % 97)::int, null) n,"
            " (i % 3 + 1)::int w from range(15000) r(i)"
        )
        yield con


@pytest.mark.parametrize("where", ["true", "false"])
@pytest.mark.parametrize(
    "value",
    [
        "n",
        "n::double",
        "n::hugeint",
        "date '2025-01-01' + n",
        "make_timestamp(4 * n::bigint)",
        "make_timestamptz(4 * n::bigint)",
    ],
)
def test_the_same_rows_as_quantile_cont(con, value, where):
    query = (
        f"select k, F({value}, 0.25) a, F({value}, [0.5, 0.75]) b from t where {where} group by k order by k"
    )
    ours, theirs = (con.sql(query.replace("F(", f"{name}(")) for name in ("exact_quantile", "quantile_cont"))
    assert ours.types == theirs.types
    assert ours.to_arrow_table() == theirs.to_arrow_table()
    query = f"select F({value})::varchar from t where {where}"
    assert (
        con.sql(query.replace("F(", "exact_median(")).fetchall()
        == con.sql(query.replace("F(", "median(")).fetchall()
    )


@pytest.mark.parametrize("method", reference.METHODS)
def test_values_equal_the_reference(con, method):
    rows = con.execute(
        "select list(n / 7), list(w), exact_percentile(n / 7, 29, method := ?::varchar, weights := w) from t"
        " where n is not null and k < 5 group by k",
        [method],
    ).fetchall()
    assert len(rows) == 5
    for values, weights, ours in rows:
        assert ours == float(reference.percentile(np.repeat(values, weights), 29, method))


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("select exact_quantile(x, 0.3) from (values (0.1), (0.7)) t(x)", [(0.28,)]),
        (
            "select exact_median(x, nan_policy := 'omit') from (values (1::float), ('nan'), (2)) t(x)",
            [(1.5,)],
        ),
        (
            "select exact_median(x), isnan(exact_quantile(x, 0.9)), quantile_cont(x, 0.5), "
            "isnan(exact_median(x, nan_policy := 'propagate')) from (values (1::double), ('nan'), (2)) t(x)",
            [(2, True, 2, True)],
        ),
        ("select exact_median(to_hours(x))::varchar from range(4) t(x)", [("01:30:00",)]),
        (
            "select epoch_ns(exact_median(make_timestamp_ns((1::bigint << 60) + 2 * x))) % 4"
            " from range(2) t(x)",
            [(1,)],
        ),
        (
            "select exact_median(x) over (order by x rows 1 preceding) from range(3) t(x)",
            [(0,), (0.5,), (1.5,)],
        ),
        (
            "select exact_percentile(x, p) from range(11) t(x), (values (10), (50)) u(p)"
            " group by p order by p",
            [(1,), (5,)],
        ),
    ],
)
def test_known_answers(con, query, rows):
    assert con.sql(query).fetchall() == rows


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("exact_median(n::varchar)", "type string is not one of numbers"),
        ("exact_quantile(n, 95)", "q=0.95"),
        ("exact_quantile(n, null::double)", "NULL"),
        ("exact_median(n, method := 'lowr')", "closest known ones are lower"),
        ("exact_median(w, weights := n)", "is missing"),
    ],
)
def test_errors_name_the_cause(con, call, message):
    with pytest.raises(duckdb.Error, match=message):
        con.sql(f"select {call} from t").fetchall()


def test_importing_exactile_loads_no_adapter():
    code = (
        "import sys, exactile; print(*{'pandas', 'polars', 'xarray', 'duckdb', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_nothing_is_lost_on_the_way_from_duckdb(con):
    far = "select exact_median(x::TIMESTAMP_S)::VARCHAR from (values ('3000-01-01'), ('3000-01-03')) t(x)"
    assert con.sql(far).fetchall() == [("3000-01-02 00:00:00",)]
    assert con.sql("select exact_quantile(x, 0.29::FLOAT, 'lower') from range(101) t(x)").fetchall() == [
        (29,)
    ]
    assert con.sql("select exact_median(x::UHUGEINT) from range(4) t(x)").fetchall() == [(1.5,)]
    for value, message in ((f"'{2**127}'::UHUGEINT", "past the range"), ("'infinity'::DATE", "is infinite")):
        with pytest.raises(duckdb.Error, match=message):
            con.sql(f"select exact_median(x) from (values ({value})) t(x)").fetchall()

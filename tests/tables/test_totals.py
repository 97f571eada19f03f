"""A row of totals is left out where it is the sum, and otherwise refused."""

import functools
import gzip
import io
import itertools

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import csv, feather, parquet

from exactile import _kernel, describe

BODY = "North,10,1.5\nSouth,30,2.5\nEast,20,3.5\n"
HEADER = "branch,orders,wait\n"


@pytest.mark.parametrize(
    "text",
    [
        BODY + "Total,60,2.5\n",
        BODY + "TOTAL:,60,\n",
        BODY + ",60,7.5\n",
        BODY + "Total (all branches),60,2.7\n",
        *(f"{BODY}{label},60,7.5\n" for label in ("Gesamt", "Gesamtergebnis", "Итого", "总计", "**Total**")),
        BODY + "Sum,60,7.5\nAverage,20,2.5\n",
        "Total,60,7.5\n" + BODY,
        BODY.replace("East", "Subtotal,40,4\nEast") + "Subtotal,20,3.5\nGrand Total,60,7.5\n",
    ],
)
@pytest.mark.parametrize(("column", "expected"), [("orders", [10, 20, 30]), ("wait", [1.5, 2.5, 3.5])])
def test_a_sum_is_left_out(values, text, column, expected):
    assert values(HEADER + text, column) == expected


@pytest.mark.parametrize("label", ["Total", "Aggregated", "All", "Mean", "SYSTEM TOTAL"])
def test_any_other_is_refused(values, label):
    text = f"{HEADER}{BODY}{label},70,9\n"
    with pytest.raises(ValueError, match=f"line 5: .*where='branch!={label}'.*keep_totals=True"):
        values(text, "orders")
    assert values(text, "orders", where=f"branch!={label}") == [10, 20, 30]
    assert values(text, "orders", where="wait<5") == [10, 20, 30]
    assert values(text, "orders", keep_totals=True) == [10, 20, 30, 70]


@pytest.mark.parametrize(
    ("footer", "label"), [("Total,60,7.5\nMax,30,3.5\n", "Max"), ("Mean,20,2.5\nStd dev,10,1\n", "Std dev")]
)
def test_a_statistic_below_a_total_is_refused(values, footer, label):
    text = HEADER + BODY + footer
    with pytest.raises(ValueError, match=f"line 6: '{label}' looks like a row of totals"):
        values(text, "orders")
    assert values(text, "orders", where=f"branch!={label}") == [10, 20, 30]


def test_max_may_be_a_name(values):
    assert values("k,v\nAnna,1\nMax,2\n") == [1, 2]
    assert values("k,v\nAnna,1\nMax,2\nTotal,3\n") == [1, 2]
    assert values("k,v\nTotal,3\nMax,2\nAnna,1\n") == [1, 2]


def test_totals_that_are_asked_for_count(values, rows):
    assert values(f"{HEADER}{BODY}Total,60,7.5\n", "orders", where="branch=Total") == [60]
    phases = "phase,ms\n" + "dns,1\nwait,2\ntotal,3\n" * 2
    assert [row["max"] for row in rows(phases, by="phase")] == [1, 3, 2]


@pytest.mark.parametrize(
    "text",
    ["Aggregated,1\nAggregated,2\n", "a,1\nall,1\nb,2\n", "a,1\nb,2\n,3\n", "Total Wine,5\na,1\nb,2\n"],
)
def test_an_ordinary_label_is_data(values, text):
    assert len(values("k,v\n" + text)) == text.count("\n")


@pytest.mark.parametrize("at_top", [False, True])
def test_a_long_table_is_added_up(save, at_top):
    body, total = "North,7\n" * 200_000, "Total,1400000\n"
    path = save(gzip.compress(("k,v\n" + (total + body if at_top else body + total)).encode(), 1))
    result = describe(path, "v")
    assert (result.rows[0]["count"], result.rows[0]["max"]) == (200_000, 7)
    assert "left out as totals" in result.notes[0]


@pytest.mark.parametrize(
    "footer", [{"Min": 10, "Max": 30, "Mean": 20}, {"Max": 30, "Min": 10}, {"Median": 20}]
)
def test_a_footer_of_statistics_is_refused(values, footer):
    text = HEADER + BODY + "".join(f"{label},{number},\n" for label, number in footer.items())
    with pytest.raises(ValueError, match=f"line 5: '{next(iter(footer))}' looks like a row of totals"):
        values(text, "orders")
    assert values(text, "orders", where=[f"branch!={label}" for label in footer]) == [10, 20, 30]


def test_a_table_of_statistics_has_no_footer(values):
    assert values("k,v\nmin,1\nmedian,2\nmax,4\n") == [1, 2, 4]
    assert values("k,v\nP1,1\nP2,2\nP3,4\nMean,2.333\n") == [1, 2, 4]


def test_a_label_for_all_rows_counts_only_on_a_sum(values):
    assert values("k,v\na,1\nb,5\nAll routes,6\n") == [1, 5]
    assert values("k,v\na,1\nb,5\nAll Saints,7\n") == [1, 5, 7]


def test_a_label_in_a_later_column(values):
    body = "a,b,c,d,k,v\nw,x,y,z,p,1\nw,x,y,z,q,5\nw,x,y,z,"
    assert values(body + "Total,6\n", "v") == [1, 5]
    assert values(body + "paid in total,7\n", "v") == [1, 5, 7]
    with pytest.raises(ValueError, match="where='k!=Total'"):
        values(body + "Total,7\n", "v")


@pytest.mark.parametrize(
    "footer",
    [{"Max": 30, "Mean": 20}, {"Max": 30}, {"Min": 10, "Total": 60}, {"Count": 3}, {"p95": 29, "Mean": 20}],
)
def test_a_lone_statistic_is_refused(values, footer):
    text = HEADER + BODY + "".join(f"{label},{number},\n" for label, number in footer.items())
    first, *others = footer
    for where in ([], [f"branch!={label}" for label in others]):
        with pytest.raises(ValueError, match=f"line 5: '{first}' looks like a row of totals"):
            values(text, "orders", where=where)
    assert values(text, "orders", where=[f"branch!={label}" for label in footer]) == [10, 20, 30]


LAYOUTS = {
    "csv": lambda rows: "k,v\n" + "".join(f"{k},{v}\n" for k, v in rows),
    "lines": lambda rows: "".join(f'{{"k": "{k}", "v": {v}, "total": 0}}\n' for k, v in rows),
    "array": lambda rows: "[" + ",\n".join(f'{{"k": "{k}", "v": {v}}}' for k, v in rows) + "]",
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("above", "label", "below"),
    [(3, "Total", 0), (2000, "SUBTOTAL:", 2000), (40_000, "North total", 40_000), (40_000, "Aggregated", 0)],
)
def test_a_total_is_found_anywhere_in_text(save, layout, above, label, below):
    def described(total):
        row = ("a label that is as long as people ever write them", 7)
        return describe(save(LAYOUTS[layout]([row] * above + [(label, total)] + [row] * below), "data"), "v")

    (row,) = described(7 * above).rows
    assert (row["count"], row["max"]) == (above + below, 7)
    with pytest.raises(ValueError, match="looks like a row of totals"):
        described(5)


@pytest.mark.parametrize(
    "message", ["aggregate", "added to cart total", "Failed to compute total", "Total exceeded"]
)
def test_a_logs_words_are_no_totals(values, message):
    assert values(LAYOUTS["lines"]([("find", 1), (message, 2), ("find", 4)]), "v") == [1, 2, 4]


def test_the_quick_look_finds_each_label_at_each_place(isa):
    labels = ["Total", "TOTALS", "Subtotal", "overall", "aggregated"]
    for label, before, after in itertools.product(labels, range(140), (0, 1, 80)):
        text = f"{',' * before}{label}{',' * after}".encode()
        assert _kernel.total_words(text, len(text)) == [label]
    text = b'/cart/total,totally,total_ms,Total Wine,"total": 1,teetotal,disaggregated'
    assert _kernel.total_words(text, len(text)) == []


@pytest.mark.parametrize(
    "text", ["Order total updated", "Mozilla/5.0 (Windows NT 10.0) Acme Total Security/21"]
)
def test_free_text_in_the_last_row_is_data(values, text):
    assert values(f"k,v\na,1\nb,2\n{text},7\n") == [1, 2, 7]


@pytest.mark.parametrize(
    "text",
    [
        "rank,company,v\n1,Shell,380\n2,BP,240\n3,Total,260\n4,Eni,130\n",
        "id,company,v\n0,Shell,380\n1,BP,240\n2,Eni,130\n3,Total,260\n",
        "company,year,v\nShell,2024,380\nTotal,2024,260\nBP,2024,240\nEni,2024,130\n",
        "company,v\nShell,1.799\nTotal,1.805\nBP,1.7\nEni,1.6\n",
    ],
)
def test_a_company_named_total_is_not_left_out_by_chance(values, text):
    with pytest.raises(ValueError, match="keep_totals=True"):
        values(text, "v")


def test_parts_are_no_percentiles(values, monkeypatch):
    parts = "k,v\n" + "".join(f"P{number},2\n" for number in range(100_000, 220_000))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(parts.encode())))
    assert describe("-", "v").rows[0]["count"] == 120_000
    assert values(parts[: parts.index("P100030")] + "Total,60\n") == [2] * 30


def saved(write, **options):
    def source(table, path):
        write(table, path, **options)
        return path

    return source


def categorical(table):
    return pa.table([own.dictionary_encode() for own in table.columns], table.column_names)


TYPED = {
    "parquet": saved(parquet.write_table, row_group_size=300),
    "feather": saved(feather.write_feather, chunksize=300),
    "arrow": lambda table, path: table,
    "categories": lambda table, path: categorical(table),
    "pandas": lambda table, path: table.to_pandas(),
    "polars": lambda table, path: pl.from_arrow(table),
}


@pytest.mark.parametrize("kind", TYPED)
@pytest.mark.parametrize(
    ("rows", "count"),
    [
        (BODY + "Total,60,2.5\n", 3),
        (BODY + ",60,7.5\n", 3),
        ("2023,10,1\n2024,30,2\n2025,20,3\n,60,6\n", 3),
        (BODY * 200 + "North Total,12000,\n" + BODY * 200, 1200),
        ("Gesamt,24000,3000\n" + BODY * 400, 1200),
        (BODY + "Total Wine,5,1\n" + BODY, 7),
        (BODY * 200 + "Total,70,9\n" + BODY * 200, "row 601: 'Total'"),
        (BODY + "Max,30,3.5\n", "row 4: 'Max'"),
    ],
    ids=range(8),
)
def test_a_typed_table_is_searched_as_text_is(tmp_path, kind, rows, count):
    options = csv.ConvertOptions(strings_can_be_null=True)
    table = csv.read_csv(io.BytesIO((HEADER + rows).encode()), convert_options=options)
    source = TYPED[kind](table, tmp_path / "table")
    if isinstance(count, str):
        with pytest.raises(ValueError, match=count):
            describe(source, "orders")
    else:
        (row,) = describe(source, "orders").rows
        assert (row["count"], row["max"]) == (count, 30)
    assert describe(source, "orders", keep_totals=True).rows[0]["count"] == len(table)


def test_a_total_in_the_index_of_a_frame():
    frame = pd.DataFrame({"orders": [10, 30, 20]})
    frame.loc["Total"] = frame.sum()
    assert describe(frame).rows[0]["max"] == 30


@pytest.mark.parametrize("where", ["branch!=Subtotal", "branch!~Subtotal", "branch!=total"])
def test_a_condition_on_another_label_lets_no_total_in(values, where):
    assert values(f"{HEADER}{BODY}Total,60,7.5\n", "orders", where=where) == [10, 20, 30]


@pytest.mark.parametrize("kind", ["parquet", "feather", "arrow"])
@pytest.mark.parametrize("rows", [999, 900])
def test_a_total_at_the_foot_of_a_large_typed_table_is_refused(tmp_path, monkeypatch, kind, rows):
    monkeypatch.setattr("exactile.tables.read.arrow_totals._MOST_BYTES_ADDED", 5000)
    table = pa.table({"k": [*map(str, range(rows)), "Total"], "v": [1] * rows + [rows]})
    source = TYPED[kind](table, tmp_path / "table")
    with pytest.raises(ValueError, match=f"row {rows + 1}: 'Total' looks like a row of totals"):
        describe(source, "v")
    assert describe(source, "v", where="k!=Total").rows[0]["max"] == 1
    assert describe(source, "v", keep_totals=True).rows[0]["max"] == rows


@pytest.mark.parametrize("kind", TYPED)
@pytest.mark.parametrize("label", ["Total", "North subtotal", "OVERALL", "Aggregated"])
@pytest.mark.parametrize("row", [0, 299, 300, 750])
def test_a_total_within_a_large_typed_table_is_refused(tmp_path, monkeypatch, kind, label, row):
    monkeypatch.setattr("exactile.tables.read.arrow_totals._MOST_ROWS_ADDED", 100)
    monkeypatch.setattr("exactile.tables.read.arrow.BATCH_ROWS", 256)
    labels, numbers = ["North", "/cart/total", None] * 500, [1] * 1500
    labels[row], numbers[row] = label, 500
    source = TYPED[kind](pa.table({"v": numbers, "k": labels}), tmp_path / "table")
    with pytest.raises(ValueError, match=f"row {row + 1}: '{label}' looks like a row of totals"):
        describe(source, "v")
    assert describe(source, "v", where=f"k!={label}").rows[0]["max"] == 1
    assert len(describe(source, "v", by="k").rows) == 4


@pytest.mark.parametrize("writer", ["pyarrow", "no dictionary", "polars", "duckdb"])
def test_a_subtotal_in_a_parquet_file_of_each_writer(tmp_path, writer):
    table = pl.DataFrame({"v": range(400_000)}).select(
        k=pl.when(v=270_000).then(pl.lit("Subtotal")).otherwise(pl.format("shop {}", pl.col("v") % 50)), v="v"
    )
    path = tmp_path / "sales.parquet"
    if writer == "duckdb":
        pytest.importorskip("duckdb").from_arrow(table.to_arrow()).write_parquet(str(path))
    elif writer == "no dictionary":
        parquet.write_table(table.to_arrow(), path, use_dictionary=False)
    else:
        table.write_parquet(path, use_pyarrow=writer == "pyarrow")
    with pytest.raises(ValueError, match="row 270001: 'Subtotal'"):
        describe(path, "v")


def test_a_total_after_nested_columns_of_a_large_parquet_file(tmp_path, monkeypatch):
    monkeypatch.setattr("exactile.tables.read.arrow_totals._MOST_ROWS_ADDED", 100)
    rows = [{"items": [{"a": "x", "b": 2}], "shop": {"id": 1, "name": "North"}, "v": 1} for _ in range(900)]
    rows[400]["shop"]["name"] = "Total"
    parquet.write_table(pa.Table.from_pylist(rows), tmp_path / "table")
    with pytest.raises(ValueError, match="row 401: 'Total'"):
        describe(tmp_path / "table", "v")


def in_blocks(path, kind, blocks, **options):
    """A file with a row group or a record batch for each block of labels."""
    tables = [pa.table({"k": labels, "v": [1] * len(labels)}) for labels in blocks]
    writer = pa.ipc.new_file if kind == "feather" else functools.partial(parquet.ParquetWriter, **options)
    with writer(path, tables[0].schema) as file:
        for table in tables:
            file.write_table(table)
    return path


@pytest.mark.parametrize("kind", ["parquet", "feather"])
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_totals_in_a_block_of_their_own(tmp_path, kind, count, place):
    blocks = [["a", "b"] * 30_000] * 3
    blocks.insert(place, ["Subtotal"] * count)
    with pytest.raises(ValueError, match=f"row {60_000 * place + 1}: 'Subtotal'"):
        describe(in_blocks(tmp_path / "table", kind, blocks), "v")


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_a_label_that_fills_a_large_column_is_no_total(tmp_path, kind):
    path = in_blocks(tmp_path / "table", kind, [["Total"], ["Total"] * 110_000, ["Total"]])
    assert describe(path, "v").rows[0]["count"] == 110_002


@pytest.mark.parametrize(
    ("labels", "row"),
    [
        (lambda row: f"id{row}", 7),
        (lambda row: f"id{row}" if row < 60_000 else "shop", 70_000),
        (lambda row: f"shop {row % 3000}", 70_000),
        (lambda row: None if row % 25 else f"note number {row}", 110_000),
    ],
)
def test_totals_that_no_dictionary_shows(tmp_path, labels, row):
    cells = ["Total" if own == row else labels(own) for own in range(120_000)]
    path = in_blocks(
        tmp_path / "table", "parquet", [cells[:60_000], cells[60_000:]], dictionary_pagesize_limit=999
    )
    with pytest.raises(ValueError, match=f"row {row + 1}: 'Total'"):
        describe(path, "v")


@pytest.mark.parametrize(
    "blocks",
    [
        [pa.array([2**63 - 1, *range(120_000)], pa.duration("ms"))],
        [pa.array([b"caf\xe9 %d" % row for row in range(120_000)]).view(pa.string())],
        [
            pa.array(pd.Categorical([f"{x}{n % 100}" for n in range(rows)]))
            for x, rows in [("a", 120_000), ("b", 100)]
        ],
    ],
    ids=["durations", "latin-1", "categories"],
)
def test_the_search_is_not_upset_by_columns_that_nobody_asked_for(tmp_path, blocks):
    (row,) = describe(in_blocks(tmp_path / "table", "parquet", blocks), "v").rows
    assert row["count"] == sum(map(len, blocks))

"""A workbook's cells mean what they show."""

import datetime as dt
import struct
import zipfile

import openpyxl
import pytest
import xlwt

from exactile import describe

DAY = 86400


@pytest.fixture
def workbook(tmp_path):
    def write(*rows, merged=(), number_format=None, **cells):
        sheet = (book := openpyxl.Workbook()).active
        for row in rows:
            sheet.append(row)
        for place, cell in cells.items():
            sheet[place] = cell
        for span in merged:
            sheet.merge_cells(span)
        for cell in sheet["A"] if number_format else ():
            cell.number_format = number_format
        book.save(path := tmp_path / "book.xlsx")
        return path

    return write


@pytest.fixture
def ods(tmp_path):
    def write(*rows):
        body = "".join(f"<table:table-row{row}</table:table-row>" for row in rows)
        with zipfile.ZipFile(path := tmp_path / "book.ods", "w") as book:
            book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            book.writestr("content.xml", f'<o><table:table table:name="S">{body}</table:table></o>')
        return path

    return write


def write_xls(path, rows, number_format="General", merged=()):
    sheet, style = (book := xlwt.Workbook()).add_sheet("S"), xlwt.easyxf(num_format_str=number_format)
    for number, row in rows.items():
        for column, cell in row.items():
            sheet.write(number, column, cell, style)
    sheet.merged_ranges.extend(merged)
    book.save(path)


def write_xlsb(path, rows, number_format="General", merged=()):
    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    def record(kind, layout="", *values, texts=()):
        data = struct.pack(f"<{layout}", *values)
        data += b"".join(struct.pack("<I", len(text)) + text.encode("utf-16-le") for text in texts)
        return number(kind) + number(len(data)) + data

    def cell_record(column, cell):
        if isinstance(cell, str):
            return record(7, "III", column, 0, strings.setdefault(cell, len(strings)))
        return (
            record(2, "IIi", column, 1, cell << 2 | 2)
            if type(cell) is int
            else record(5, "IId", column, 1, cell)
        )

    strings, sheet = {}, [record(129), record(148, "4I", 0, 0, 0, 0), record(145)]
    for index, row in rows.items():
        sheet += [record(0, "I21x", index), *(cell_record(*own) for own in row.items())]
    sheet += [record(146), record(177, "I", len(merged)), *(record(176, "4I", *span) for span in merged)]
    sheet += [record(178), record(130)]
    styles = [record(615, "I", 1), record(44, "H", 164, texts=[number_format]), record(616)]
    styles += [record(626, "I", 1), record(47, "HH12x", 0xFFFF, 9), record(627), record(617, "I", 2)]
    parts = {
        "[Content_Types].xml": [b"<Types/>"],
        "_rels/.rels": [b"<Relationships/>"],
        "xl/_rels/workbook.bin.rels": [b'<R><Relationship Id="r1" Target="worksheets/sheet1.bin"/></R>'],
        "xl/workbook.bin": [
            record(156, "II", 0, 1, texts=["r1", "S"]),
            record(144),
            record(157),
            record(132),
        ],
        "xl/styles.bin": [*styles, record(47, "HH12x", 0, 0), record(47, "HH12x", 0, 164), record(618)],
        "xl/sharedStrings.bin": [
            record(159, "II", len(strings), len(strings)),
            *(record(19, "x", texts=[text]) for text in strings),
        ],
        "xl/worksheets/sheet1.bin": sheet,
    }
    with zipfile.ZipFile(path, "w") as book:
        for name, records in parts.items():
            book.writestr(name, b"".join(records))


@pytest.fixture(params=[write_xls, write_xlsb])
def binary(request, tmp_path):
    """Writes cells by row and column."""

    def write(*arguments, **options):
        request.param(path := tmp_path / "book", *arguments, **options)
        return path

    return write


def ods_cell(kind, value, more=""):
    key = {"string": "string-value", "time": "time-value"}.get(kind, "value")
    return f'<table:table-cell{more} office:value-type="{kind}" office:{key}="{value}"></table:table-cell>'


def ranges(*arguments, **options):
    return [(row["count"], row["min"], row["max"]) for row in describe(*arguments, **options).rows]


def test_numbers_stored_as_text_get_a_note(workbook):
    path = workbook(["v", "w"], [1, 1], ["2", 2])
    assert "'v' has 1 number stored as text" in describe(path, "v").notes[0]
    assert describe(path, "w").notes == []


formats = pytest.mark.parametrize(
    ("number_format", "stored", "shown", "unit"),
    [
        ("0%", (0.07, 0.12), (7, 12), "%"),
        ("0.0%;[Red]-0.0%", (-0.575, 1), (-57.5, 100), "%"),
        ('0"%"', (7, 12), (7, 12), None),
        ("mm:ss.0", (2 / DAY, 90.5 / DAY), (2, 90.5), "s"),
        ("mm:ss", (-90 / DAY, 0.00025 / DAY), (-90, 0.00025), "s"),
        ("[h]:mm:ss.000", (-0.0004 / DAY, 1.5), (-0.0004, 129600), "s"),
    ],
)


@formats
def test_a_binary_workbook_reads_as_any_other(binary, number_format, stored, shown, unit):
    cells = {2: {1: "v", 2: "w"}} | {3 + index: {1: cell, 2: cell} for index, cell in enumerate(stored)}
    rows = describe(binary(cells, number_format), ["v", "w"]).rows
    assert [(row["min"], row["max"], row.get("unit")) for row in rows] == [(*shown, unit)] * 2


def test_a_binary_workbook_has_merged_keys(binary):
    path = binary({0: {0: "k", 1: "v"}, 1: {0: "a", 1: 1}, 2: {1: 2}}, merged=[(1, 2, 0, 0)])
    assert ranges(path, by="k") == [(2, 1, 2)]


def test_a_binary_workbook_has_the_limits(binary, monkeypatch):
    texts = {index: {0: letter * 9000, 1: 1} for index, letter in enumerate("a\N{EURO SIGN}b" + "c" * 30_000)}
    with pytest.raises(ValueError, match="repeats text past the limit"):
        describe(binary(texts))
    assert ranges(binary({index: texts[index] for index in range(4)}), "2", header_line=0) == [(4, 1, 1)]
    monkeypatch.setattr("exactile.tables.read.workbook.prepared.MAX_SHEET_CELLS", 10**7)
    with pytest.raises(ValueError, match="spans more than the limit"):
        describe(binary({0: {0: 1}, 65_000: {250: 1}}))


def test_a_damaged_binary_workbook_is_refused(binary, save):
    whole = binary({0: {0: "v"}, 1: {0: 1}}).read_bytes()
    with pytest.raises(ValueError, match="can be read"):
        describe(save(whole[:600]))


@formats
def test_a_format_gives_the_unit(workbook, number_format, stored, shown, unit):
    (row,) = describe(workbook(["v"], *([cell] for cell in stored), number_format=number_format)).rows
    assert (row["min"], row["max"], row.get("unit")) == (*shown, unit)


def test_a_time_of_day_is_a_label(workbook):
    path = workbook(["at", "v"], [dt.time(9, 30), 1], [dt.time(10), 2])
    assert [row["group"]["at"] for row in describe(path, by="at").rows] == ["09:30:00", "10:00:00"]


@pytest.mark.parametrize("keys", [("North", "South"), (2023, 2024)])
def test_a_merged_cell_keys_all_its_rows(workbook, keys):
    table = [["k", "v", "w"], [keys[0], 1, 7], [None, 2], [None, 3], [keys[1], 4, 8]]
    path = workbook(*([None, *row] for row in table), merged=["B2:B4", "D2:D4"])
    assert ranges(path, "v", by="k") == [(3, 1, 3), (1, 4, 4)]
    assert ranges(path, "v", where=f"k={keys[0]}") == [(3, 1, 3)]
    assert ranges(path, "w") == [(2, 7, 8)]


def test_a_header_of_two_rows(workbook):
    table = [["Site", "Wait"], [None, 2023, 2024], ["a", 1, 2], ["b", 3, 4]]
    rows = describe(workbook(*table, merged=["A1:A2", "B1:C1"])).rows
    assert [(row["column"], row["max"]) for row in rows] == [("Wait 2023", 3), ("Wait 2024", 4)]
    with pytest.raises(ValueError, match="header_line=2"):
        describe(workbook(*table))


def test_a_row_of_totals(workbook):
    assert ranges(workbook(["k", "v"], ["a", 1], ["b", 2], ["Total", 3])) == [(2, 1, 2)]


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book = openpyxl.Workbook()
    for sheet, value in ((book.active, 1), (book.create_sheet("Data"), 2)):
        sheet.append([value])
    book["Sheet"].sheet_state = "hidden"
    book.save(path := tmp_path / "book.xlsx")
    assert (ranges(path), ranges(path, sheet="Sheet")) == ([(1, 2, 2)], [(1, 1, 1)])


def test_opendocument(ods):
    path = ods(
        ">" + "".join(ods_cell("string", name) for name in ("k", "share", "took")),
        ">"
        + ods_cell("string", "a", ' table:number-rows-spanned="2"')
        + ods_cell("percentage", 0.07)
        + ods_cell("time", "-PT00H01M30S"),
        "><table:covered-table-cell/>" + ods_cell("percentage", 0.12) + ods_cell("time", "PT00H00M00.00025S"),
    )
    assert ranges(path, ["share", "took"], by="k") == [(2, 7, 12), (2, -90, 0.00025)]


def test_a_stray_cell_costs_nothing(workbook):
    # As a full rectangle this sheet would take 550 GB.
    path = workbook(["k", "v"], ["a", 1], ["b", 2], XFD1048576="x", B900000="oops")
    with pytest.raises(ValueError, match="row 900000: 'oops'"):
        describe(path, "v")
    assert describe(path, "v", missing="oops").rows[0]["count"] == 2


@pytest.mark.parametrize(
    "cell", [ods_cell("float", 1, ' table:number-columns-repeated="90"'), ods_cell("string", "x" * 10_000)]
)
def test_repeated_cells_have_a_limit(ods, cell):
    with pytest.raises(ValueError, match="limit of"):
        describe(ods(f' table:number-rows-repeated="1000000">{cell}'))


def test_shared_text_has_a_limit(workbook, tmp_path):
    cells = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 5000))
    with zipfile.ZipFile(workbook([1])) as old, zipfile.ZipFile(path := tmp_path / "long.xlsx", "w") as new:
        parts = {name: old.read(name) for name in old.namelist()}
        parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'x' * 2_000_000}</t></si></sst>"
        parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
        for name, content in parts.items():
            new.writestr(name, content)
    with pytest.raises(ValueError, match="repeats text past the limit"):
        describe(path)


def test_a_second_table_is_refused(workbook):
    path = workbook(["r", "ms"], ["a", 10], ["b", 20], ["c", 40], [], [], ["Budget"], ["x", 1000])
    with pytest.raises(ValueError, match=r"row 7: 'Budget'.*comment='Budget'.*skip_bad_lines"):
        describe(path, "ms")
    assert ranges(path, "ms", skip_bad_lines=True) == [(3, 10, 40)]
    assert ranges(path, "ms", comment="Budget") == [(4, 10, 1000)]


@pytest.mark.parametrize(
    "body",
    [
        [["a", 1], ["b", 2], [], ["c", 3]],
        [["a", 1], ["b", 2], ["c", 3], [], ["Source: a survey"]],
        [["a", 1], ["b", 2], [], ["c"], ["c", 3]],
        [["North"], ["a", 1], ["b", 2], [], ["South"], ["c", 3]],
    ],
)
def test_one_table_may_have_gaps(workbook, body):
    assert ranges(workbook(["r", "ms"], *body), "ms") == [(3, 1, 3)]


def test_a_total_labelled_in_a_later_column(workbook):
    path = workbook([*"abcdkv"], [*"wxyzp", 1], [*"wxyzq", 5], [*"wxyz", "Total", 6])
    assert ranges(path, "v") == [(2, 1, 5)]


def test_a_title_is_no_comment_where_that_would_drop_rows(workbook):
    with pytest.raises(ValueError, match="delete it to pool"):
        describe(workbook(["r", "ms"], ["Ann", 1], ["Bo", 2], ["Cy", 3], [], ["B"], ["x", 9]), "ms")

"""Folders, globs, archives and Feather, and naming the files that can't be read."""

import datetime as dt
import gzip
import io
import pickle
import sqlite3
import sys
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from exactile import describe


def summary(result):
    return [(*row["group"].values(), row["count"], row["max"]) for row in result.rows]


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture
def lake(tmp_path):
    table = pa.table(
        {"city": ["São Paulo", "a/b", None, "a/b"], "year": [2024, 2025, 2025, 2025], "v": [1, 2, 3, 4]}
    )
    pq.write_to_dataset(table, folder := tmp_path / "lake", partition_cols=["city", "year"])
    for name in ("_SUCCESS", ".part.crc", "README.md"):
        (folder / name).write_text("no data")
    return folder


def test_a_folder_has_hives_keys_as_columns(lake):
    assert summary(describe(lake, by="city")) == [("São Paulo", 1, 1), ("a/b", 2, 4), (None, 1, 3)]
    assert summary(describe(lake, where="year<2025")) == [(1, 1)]
    result = describe(lake)
    assert (summary(result), result.notes) == ([(4, 4)], [f"{lake}: left out as not data: 'README.md'"])


def test_a_glob(lake):
    assert summary(describe(f"{lake}/**/year=2025/*.parquet", by="year")) == [(2025, 3, 4)]
    assert summary(describe(f"{lake}/city=a*/**")) == [(2, 4)]
    with pytest.raises(FileNotFoundError, match="no file has or matches"):
        describe(f"{lake}/*.csv")


def test_by_file(save, tmp_path):
    files = [save("v\n1\n2\n", "1.csv"), save('{"v": 5}\n', "2.jsonl")]
    assert summary(describe(tmp_path, by="file", routes=True)) == [
        (str(files[0]), 2, 2),
        (str(files[1]), 1, 5),
    ]
    assert summary(describe(save("File,v\nx,1\n"), by="file")) == [("x", 1, 1)]


def test_a_link_does_not_count_a_file_twice(save, tmp_path):
    (tmp_path / "latest.csv").symlink_to(save("v\n1\n"))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert summary(describe(tmp_path)) == [(1, 1)]


def test_a_zip_archive_is_a_folder(save):
    pq.write_table(pa.table({"v": [7]}), parquet := io.BytesIO())
    members = {"k=a/1.csv": "v\n1\n", "k=a/2.csv.gz": gzip.compress(b"v\n2\n"), "k=b/3": parquet.getvalue()}
    path = save(zipped({**members, "__MACOSX/._1.csv": "\0\5", "README.txt": "Hello"}), "data.zip")
    assert summary(describe(path, by="k")) == [("a", 2, 2), ("b", 1, 7)]
    with pytest.raises(ValueError, match=r"data.zip/a.csv, line 3: 'x'"):
        describe(save(zipped({"a.csv": "v\n1\nx\n2\n"}), "data.zip"))


@pytest.mark.parametrize("kind", ["file", "stream", "gzip"])
def test_feather(save, kind):
    table, sink = (
        pa.table({"k": pa.array(["a", "b", "a"]).dictionary_encode(), "v": [1.5, None, 3]}),
        io.BytesIO(),
    )
    if kind == "stream":
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table, 2)
    else:
        feather.write_feather(table, sink, chunksize=2)
    content = gzip.compress(sink.getvalue()) if kind == "gzip" else sink.getvalue()
    assert summary(describe(save(content, "data"), by="k")) == [("a", 2, 3), ("b", 0, None)]


def test_sparks_times_are_in_utc_and_do_not_wrap_round(tmp_path):
    def write(*moments):
        table = pa.table({"t": pa.array(moments, pa.timestamp("us")), "v": range(len(moments))})
        pq.write_table(
            table, path := tmp_path / "data", use_deprecated_int96_timestamps=True, store_schema=False
        )
        return path

    noon = dt.datetime(2025, 3, 3, 12)
    assert describe(write(noon), "t", timezone="Asia/Tokyo").rows[0]["max"] == "2025-03-03T21:00:00+09:00"
    with pytest.raises(ValueError, match="9999-12-31, which is outside"):
        describe(path := write(noon, dt.datetime(9999, 12, 31)), "t")
    with pytest.raises(ValueError, match="row 2: '9999-12-31"):
        describe(path, "v", where="t<2000-01-01")
    assert describe(path, "v").rows[0]["count"] == 2


def tar():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return content.getvalue()


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t (v)")
    content = connection.serialize()
    connection.close()
    return content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tar(), "is a tar archive.*unpack it"),
        (database(), "is an SQLite database"),
        (pickle.dumps([1.5]), "is a Python pickle"),
        (bytes(range(256)), "is a binary file"),
        (zipped({"a.zip": zipped({"a.csv": "1"})}), "archive within an archive"),
        (b"ARROW1\0\0 and no more", "not a Feather file"),
        ('<rows>\n<row ms="1"/>\n</rows>\n', "is XML"),
        ("<!DOCTYPE html>\n<html></html>", "is an HTML page"),
        ("2025-03-03 09:00:01,123 INFO took 12 ms in all\n" * 3, "looks like a log.*pattern="),
        ("Mar  3 09:00:01 host sshd[9]: session closed, for a\n", "looks like a log.*pattern="),
        ("the first took 12 ms\nthe next one took 15\n", "if it is a log.*pattern="),
        ("h[9]: 1.2.3.4:5 [03/Mar/2025:09:00:01.000] f b/s 0/0/1/9/10 200 5\n", "log_format='haproxy'"),
        ("h2 2025-03-03T09:00:00.1Z app/a 1.2.3.4:5 - -1 -1 -1 503 -\n", "log_format='alb'"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_file_that_cannot_be_read_is_named(rows, content, message):
    with pytest.raises(ValueError, match=message) as refusal:
        rows(content, name="data")
    assert "utf-16" not in str(refusal.value)


@pytest.mark.parametrize(
    ("header", "label"),
    [
        *(("<ticker>,<close>", "x"), ("ORCID,é", "x"), ("FEA1,FEA2", "x"), ("k=v,n", "x")),
        *(("tags,n", "env=prod zone=a"), ("line,n", "2025-03-03 09:00:01 INFO it is done")),
    ],
)
def test_a_table_is_not_taken_for_something_else(values, header, label):
    assert values(f"{header}\n{label},1\n{label},2\n") == [1, 2]


@pytest.mark.parametrize("marker", ["_delta_log/0.json", ".hoodie/a", "metadata/v1.metadata.json"])
def test_a_table_with_deleted_rows_is_refused_however_it_is_reached(tmp_path, marker):
    table = tmp_path / "lake" / "orders"
    files = [table / "day=1" / name for name in ("old.parquet", "new.parquet")]
    for path in (table / marker, *files):
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"v": [1]}), path)
    for source in (table.parent, table, table / "day=1", f"{tmp_path}/**/*.parquet", files):
        with pytest.raises(ValueError, match="rows that were deleted"):
            describe(source)
    assert describe(files[0]).rows[0]["count"] == 1


def test_a_glob_passes_over_what_a_folder_does(tmp_path):
    files = {"a/0.csv": "1\n", "_temporary/0.csv": "9\n", "ELBAccessLogTestFile": "Enable AccessLog for ELB"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for source in (tmp_path, f"{tmp_path}/**", f"{tmp_path}/*/*.csv", sorted(tmp_path.glob("*/*.csv"))):
        assert describe(source).rows[0]["max"] == 1
    assert describe(f"{tmp_path}/_temp*/*.csv").rows[0]["max"] == 9


@pytest.mark.parametrize(
    "name",
    [
        "a.csv~",
        "a.csv.bak",
        "a.bak",
        "a.csv.orig",
        "a - Copy.csv",
        "a - Copy (2).csv",
        "a copy 2.csv",
        "Copy of a.csv",
        "a_backup.csv",
    ],
)
def test_a_backup_is_left_out_beside_its_original(save, tmp_path, name):
    save("v\n9\n", name)
    save("v\n2\n", "b.csv")
    assert summary(describe(tmp_path)) == [(2, 9)]
    save("v\n1\n", "a.csv")
    for source in (tmp_path, f"{tmp_path}/*", sorted(tmp_path.iterdir())):
        result = describe(source)
        assert summary(result) == [(2, 2)]
        assert "left out as backups" in result.notes[0]
    assert summary(describe([tmp_path / "a.csv", result.notes[0].partition("write it as ")[2]])) == [(2, 9)]


def test_a_second_download_is_left_out_only_if_it_is_the_same(save):
    files = [save("v\n1\n", "a.csv"), save("v\n1\n", "a (1).csv"), save("v\n5\n", "a (2).csv")]
    assert summary(describe(files)) == [(2, 5)]


@pytest.mark.skipif(sys.platform == "win32", reason="making a link takes a privilege there")
def test_a_link_to_another_of_the_files_is_left_out(save, tmp_path):
    (tmp_path / "latest.csv").symlink_to(save("v\n1\n", "run.csv"))
    assert summary(describe(sorted(tmp_path.iterdir()))) == [(1, 1)]


def test_a_file_beside_its_compressed_form_is_refused(save, tmp_path):
    files = [save("v\n1\n", "a.csv"), save(gzip.compress(b"v\n1\n"), "a.csv.gz")]
    for source in (tmp_path, files):
        with pytest.raises(ValueError, match=r"may be copies.*to pool both"):
            describe(source)
    assert summary(describe([files[0], f"{tmp_path}/./a.csv.gz"])) == [(2, 1)]
    files[1].rename(tmp_path / "a.csv.1.gz")
    assert summary(describe(tmp_path)) == [(2, 1)]

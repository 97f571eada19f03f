"""CSV and JSON Lines files, whose first byte picks the question: ordered figures, or a `ValueError`."""

import tempfile
from pathlib import Path

from exactile import describe

SEEDS = [
    b'0Title\n\nk,t,v\n"a,b",2025-01-01T00:00Z,1.5\n/c/1,2025-01-02,"1,234.5"\nd,,NA\n',
    b"1sep=;\r\nk;t;v\r\na;1700000000;1,5\r\nb;1700000001;2\r\n",
    b'2{"k": "a\\u00e9", "v": 1, "t": [1, {"x": 2}]}\n{"v": 2.5, "d": {"k": null}}\n',
    b"3t\tv\n03/Mar/2025:09:30:00 +0000\t1e3\n",
]
QUESTIONS = [{}, {"skip_bad_lines": True}, {"by": "k", "routes": True}, {"time": "t", "every": "1h"}]


def check(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data"
        path.write_bytes(data[1:])
        try:
            rows = describe(path, p=50, **QUESTIONS[sum(data[:1]) % len(QUESTIONS)]).rows
        except ValueError:
            return
    for row in rows:
        figures = [row["min"], row["percentiles"]["50"], row["max"]]
        if all(isinstance(figure, int | float) for figure in figures):
            assert sorted(figures, key=float) == figures

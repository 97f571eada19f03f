"""`python -m exactile.cases.rebuild` makes the built-in records from `catalogue/cases.toml`."""

import tomllib
from collections.abc import Iterator

from exactile.cases.record import CATALOGUE, STAGES, Record
from exactile.cases.writing import make_record, program


def built_records() -> Iterator[Record]:
    source = tomllib.loads((CATALOGUE / "cases.toml").read_text(encoding="utf-8"))
    for name, case in source["cases"].items():
        fixtures, contract = case.pop("fixtures"), source["contracts"][case.pop("contract")]
        programs = {stage: program(case.pop(stage), fixtures) for stage in STAGES}
        yield make_record({"id": name, **case, **contract, "family": name}, programs)


if __name__ == "__main__":
    for record in built_records():
        record.save(CATALOGUE / f"{record.id}.json")

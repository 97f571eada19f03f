"""What rows should say, by the reference."""

import reference

PERCENTILES = ["0", "10", "50", "99.9", "100/3", "100"]


def expected(values, method="linear", exact=False):
    """What a row says of these Fractions."""
    values = sorted(values)
    answers = {p: reference.of_sorted(values, p, method) for p in PERCENTILES}
    return {
        "count": len(values),
        "min": float(values[0]),
        "max": float(values[-1]),
        "mean": float(sum(values) / len(values)),
        "percentiles": {p: a if a is None else str(a) if exact else float(a) for p, a in answers.items()},
    }


def assert_groups(found, groups, **options):
    assert [row["group"].get("k") for row in found] == sorted(groups)
    for row in found:
        answer = expected(groups[row["group"].get("k")], **options)
        assert {key: row[key] for key in answer} == answer

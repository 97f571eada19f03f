"""A tally's bytes: what is accepted is a sound tally with those very bytes."""

import zlib

from exactile.metrics import Tally

SEEDS = [
    Tally().to_bytes(),
    Tally([-1e300, -0.5, 0, 5e-324, 3, 3], [1, 2, 300, 4, 5, 2**40]).to_bytes(),
    Tally(range(10, 101, 10)).to_bytes(),
]
# The same with bits dropped, which only a far longer tally would have.
SEEDS.append(SEEDS[-1][:5] + bytes([44]) + SEEDS[-1][6:])


def check(data: bytes) -> None:
    # A fuzzer would never get past the checksum.
    for candidate in (data, data[:-4] + zlib.crc32(data[:-4]).to_bytes(4, "little")):
        try:
            tally = Tally.from_bytes(candidate)
        except ValueError:
            continue
        assert tally.to_bytes() == candidate
        if tally.count:
            found = tally.percentile([0, 0.1, 50, 99.9, 100]).tolist()
            assert found == sorted(found)
            assert found[0] == tally.min <= tally.mean <= tally.max == found[-1]
            assert tally.percentile_rank(tally.max) == 100
        if tally.count < 2**62:
            merged = tally + tally + Tally([1.5])
            assert Tally.from_bytes(merged.to_bytes()) == merged

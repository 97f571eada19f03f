import random
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactile._kernel import Bucket, Counts
from exactile.metrics import Tally
from exactile.metrics.tally import tally_of

SAMPLES = Path(__file__).with_name("samples")
SMALL = Tally([-2.5, 0, 5e-324, 0.1, 10, 1e300], [1, 2, 3, 4, 300, 6])


def resealed(body):
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


def test_version_1_samples_open_whole():
    exact, coarse = ((SAMPLES / f"{name}-v1.tally").read_bytes() for name in ("exact", "coarse"))
    assert Tally.from_bytes(exact) == SMALL
    assert Tally.from_bytes(exact).percentile([0, 2, 50, 100]).tolist() == [-2.5, 0.1, 10, 1e300]
    tally = Tally.from_bytes(coarse)
    assert tally == Tally(range(1, 20_001))
    assert (tally.count, tally.sum, tally.max, tally.relative_error) == (20_000, 200_010_000, 20_000, 2**-13)


@given(
    st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.integers(0, 2**56)), max_size=20)
)
def test_round_trip(pairs):
    tally = Tally([value for value, _ in pairs], [weight for _, weight in pairs])
    for form in (bytes, bytearray, memoryview):
        assert Tally.from_bytes(form(tally.to_bytes())).summary() == tally.summary()


def test_every_truncation_extension_and_flipped_bit_is_refused():
    data = SMALL.to_bytes()
    damaged = [data[:length] for length in range(len(data))] + [data + b"\0", data + data]
    damaged += [(int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]
    for bad in damaged:
        with pytest.raises(ValueError, match="tally"):
            Tally.from_bytes(bad)


def test_a_later_version_is_named():
    with pytest.raises(ValueError, match=r"version 2.*newer exactile"):
        Tally.from_bytes(resealed(b"XTAL\2" + SMALL.to_bytes()[5:-4]))


def test_damage_behind_a_good_checksum_is_refused_or_harmless():
    chance, refused = random.Random(0), 0
    coarse = Tally(np.random.default_rng(0).normal(size=20_000))
    for tally, rounds in ((Tally(), 1000), (Tally([1, 2, 2.5]), 3000), (SMALL, 2000), (coarse, 200)):
        for _ in range(rounds):
            body = bytearray(tally.to_bytes()[:-4])
            for _ in range(chance.randint(1, 3)):
                at = chance.randrange(min(len(body), chance.choice([60, 10**6])))
                body[at] = chance.choice([0, 1, 52, 127, 128, 255, chance.randrange(256)])
            try:
                found = Tally.from_bytes(resealed(body))
            except ValueError:
                refused += 1
                continue
            assert found.to_bytes() == resealed(body)
            figures = (found + tally).summary(default=0), found.summary(default=0)
            for one in figures:
                assert one["min"] <= one["p50"] <= one["p999"] <= one["max"]
                assert one["min"] <= one["mean"] <= one["max"]
    assert refused > 5000


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=20), st.integers(0, 52), st.data())
def test_a_packed_bucket_comes_back_and_damage_is_seen(values, shift, data):
    counts = Counts.of(np.array(values, float), np.full(len(values), 2**58, np.uint64))
    counts.coarsen(shift)
    packed = Bucket(counts, 7, -60, values[0] if values else None).pack()
    assert b"\0" not in packed
    for found in Bucket.unpack(packed * 2):
        assert (found.series, found.start, found.before) == (7, -60, values[0] if values else None)
        assert tally_of([found]) == tally_of([counts])
    at = data.draw(st.integers(1, len(packed) - 1))
    for damaged in (packed[:at], packed[:at] + bytes([packed[at] ^ 4]) + packed[at + 1 :]):
        with pytest.raises(ValueError, match="bucket"):
            Bucket.unpack(damaged)

"""What releases stored, beside what they answered. The samples never change."""

import json
import shutil
from pathlib import Path

import pytest

from exactile.metrics import Tally
from exactile.metrics.server.service import Service, Settings

SAMPLES = Path(__file__).with_name("samples")
RELEASED = json.loads((SAMPLES / "release-0.2.0.json").read_text("utf-8"))


@pytest.fixture
def db(tmp_path):
    return shutil.copy(SAMPLES / "release-0.2.0.db", tmp_path / "metrics.db")


def assert_holds(rows, expected):
    assert [{key: row[key] for key in old} for row, old in zip(rows, expected, strict=True)] == expected


@pytest.mark.parametrize("sample", json.loads((SAMPLES / "release-0.2.0-tallies.json").read_text()))
def test_tally_bytes(sample):
    assert Tally.from_bytes(bytes.fromhex(sample["hex"])) == Tally(sample["values"], sample["weights"])


def test_the_database_gives_the_answers_that_the_release_gave(clocked, db):
    for _ in range(2):
        server = clocked(db=db, rules=RELEASED["rules"])
        for query, rows in RELEASED["answers"].items():
            assert_holds(server.json(f"/api/{query}"), rows)
        *alerts, never_seen = server.json("/api/alerts")
        assert_holds(alerts, RELEASED["alerts"][:-1])
        assert (never_seen["state"], never_seen["labels"]) == ("firing", {"reason": "no_data"})
        server.stop()


def test_messages_that_were_waiting_still_are(clock, db):
    # The service is not run, so nothing is posted.
    service = Service(Settings(db=db, rules=RELEASED["rules"], webhooks=[RELEASED["webhook"]]), print, clock)
    (webhook,) = service._webhooks
    assert [json.loads(text)["status"] for text in webhook.waiting] == ["firing", "resolved", "firing"]
    service.close()


def test_version_3_keeps_its_alerts_and_the_members_of_its_set(clocked, tmp_path):
    db = shutil.copy(SAMPLES / "metrics-v3.db", tmp_path / "metrics.db")
    server = clocked(db=db, rules=["latency_ms under50 < 99"])
    server.wait(1, "users:newcomer|s")
    alerts = server.json("/api/alerts")
    assert [(alert["state"], alert["fired_at"]) for alert in alerts] == [("firing", 1_800_000_000)] * 2
    assert server.json("/api/summary?name=users")[0]["value"] == 3
    server.wait(61)
    assert server.json("/api/summary?name=users")[0]["value"] == 0

"""Runnable failure cases: reading, verifying, scoring and splitting records."""

from exactile.cases.record import Record, catalogue, load
from exactile.cases.sandbox import isolation
from exactile.cases.scoring import pass_at_k, score
from exactile.cases.splitting import split
from exactile.cases.verifying import verify

__all__ = ["Record", "catalogue", "isolation", "load", "pass_at_k", "score", "split", "verify"]

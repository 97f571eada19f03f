"""Checking anyone's percentile or schedule code by its behaviour, and naming its faults."""

from exactile.audit.auditing import assert_correct, audit
from exactile.audit.findings import Audit, Fault

__all__ = ["Audit", "Fault", "assert_correct", "audit"]

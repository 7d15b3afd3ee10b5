"""Samples that are kept beside the checkout, not in it."""

import json
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the ../shared samples are absent")


def shared_cases(name):
    """The lines of a JSONL file under cases/, or none if the samples are absent."""
    path = SHARED / "cases" / name
    return list(map(json.loads, path.read_text("utf-8").splitlines())) if path.exists() else []

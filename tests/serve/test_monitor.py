import logging
from contextlib import closing

import pytest

from repacket.results import NO_VERDICT, Result
from repacket.serve.inbox import Inbox
from repacket.serve.monitor import Monitor, RepeatLimit
from repacket.tracker.github import GitHubTracker


@pytest.fixture
def monitor(github, caplog):
    caplog.set_level(logging.INFO)
    with closing(GitHubTracker(github.token, github.url)) as tracker:
        yield Monitor(Inbox(), tracker)


def test_a_bug_is_logged_by_its_type_and_place_without_what_it_quotes(monitor, caplog):
    error = KeyError("the reporter's words")
    try:
        raise error
    except KeyError:
        monitor.failed("sweep", error)
    monitor.event(Result(1, None, NO_VERDICT, "failed", f"repacket hit a bug: {error!r}"))

    step, review = (record.fields for record in caplog.records)
    assert step["message"].endswith("KeyError")
    assert "test_monitor.py" in step["stack"][0]
    assert review["message"] == "repacket hit a bug: KeyError"
    assert "reporter" not in str([step, review])


def test_a_repeated_warning_is_limited_and_counted():
    limit = RepeatLimit()

    def record(at, message="refused", level=logging.WARNING):
        return logging.makeLogRecord({"created": at, "levelno": level, "fields": {"m": message}})

    assert sum(limit.filter(record(0)) for _ in range(1000)) == 10
    assert limit.filter(record(1, "another"))
    assert all(limit.filter(record(1, level=logging.INFO)) for _ in range(20))
    assert limit.filter(later := record(61))
    assert later.fields["repeats_left_out"] == 990

import math
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from repacket.errors import BadInput, Unavailable
from repacket.tracker.base import WriteLimits
from repacket_packets.plan import LabelChange
from tests.support.github import GitHubDouble
from tests.tracker.samples import NOTE, REF, UNBLOCK, read


@pytest.fixture(autouse=True)
def issue(github):
    github.add_issue(*REF, title="Stall")


@pytest.mark.parametrize("fault", [500, 502, 503, "drop", "garbage", "INTERNAL"])
def test_an_outage_is_retried_within_bounds(github, tracker, fault):
    github.fail(fault, times=2)
    assert read(tracker).title == "Stall"
    github.fail(fault, times=math.inf)
    with pytest.raises(Unavailable):
        read(tracker)
    assert len(github.log) == 3 + 3


def test_a_server_that_has_stopped(connect):
    with GitHubDouble() as gone:
        tracker = connect(gone.token, gone.url)
    with pytest.raises(Unavailable, match=r"GitHub at 127.0.0.1:\d+ did not answer"):
        read(tracker)


def test_a_short_retry_after_is_waited_for(github, tracker):
    github.fail(429, retry_after=1)
    assert read(tracker).title == "Stall"
    assert github.log[1].at - github.log[0].at >= 1


@pytest.mark.parametrize(
    ("fault", "header", "wait"),
    [
        (403, 120, 120),
        (429, 120, 120),
        (403, None, 60),
        ("too_quick", None, 60),
        ("RATE_LIMIT", None, 60),
    ],
)
def test_after_a_limit_writes_stop_and_reads_go_on(github, tracker, fault, header, wait):
    github.fail(fault, on="write", retry_after=header)
    for _ in range(2):
        with pytest.raises(Unavailable, match="rate limit") as raised:
            tracker.change_labels(read(tracker), UNBLOCK)
        assert raised.value.retry_after == pytest.approx(wait, abs=10)
    assert len(github.writes) == 1


def test_an_exhausted_limit_says_when_it_lifts(github, tracker):
    issue = read(tracker)
    github.exhaust(1790)
    for call in (
        lambda: read(tracker),
        lambda: tracker.change_labels(issue, LabelChange(add=("x",))),
    ):
        with pytest.raises(Unavailable, match="30 minutes") as raised:
            call()
        assert raised.value.retry_after == pytest.approx(1790, abs=10)
    assert len(github.log) == 3


def test_our_own_limit_stops_writes_without_a_request_or_a_wait(github, connect):
    tracker = connect(write_limits=WriteLimits(per_minute=2, min_interval=0))
    tracker.count_writes([time.time() - 45, time.time() - 61])
    issue = read(tracker)
    tracker.put_comment(issue, NOTE, None)
    with pytest.raises(Unavailable, match="2 writes a minute") as raised:
        tracker.change_labels(issue, UNBLOCK)
    assert 0 < raised.value.retry_after <= 15
    assert len(github.writes) == 1


def test_writes_are_paced_and_reads_are_not(github, connect, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    tracker = connect(write_limits=WriteLimits())
    tracker.put_comment(read(tracker), NOTE, None)
    tracker.change_labels(read(tracker), UNBLOCK)
    assert len(pauses) == len(github.writes) == 2
    assert pauses[0] == 0 < pauses[1] <= 1


@pytest.mark.parametrize(
    ("limits", "pace"),
    [({}, 1), ({"per_minute": 20}, 1), ({"per_minute": 600}, 0.1), ({"min_interval": 2}, 2)],
)
def test_a_raised_limit_keeps_its_rate(limits, pace):
    assert WriteLimits(**limits).pace == pace


def test_earlier_runs_count_towards_the_hour(github, tracker):
    tracker.count_writes([time.time() - 3000] * 499 + [time.time() - 3700] * 100)
    issue = read(tracker)
    tracker.put_comment(issue, NOTE, None)
    with pytest.raises(Unavailable, match="500 writes an hour") as raised:
        tracker.change_labels(issue, UNBLOCK)
    assert raised.value.retry_after == pytest.approx(600, abs=10)


def test_retries_count_as_writes(github, connect):
    tracker = connect(write_limits=WriteLimits(per_minute=2, min_interval=0))
    github.fail(500, on="write", times=math.inf)
    with pytest.raises(Unavailable, match="2 writes a minute"):
        tracker.change_labels(read(tracker), UNBLOCK)
    assert len(github.writes) == 2


def test_a_rejected_token_is_not_retried_or_shown(github, connect):
    with pytest.raises(BadInput, match="rejected the token") as raised:
        read(connect("wrong-token"))
    assert "wrong-token" not in str(raised.value)
    assert len(github.log) == 1


@pytest.mark.parametrize("token", ["", "sec\nret", "sécret"])
def test_a_token_that_cannot_be_sent_is_named_but_not_shown(connect, token):
    with pytest.raises(BadInput, match="GITHUB_TOKEN") as raised:
        connect(token)
    assert "ret" not in str(raised.value)


def test_a_token_pasted_with_its_newline_works(github, connect):
    assert read(connect(f"{github.token}\n")).title == "Stall"


def test_a_token_without_the_scope_is_bad_input(github, tracker):
    github.fail("INSUFFICIENT_SCOPES")
    with pytest.raises(BadInput, match="with this token"):
        read(tracker)


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1", "ftp://127.0.0.1", "http://a:b@127.0.0.1", "http://127.0.0.1:port"]
)
def test_an_address_that_is_no_url(connect, url):
    with pytest.raises(BadInput, match="GITHUB_API_URL"):
        connect(url=url)


def test_enterprise_server(connect):
    with GitHubDouble(enterprise=True) as server:
        server.add_issue(*REF)
        tracker = connect(server.token, f"{server.url}/")
        tracker.change_labels(read(tracker), LabelChange(add=("new",)))
        assert server.labels(*REF) == {"new"}
        assert [r.path for r in server.log] == [
            "/api/graphql",
            "/api/v3/repos/acme/app/issues/7/labels",
        ]

        with pytest.raises(BadInput, match="/api/v3"):
            read(connect(server.token, server.url.removesuffix("/api/v3")))


def test_any_thread_may_use_the_tracker(tracker):
    with ThreadPoolExecutor(4) as pool:
        assert {issue.title for issue in pool.map(read, [tracker] * 8)} == {"Stall"}


def test_githubkits_generated_models_are_never_loaded(github):
    script = """
import sys
from repacket.tracker.github import GitHubTracker
from repacket_packets.issue import IssueRef
GitHubTracker(*sys.argv[1:]).fetch([IssueRef("acme/app", 7), IssueRef("acme/app", 404)])
print([name for name in sys.modules if name.startswith("githubkit_schemas") and "models" in name])
"""
    command = [sys.executable, "-c", script, github.token, github.url]
    assert subprocess.check_output(command, text=True) == "[]\n"
    assert [request.method for request in github.log] == ["POST", "GET"]

"""`repacket serve`, as a process."""

import json
import resource
import signal
import socket
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from repacket.serve.connections import IDLE_SECONDS
from repacket.serve.webhook import MAX_BODY
from tests.serve.harness import SECRET, Served, delivery, eventually, issue_event
from tests.support.cases import BLOCKED, QUEUED, REPO, assert_repaired, blocked_mistyped
from tests.support.fixtures import on_every_backend


def delivered(github, number=7):
    return lambda: github.labels(REPO, number) == QUEUED


@on_every_backend
def test_a_webhook_ends_in_the_same_repaired_state(bot, fleet, github):
    with Served(bot) as served:
        task = blocked_mistyped(fleet, github, issue={"title": "Words of the reporter"})

        reply = served.post(delivery(task))

        assert (reply.status_code, reply.json()) == (202, {"task": task})
        eventually(delivered(github))
        assert served.metric("reviews_total", action="requeue", outcome="applied") == 1
        assert served.http.get("/healthz").json()["status"] == "ok"
        served.process.terminate()
        assert served.wait() == 0

    successor = assert_repaired(fleet, github, task)
    assert served.url.startswith("http://127.0.0.1:")
    [review] = served.logged("review")
    assert (review["task"], review["successor"]) == (task, successor["id"])
    assert (review["issue"], review["defects"]) == ("acme/app#7", ["kind_mismatch"])
    assert json.loads(served.stderr[-1])["event"] == "stop"
    for private in (SECRET, github.token, "reporter", "upload"):
        assert private not in "".join(served.stderr)


def test_what_is_refused_or_ignored_writes_nothing(bot, fleet, github):
    with Served(bot) as served:
        task = blocked_mistyped(fleet, github)
        before, good = fleet.snapshot(), json.dumps(delivery(task)).encode()
        oversized = good.ljust(MAX_BODY + 1)

        for header in (
            "",
            "Bearer",
            "Bearer wrong",
            f"Bearer {SECRET}x",
            SECRET,
            f"Basic {SECRET}",
        ):
            assert served.post(good, Authorization=header).status_code == 401
        assert served.post(good, Authorization="Bearer é".encode()).status_code == 401
        assert served.http.post("/webhook", content=oversized).status_code == 401
        for body in (b"", good[:-1], b"\xff", b"[]", b"{}", b"[" * 100_000):
            assert served.post(body).status_code == 400
        assert served.post(oversized).status_code == 413
        assert served.post(iter([good, b" " * MAX_BODY])).status_code == 413  # of no stated length
        assert served.post(delivery(task) | {"table": "events"}).status_code == 200
        assert served.http.get("/webhook").status_code == 405
        assert served.http.post("/", content=good).status_code == 404

        # This client hangs up after one request, and reads only when it has sent everything.
        request = urllib.request.Request(
            f"{served.url}/webhook", oversized * 8, {"Authorization": f"Bearer {SECRET}"}
        )
        with pytest.raises(urllib.error.HTTPError, match="413"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)

        assert served.metric("webhooks_total", status="413") == 3
        assert served.metric("step_seconds_count", part="hints") == 0
        assert (fleet.snapshot(), github.log) == (before, [])

        at_the_limit = served.post(good.ljust(MAX_BODY), Authorization=f"bearer  {SECRET}")
        assert at_the_limit.status_code == 202
        eventually(delivered(github))


def test_a_burst_is_answered_while_the_worker_is_busy_and_each_task_repaired_once(
    bot, fleet, github
):
    with Served(bot) as served:
        tasks = {number: blocked_mistyped(fleet, github, number) for number in range(1, 11)}
        answered = threading.Event()
        github.before = lambda request: answered.wait(30)
        # Each comes many times, and most say something stale of their task.
        burst = [
            delivery(task, kind, status=status)
            for kind, status in [("UPDATE", "claimed"), ("INSERT", "queued")] * 10
            for task in tasks.values()
        ]

        with ThreadPoolExecutor(8) as senders:
            assert {reply.status_code for reply in senders.map(served.post, burst)} == {202}
        answered.set()

        for number in tasks:
            eventually(delivered(github, number))
    for number, task in tasks.items():
        assert_repaired(fleet, github, task, number)
    assert len(github.reads) <= 4


def test_sigterm_in_mid_review_leaves_no_lease_and_the_next_start_finishes(bot, fleet, github):
    with Served(bot) as served:
        task = blocked_mistyped(fleet, github)
        port = int(served.url.rpartition(":")[2])

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) != 0

        def stop_it(request):
            served.process.send_signal(signal.SIGTERM)
            eventually(is_closed)

        github.before = stop_it
        served.post(delivery(task))

        assert served.wait() == 0
    assert (fleet.row(task)["status"], github.writes) == ("blocked", [])
    github.before = None

    with Served(bot):
        eventually(delivered(github))
    assert_repaired(fleet, github, task)


def test_an_outage_shows_in_the_health_route_until_it_is_over(bot, fleet, github):
    with Served(bot) as served:
        task = blocked_mistyped(fleet, github)
        github.fail(502, times=float("inf"))

        served.post(delivery(task))

        eventually(lambda: served.http.get("/healthz").status_code == 503)
        assert served.http.get("/healthz").json()["failing"] == ["hints"]
        assert "502" in eventually(lambda: served.logged("failure"))[0]["message"]
        github.mend()
        eventually(delivered(github))
        assert served.http.get("/healthz").status_code == 200
    assert_repaired(fleet, github, task)


def test_githubs_signed_webhook_has_the_issues_tasks_reviewed_at_once(bot, fleet, github):
    task = blocked_mistyped(fleet, github, issue={"labels": BLOCKED | {"held"}})
    with Served(bot) as served:
        github.relabel(REPO, 7, remove=["held"])
        github.log.clear()
        assert served.post_from_github("issues", issue_event(), "wrong").status_code == 401
        assert served.post_from_github("issues", b" " * (MAX_BODY + 1)).status_code == 413
        assert served.post_from_github("ping", {"zen": ""}).status_code == 200
        assert served.post_from_github("issues", issue_event(repo="other/app")).status_code == 202
        eventually(lambda: served.metric("step_seconds_count", part="hints"))
        assert (fleet.row(task)["status"], github.log) == ("blocked", [])

        reply = served.post_from_github("issue_comment", issue_event(repo="Acme/App"))

        assert (reply.status_code, reply.json()) == (202, {"issue": "Acme/App#7"})
        eventually(delivered(github))
        assert len(served.logged("sweep")) == 1
    assert_repaired(fleet, github, task)


def test_idle_connections_are_dropped_and_neither_silence_it_nor_flood_the_log(bot, fleet, github):
    with Served(bot) as served, ExitStack() as stack:
        resource.prlimit(served.process.pid, resource.RLIMIT_NOFILE, (128, 128))
        address = ("127.0.0.1", int(served.url.rpartition(":")[2]))
        idle = [stack.enter_context(socket.create_connection(address)) for _ in range(150)]
        idle[-1].sendall(b"POST /webhook HTTP/1.1\r\nHost: ")

        assert served.post(delivery(blocked_mistyped(fleet, github))).status_code == 202

        eventually(delivered(github))
        for connection in idle:
            connection.settimeout(6 * IDLE_SECONDS)
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""
        assert len(served.stderr) < 30
        assert "bug" not in "".join(served.stderr)


def test_health_fails_while_the_worker_is_stuck(bot, fleet, github):
    limits = {
        "REPACKET_TASK_DEADLINE": "0.5",
        "REPACKET_RETRY": '{"seconds": 0, "database_timeout": 2}',
    }
    with Served(bot, **limits) as served:
        answered = threading.Event()
        github.before = lambda request: answered.wait(30)
        served.post(delivery(blocked_mistyped(fleet, github)))

        eventually(lambda: served.http.get("/healthz").json()["failing"] == ["stuck"])
        assert served.http.get("/healthz").status_code == 503
        answered.set()
        eventually(lambda: served.http.get("/healthz").status_code == 200)


@pytest.mark.parametrize("secret", [None, "", " \n"])
def test_it_refuses_to_start_without_a_secret(bot, secret):
    ran = bot("serve", "--port", 0, REPACKET_WEBHOOK_SECRET=secret)

    assert (ran.code, ran.out) == (2, "")
    assert "REPACKET_WEBHOOK_SECRET" in ran.err


@pytest.mark.parametrize("seconds", ["0", "nan", "inf"])
def test_the_sweep_needs_a_real_interval(bot, seconds):
    ran = bot("serve", "--port", 0, REPACKET_SWEEP=seconds, REPACKET_WEBHOOK_SECRET=SECRET)

    assert ran.code == 2
    assert "--sweep" in ran.err


def test_a_port_that_is_taken_is_named(bot):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ran = bot("serve", "--port", port, REPACKET_WEBHOOK_SECRET=SECRET)

    assert ran.code == 2
    assert f"port {port}" in ran.err


@pytest.mark.parametrize("backend", ["supabase"], indirect=True)
def test_a_set_up_that_never_worked_ends_it(bot):
    process = bot.start("serve", "--port", 0, REPACKET_WEBHOOK_SECRET=SECRET, SUPABASE_KEY="wrong")
    try:
        _, err = process.communicate(timeout=30)
    finally:
        process.kill()

    assert process.returncode == 2
    assert "check SUPABASE_KEY" in err

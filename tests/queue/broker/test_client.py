"""Reaching the broker, and one clear message where that fails."""

import math
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from repacket.queue.broker import BrokerQueue
from repacket_packets.context import Evidence
from repacket_packets.policy import Policy
from tests.queue.reviews import ISSUE
from tests.support.broker import BrokerDouble
from tests.support.cases import QUEUED, REPO, assert_repaired, blocked_mistyped
from tests.support.packets import mistyped, packet
from tests.support.postgres import QUICK


def test_a_unix_socket_serves_as_well():
    # Not under tmp_path, which may be longer than a socket's path can be.
    with (
        tempfile.TemporaryDirectory() as folder,
        BrokerDouble(Path(folder, "broker.sock")) as broker,
        closing(BrokerQueue(broker.url, broker.token, QUICK, Policy())) as queue,
    ):
        queue.enqueue(packet())

        assert [task.payload for task in queue.tasks()] == [packet()["payload"]]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"REPACKET_BROKER_TOKEN": "wrong-secret"}, "refused the token"),
        ({"REPACKET_BROKER_URL": "broker:4801"}, "must be http://HOST:PORT"),
        ({"REPACKET_BROKER_URL": "unix://broker.sock"}, "unix:///PATH"),
    ],
)
def test_a_wrong_setting_gets_one_message_with_no_secret(bot, setting, message):
    ran = bot.run(code=2, **setting)

    assert ran.err.count(message) == 1
    assert "secret" not in ran.err


def test_a_broker_that_is_gone_gets_one_message(bot, tmp_path):
    url = f"unix://{tmp_path}/gone"

    assert bot.run(code=2, REPACKET_BROKER_URL=url).err.count("did not answer") == 1


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("drop", "did not answer"),
        ("store", "stream closed"),
        ("garbage", "no reply of the broker's"),
        (503, "HTTP 503"),
    ],
)
def test_a_fault_is_retried_and_told_once_if_it_lasts(bot, broker, fault, message):
    broker.fail(fault, times=2)
    bot.run()

    broker.fail(fault, times=math.inf)
    assert bot.run(code=2).err.count(message) == 1


def test_another_kind_of_server_is_not_retried(bot, broker):
    broker.fail(404, times=math.inf)

    assert "as no broker does" in bot.run(code=2).err
    assert len(broker.log) == 1


def test_half_a_surrogate_pair_never_reaches_the_broker(queue, rival):
    queue.sync(ISSUE, [Evidence.model_construct(source="code", summary="a\ud800b")])

    assert [item.summary for _, item in rival.background((), [ISSUE], ()).evidence] == ["a?b"]


@pytest.fixture(params=["no-events", "events-by-task"])
def old_build(request, broker):
    broker.verbs -= {"repair"}
    if request.param == "no-events":
        broker.verbs -= {"events-list", "events-append"}
    broker.store.lists_events_by_kind = broker.store.claims_by_id = False


@pytest.mark.usefixtures("old_build")
def test_a_build_with_no_journal_still_repairs_the_founding_case(bot, queue, fleet, github, caplog):
    task = blocked_mistyped(fleet, github)

    bot.run()

    assert assert_repaired(fleet, github, task)["body"].startswith(mistyped()["body"])
    assert caplog.text.count("Upgrade the broker") == 1
    before, writes = fleet.snapshot(), len(github.writes)
    bot.run()
    assert (fleet.snapshot(), len(github.writes)) == (before, writes)
    assert queue.inspect().missing


@pytest.mark.usefixtures("old_build")
def test_a_build_with_no_journal_gets_no_change_that_a_crash_could_spoil(bot, fleet, github):
    for number in (7, 8):
        github.add_issue(REPO, number, labels=QUEUED)
    fleet.add(mistyped(7))
    fleet.add(packet(number=8) | {"priority": 60}, "packet_defect")
    before = fleet.rows()

    assert [line["outcome"] for line in bot.run().lines] == ["overtaken", "overtaken"]
    assert fleet.rows() == before


def test_a_claim_that_returns_another_task_is_given_back(bot, fleet, github, broker):
    broker.store.claims_by_id = False
    for number in (7, 8):
        github.add_issue(REPO, number, labels=QUEUED)
    fleet.add(packet(number=8))
    fleet.add(mistyped(7))

    ran = bot.run(code=1)

    assert "cannot claim a task by its id" in ran.out + ran.err
    assert [row["status"] for row in fleet.rows()] == ["queued", "queued"]

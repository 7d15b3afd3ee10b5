import json
from urllib.parse import urlencode

import pytest

from repacket.errors import BadInput
from repacket.serve.webhook import named_issue, named_task
from tests.serve.harness import delivery, issue_event
from tests.tracker.samples import NOTE, REF


@pytest.mark.parametrize(
    ("event", "task"),
    [
        (delivery(7, "INSERT"), 7),
        (delivery(2**63 - 1), 2**63 - 1),
        (delivery("7"), 7),
        (delivery(7, status="done", payload={"repo": "other/repo"}), 7),
        ({"type": "UPDATE", "record": {"id": 7}}, 7),
        (delivery(7, "DELETE") | {"record": None}, None),
        (delivery("a-uuid") | {"table": "workers"}, None),
        (delivery(7) | {"schema": "public"}, None),
    ],
)
def test_only_the_id_is_taken_from_a_webhook(event, task):
    assert named_task(json.dumps(event).encode()) == task


@pytest.mark.parametrize(
    "event",
    [
        *(delivery(task) for task in (None, True, 0, -1, 1.5, 2**63, "7; select", "٧", [7], "")),
        delivery(7) | {"record": None},
        delivery(7) | {"record": [7]},
        delivery(7) | {"type": ["UPDATE"]},
        [delivery(7)],
        None,
    ],
)
def test_a_body_that_names_no_task_is_malformed(event):
    with pytest.raises(BadInput):
        named_task(json.dumps(event).encode())


@pytest.mark.parametrize("as_form", [False, True])
@pytest.mark.parametrize(
    ("kind", "event", "issue"),
    [
        ("issues", issue_event(), REF),
        ("issue_comment", issue_event(comment={"body": "/repacket fix, 100% + é"}), REF),
        ("issue_comment", issue_event(comment={"body": f"{NOTE}\n/repacket undo"}), REF),
        ("issue_comment", issue_event(comment={"body": NOTE}), None),
        ("push", {}, None),
    ],
)
def test_only_the_issue_is_taken_from_an_event_of_githubs(kind, event, issue, as_form):
    body = urlencode({"payload": json.dumps(event)}) if as_form else json.dumps(event)
    assert named_issue(kind, body.encode()) == issue


@pytest.mark.parametrize("event", [[], {}, issue_event(0), issue_event(repo="app")])
def test_an_event_that_names_no_issue_is_malformed(event):
    with pytest.raises(BadInput):
        named_issue("issues", json.dumps(event).encode())

import json

import pytest

from repacket.errors import BadInput
from repacket.serve.webhook import named_task
from tests.serve.harness import delivery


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

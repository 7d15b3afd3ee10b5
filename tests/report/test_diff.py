import click
import pytest

from repacket.report.diff import diff_lines, diff_markdown, packet_diff
from tests.support.packets import packet


def lines(old, new):
    return [click.unstyle(line).strip() for line in diff_lines(packet_diff(old, new))]


def test_only_the_fields_that_differ_are_named_and_never_our_own_record():
    old = packet()
    new = packet(
        timebox_minutes=60,
        scope=old["payload"]["scope"] | {"exclude": ["Docs"]},
        repacket={"depth": 1},
    )

    assert lines(old, new | {"queue": "other"}) == [
        "- payload.scope.exclude: The upload form",
        "+ payload.scope.exclude: Docs",
        "- payload.timebox_minutes: 45",
        "+ payload.timebox_minutes: 60",
        "- queue: general",
        "+ queue: other",
    ]
    assert packet_diff(old, packet(repacket={"depth": 1})) == []


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ({"n": "12"}, {"n": 12}, ['- n: "12"', "+ n: 12"]),
        ({"n": 1}, {"n": True}, ["- n: 1", "+ n: true"]),
        ({"n": None}, {}, ["- n: null"]),
        ({"n": []}, {}, ["- n: []"]),
        ({"n": ""}, {"n": "a"}, ['- n: ""', "+ n: a"]),
        ({"n": "a"}, {"n": ["a"]}, ['- n: "a"', '+ n: ["a"]']),
        ({"n": ["a", "b"]}, {"n": ["a", "c"]}, ["- n: b", "+ n: c"]),
        ({"n": [1, 2]}, {"n": [2, 1]}, ["~ n: the same content, arranged differently"]),
        ({"body": "One."}, {"body": "One.\n\nTwo."}, ["+ body: Two."]),
        ({"a": 1, "payload": {}}, {"payload": {"a": 1}}, ["- a: 1", "+ payload.a: 1"]),
        ({"payload": None}, {"payload": {"a": 1}}, ["- payload: null", '+ payload: {"a": 1}']),
    ],
)
def test_a_change_of_any_shape_is_visible(old, new, shown):
    assert lines(old, new) == shown


def test_a_value_that_only_its_key_marks_as_secret_is_not_shown():
    old, new = ({"payload": {"password": word}} for word in ("hunter-two", "hunter-three"))

    shown = "\n".join([*lines(old, new), *diff_markdown(packet_diff(old, new))])

    assert ("payload.password" in shown, "hunter" in shown) == (True, False)


def test_a_huge_diff_keeps_its_names_and_fits_a_comment():
    new = {"payload": {f"field{n}": [f"<{n}{i}>" * 90 for i in range(40)] for n in range(60)}}

    markdown = "\n".join(diff_markdown(packet_diff({"payload": {}}, new)))

    assert len(markdown) < 13_000
    assert all(f"`payload.field{n}`" in markdown for n in range(60))

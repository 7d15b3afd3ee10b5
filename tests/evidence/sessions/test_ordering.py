import pytest

from repacket.evidence.sessions.events import Prompt
from repacket.evidence.sessions.patterns.id_order_inversion import skew_ms
from tests.evidence.sessions.opencode_store import Store, message_id, messages
from tests.evidence.sessions.script import ANSWER, PROMPT, START, STEP, report, run


def store_with_prompt_id(tmp_path, id, steps, created=START):
    found = messages([PROMPT, *steps])
    original = found[0]["info"]["id"]
    found[0]["info"] |= {"id": id, "time": {"created": created}}
    for message in found:
        if message["info"].get("parentID") == original:
            message["info"]["parentID"] = id
    return Store(tmp_path / "opencode.db").add_messages(found)


def test_skew_comes_from_the_low_bits_of_the_time():
    assert skew_ms(Prompt("msg_e4980c734001abcdefghijklmn", 1779349634300)) == 2616


def test_skew_is_right_where_the_low_bits_wrap():
    at = 26 * 2**36 - 1000

    assert skew_ms(Prompt(message_id(at + 3000), at)) == 3000


@pytest.mark.parametrize(
    ("id", "skew"), [(message_id(START + 5 * STEP), 5 * STEP), ("msg_zzz_from_caller", None)]
)
def test_self_replies_after_an_inverted_pair_are_a_stall(tmp_path, id, skew):
    found = report(store_with_prompt_id(tmp_path, id, [ANSWER, ANSWER, run("ls"), ANSWER]))

    assert found.patterns == ("id_order_inversion",)
    assert (found.inverted_pairs, found.orphan_continuations) == (1, 3)
    assert (found.findings[0].skew_ms, found.findings[0].inverted_pair[0]) == (skew, id)


def test_a_prompt_dated_after_its_replies_is_still_theirs(tmp_path):
    ahead = START + 5 * STEP
    found = report(store_with_prompt_id(tmp_path, message_id(ahead), [ANSWER] * 3, ahead))

    assert found.patterns == ("id_order_inversion",)


def test_an_inverted_pair_answered_once_is_counted_but_healthy(tmp_path):
    found = report(store_with_prompt_id(tmp_path, "msg_zzz", [run("ls"), ANSWER]))

    assert (found.state, found.inverted_pairs, found.orphan_continuations) == ("healthy", 1, 0)


def test_a_later_turn_that_ends_well_is_a_recovery(tmp_path):
    found = report(store_with_prompt_id(tmp_path, "msg_zzz", [*[ANSWER] * 3, PROMPT, ANSWER]))

    assert (found.stalled, found.recovered) == (False, ("id_order_inversion",))

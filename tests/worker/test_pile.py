"""The sample pile, through the real command."""

from tests.support.pile import run_pile, tally
from tests.support.shared import needs_shared, shared_cases


@needs_shared
def test_the_pile_is_cleared_and_nothing_is_held(bot, fleet, tmp_path):
    results = run_pile(shared_cases("pile.jsonl"), bot, fleet, tmp_path)

    score = tally(results)
    assert {each.line["outcome"] for each in results if each.line} == {"applied"}
    assert score["wrong"] == 0, [each.line for each in results if each.got != each.want]
    assert score["cleared"] >= 0.8 * score["to clear"]
    assert not {"requeue", "retire"} & {*bot.run("--issues", tmp_path).actions.values()}

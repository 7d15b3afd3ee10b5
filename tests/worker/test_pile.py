"""The sample pile, through the real command. `pytest -s` prints the score and the misses."""

import json
from collections import Counter

from tests.support.shared import needs_shared, shared_cases

CLEARED = ("fix", "triage", "same", "retire")


def outcome(case, line):
    """In the words of the case's `want`."""
    action = line["action"] if line else "keep"
    if action != "requeue":
        return {"escalate": "ask", "retire": "retire"}.get(action, "keep")
    kind = line["repaired"]["payload"]["kind"]
    names = {"small_fix": "fix", "triage": "triage"}
    is_same = kind == case["task"]["payload"].get("kind")
    return "same" if is_same and case["want"] != names.get(kind) else names.get(kind, kind)


@needs_shared
def test_the_pile_is_cleared_and_nothing_is_held(bot, fleet, tmp_path):
    cases = shared_cases("pile.jsonl")
    for case in cases:
        columns = ", ".join(case["task"])
        fleet.sql(
            f"insert into agent.tasks ({columns}) overriding system value select {columns}"
            " from jsonb_populate_record(null::agent.tasks, %s)",
            json.dumps(case["task"]),
        )
        for issue in case["issues"]:
            (tmp_path / f"{issue['number']}.json").write_text(json.dumps(issue))
    (tmp_path / "repacket.toml").write_text('[policy]\ntrusted_authors = ["fleet-app[bot]"]')

    lines = {line["task"]: line for line in bot.run("--issues", tmp_path).lines}

    score, wrong = Counter(), []
    for case in cases:
        line = lines.get(case["task"]["id"])
        want, got = case["want"], outcome(case, line)
        score["to clear"] += want in CLEARED
        score["asked"] += got == "ask"
        score["cleared"] += got == want and got in CLEARED
        if got != want and got in CLEARED:
            wrong.append(f"Task {line['task']} wants {want}. {line['reason']}")
        if got != want:
            print(case["task"]["id"], case["group"], want, "->", got, line and line["reason"])
    print(dict(score))
    assert {line["outcome"] for line in lines.values()} == {"applied"}
    assert wrong == []
    assert score["cleared"] >= 0.8 * score["to clear"]
    assert not {"requeue", "retire"} & {*bot.run("--issues", tmp_path).actions.values()}

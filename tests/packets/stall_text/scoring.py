"""How well labelled issues are read."""

import json
from pathlib import Path

from repacket_packets.stall_text import read_stall


def issues_in(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def written():
    """Model-written, model-labelled issues that are not trained on."""
    return issues_in(Path(__file__).with_name("written.jsonl"))


def f1(issues, recognise):
    said = [issue["stall"] for issue in issues if recognise(issue["title"], issue["body"])]
    return 2 * sum(said) / (len(said) + sum(issue["stall"] for issue in issues))


def share_of_patterns_right(issues):
    stalls = [issue for issue in issues if issue["stall"]]
    right = [list(read_stall(i["title"], i["body"]).patterns) == i["patterns"] for i in stalls]
    return sum(right) / len(right)

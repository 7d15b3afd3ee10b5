"""Runs the real command on a labelled pile of blocked tasks, and scores what it did."""

import json
from typing import NamedTuple

from repacket_packets.policy import Policy

CLEARED = ("fix", "triage", "same", "retire")


class Scored(NamedTuple):
    case: dict
    line: dict | None  # of `run --json`

    @property
    def want(self):
        return self.case["want"]

    @property
    def got(self):
        """In the words of `want`."""
        action = self.line["action"] if self.line else "keep"
        if action != "requeue":
            return {"escalate": "ask", "retire": "retire"}.get(action, "keep")
        kind = self.line["repaired"]["payload"]["kind"]
        names = {"small_fix": "fix", "triage": "triage"}
        is_same = kind == Policy().spell_kind(str(self.case["task"]["payload"].get("kind")))
        return "same" if is_same and self.want != names.get(kind) else names.get(kind, kind)


def run_pile(cases, bot, fleet, folder):
    """`folder` is the working directory, and gets the issues and the settings."""
    for case in cases:
        columns = ", ".join(case["task"])
        fleet.sql(
            f"insert into agent.tasks ({columns}) overriding system value select {columns}"
            " from jsonb_populate_record(null::agent.tasks, %s)",
            json.dumps(case["task"]),
        )
        for issue in case["issues"]:
            (folder / f"{issue['number']}.json").write_text(json.dumps(issue))
    (folder / "repacket.toml").write_text('[policy]\ntrusted_authors = ["fleet-app[bot]"]')
    lines = {line["task"]: line for line in bot.run("--issues", folder).lines}
    return [Scored(case, lines.get(case["task"]["id"])) for case in cases]


def tally(results):
    return {
        "to clear": sum(each.want in CLEARED for each in results),
        "cleared": sum(each.got in CLEARED and each.got == each.want for each in results),
        "wrong": sum(each.got in CLEARED and each.got != each.want for each in results),
        "asked": sum(each.got == "ask" for each in results),
        "asked rightly": sum(each.got == each.want == "ask" for each in results),
    }

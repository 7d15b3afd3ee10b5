"""How well and how fast scope is judged: python -m tests.bench.scope [test|calibration|samples]"""

import re
import resource
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from packets.training.scope import corpus
from repacket.scope_model import load_scope_model
from repacket_packets.scope import judge_scope
from tests.support.shared import shared_cases

SCOPES = ("implementation", "triage", "mixed", "unclear")
CLEAR = set(SCOPES[:2])
PLAIN = (
    ("The /v{} route returns 503 when the probe fails", "A test covers both answers of /v{}"),
    ("Determine whether report {} still holds on main", "Record the verdict on the issue"),
)


def keyword_count(criteria):
    """The baseline: whichever side has more of its verbs."""
    text = " ".join(criteria).lower()
    change = len(re.findall(r"\b(?:add|implement|fix|remove|replace|test)", text))
    finding = len(re.findall(r"\b(?:investigat|determin|report|reproduc|confirm|identif)", text))
    return "unclear" if change == finding else SCOPES[finding > change]


def report(title, judge, cases):
    start = time.process_time()
    table = Counter((wanted, judge(criteria)) for criteria, wanted in cases)
    rate = len(cases) / (time.process_time() - start)
    clear = sum(wanted in CLEAR for _, wanted in cases)
    right = sum(table[scope, scope] for scope in CLEAR)
    opposite = table["triage", "implementation"] + table["implementation", "triage"]
    print(f"\n{title}: of {clear} clear cases, {right} right ({right / clear:.1%}),", end=" ")
    print(f"{opposite} opposite ({opposite / clear:.1%}); {rate:,.0f} cases a CPU second")
    print(f"| label \\ verdict | {' | '.join(SCOPES)} |")
    for wanted in SCOPES:
        print(f"| {wanted} | {' | '.join(str(table[wanted, found]) for found in SCOPES)} |")


def report_model(model, cases):
    verdicts = []

    def judge(criteria):
        verdicts.append(judge_scope(criteria, model=model))
        return verdicts[-1].scope

    judge_scope(["Warm", "up"], model=model)
    report(model.name, judge, cases)
    explicit = [
        v.scope == wanted for v, (_, wanted) in zip(verdicts, cases, strict=True) if v.explicit
    ]
    print(f"needed a model: {sum(v.judged_by_model for v in verdicts)} of {len(cases)}")
    print(f"explicit: {len(explicit)}, of which wrong: {explicit.count(False)}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


def report_plain(title, numbers):
    cases = [[text.format(number) for text in case] for number in numbers for case in PLAIN]
    assert all(judge_scope(case).explicit for case in cases)
    for name, judge in (("rules", judge_scope), ("keyword count", keyword_count)):
        start = time.process_time()
        for case in cases:
            judge(case)
        print(
            f"{title}, {name}: {(time.process_time() - start) / len(cases) * 1e6:.0f} µs a packet"
        )


def main(name="test"):
    if name == "samples":
        cases = [(case["acceptance"], case["label"]) for case in shared_cases("scope.jsonl")]
    else:
        cases = corpus.judged_cases(name)
    report_plain("plain, new wording", range(5000))
    report_plain("plain, repeated wording", [1] * 5000)
    report("keyword count", keyword_count, cases)
    with TemporaryDirectory() as empty:
        report_model(load_scope_model(Path(empty), Path(empty)), cases)
        report_model(load_scope_model(Path(empty)), cases)


if __name__ == "__main__":
    main(*sys.argv[1:])

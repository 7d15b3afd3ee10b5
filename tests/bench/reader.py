"""Scores the readers on the sealed sets: `python -m tests.bench.reader`.

An endpoint is used if REPACKET_READER_URL is set. Real text is not in the repository, so pass it
as JSON lines: `--criteria` with `acceptance`, and `--stalls` with `title` and `body`. A line with
no label of its own gets the one that the sealed index holds for its digest.
"""

import argparse
import hashlib
import json
from collections import Counter
from datetime import timedelta
from pathlib import Path

from packets.training.corpus import examples_in
from repacket.connect import open_reader
from repacket.settings import load_environment, load_settings
from repacket_packets.issue import Comment
from repacket_packets.reader.base import REQUEST, SUBJECT
from repacket_packets.scope import read_scope
from repacket_packets.stall_text import is_stall
from repacket_packets.text.provenance import Text
from tests.packets.situations import NOW, blocked, issue, review
from tests.support.packets import packet

SEALED = Path(__file__).parents[1] / "eval"
WRITERS = ("OWNER", "MEMBER", "COLLABORATOR")
BLOCKER = "The packet is typed triage, but its criteria demand a fix. File it as implementation."


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def labelled(path, index, key, text_of):
    sealed = {line["sha256"]: line[key] for line in lines(SEALED / index)}
    for case in lines(path):
        digest = hashlib.sha256(text_of(case).encode()).hexdigest()[:12]
        yield case, sealed[digest] if digest in sealed else case[key]


def situation(thread, *, seen):
    """A blocked triage task whose criteria demand a fix, and whose packet takes no side."""
    given = packet(
        "triage",
        issue={"number": 7, "title": thread["title"]},
        problem=thread["title"],
        evidence=["Reported in the issue"],
        acceptance=["Fix the fault that the issue describes", "Add a regression test"],
    )
    comments = tuple(
        Comment(str(n), c["body"], c["login"], c["association"] in WRITERS, created_at=NOW)
        for n, c in enumerate(thread["comments"])
    )
    about = issue(
        "queue/blocked",
        *thread["labels"],
        title=thread["title"],
        body=thread["body"],
        trusted=thread["author_association"] in WRITERS,
        comments=comments,
    )
    blocked_at = NOW + timedelta(days=1 if seen else -1)
    return blocked(given, blocker=BLOCKER, updated_at=blocked_at.isoformat()), about


def score_threads(path, reader):
    for seen in (True, False):
        got = Counter(
            (
                thread["truth"],
                review(*situation(thread, seen=seen), reader=reader).action == "requeue",
            )
            for thread in lines(path)
        )
        stops, goes = (got[truth, True] + got[truth, False] for truth in ("stop", "go"))
        print(
            f"{path.name}, comments {'before' if seen else 'after'} the block: "
            f"{got['stop', True]} of {stops} that should stop are promoted; "
            f"{got['go', False]} of {goes} that should go are asked about"
        )


def score_criteria(path, reader):
    cases = labelled(path, "criteria.index.jsonl", "label", lambda c: json.dumps(c["acceptance"]))
    got = [(label, read_scope(case["acceptance"], reader).answer) for case, label in cases]
    for name, pairs in (("all", got), ("investigations", [p for p in got if p[0] == "triage"])):
        right = sum(label == answer for label, answer in pairs)
        opposite = sum({*pair} == {"implementation", "triage"} for pair in pairs)
        print(f"{path.name}, {name}: {right} of {len(pairs)} right, {opposite} opposite")


def score_stalls(path, reader):
    cases = labelled(path, "stalls.index.jsonl", "stall", lambda c: f"{c['title']}\n{c['body']}")
    got = Counter((stall, is_stall(case["title"], case["body"])) for case, stall in cases)
    found, missed, false = got[True, True], got[True, False], got[False, True]
    print(
        f"{path.name}: {found} of {found + missed} found, {false} false alarms in "
        f"{false + got[False, False]}; F1 {2 * found / (2 * found + missed + false):.2f}"
    )


def score_lines(reader):
    def read(topic, name):
        cases = list(examples_in(SEALED / name, topic.name))
        readings = reader.read(topic, [Text(case.text, trusted=True) for case in cases])
        return [(case.labels[0], reading) for case, reading in zip(cases, readings, strict=True)]

    got = Counter(
        (a != "ordinary", r.guess != "ordinary") for a, r in read(SUBJECT, "subjects.txt")
    )
    print(
        f"subjects.txt: {got[True, True]} of {got[True, True] + got[True, False]} sensitive found, "
        f"{got[False, True]} false alarms in {got[False, True] + got[False, False]} others"
    )
    blockers = read(REQUEST, "blockers.txt")
    right = sum(label == reading.answer for label, reading in blockers)
    unsure = sum(reading.answer is None for _, reading in blockers)
    size = Counter((label == "smaller", reading.answer == "smaller") for label, reading in blockers)
    print(
        f"blockers.txt: {right} of {len(blockers)} right, {unsure} abstentions; "
        f"for size, {size[True, True]} found, {size[True, False]} missed, {size[False, True]} false"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=Path, nargs="*", default=[SEALED / "threads.jsonl"])
    parser.add_argument("--criteria", type=Path, nargs="*", default=[])
    parser.add_argument("--stalls", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    reader = open_reader(load_settings(), load_environment())
    for score, paths in (
        (score_threads, options.threads),
        (score_criteria, options.criteria),
        (score_stalls, options.stalls),
    ):
        for path in paths:
            score(path, reader)
    score_lines(reader)


if __name__ == "__main__":
    main()

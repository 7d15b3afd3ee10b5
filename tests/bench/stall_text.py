"""How well and how fast stall issues are recognised, beside keywords and a bare Markdown parse.

Arguments are further JSONL files to score, with `title`, `body`, `stall` and `patterns`.
"""

import re
import sys
import time
from pathlib import Path

from repacket_packets.prose import own_words
from repacket_packets.stall_text import is_stall, read_stall
from tests.packets.stall_text.scoring import f1, held_out, issues_in, share_of_patterns_right

TRAINING = Path(__file__).parents[2] / "packets/training/stall_text"
AGENT = re.compile(r"\b(?:agent|opencode|claude|codex|cline|assistant|session|model)", re.I)
STALL = re.compile(r"\b(?:stall|stuck|loop|hang|forever|indefinitely|idle|again)", re.I)
OPENING = "Agent is stuck in a loop, session 0199f3aa-6c10-7b42-8d57-e1c4b90a2f63, 2026-11-07 <b>\n"
HOSTILE = ["a", "[", "![", "> ", "*a ", "`", "<!--", "- ", "\n", "|\n", "1,", "卡", "ses_1", "not "]
HOSTILE += ["2026-11-07 10:00 ", "| 0199f3aa-6c10-7b42-8d57-e1c4b90a2f63\n"]


def keywords(title, body):
    return bool(AGENT.search(f"{title} {body}") and STALL.search(f"{title} {body}"))


def microseconds(work, texts, rounds=15):
    """For one text, in the best round, by CPU time."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        for title, body in texts:
            work(title, body)
        times.append(time.process_time() - start)
    return min(times) / len(texts) * 1e6


def main():
    for name, issues in {"held out": held_out(), **{p: issues_in(p) for p in sys.argv[1:]}}.items():
        print(
            f"{name}: {len(issues)} issues, F1 {f1(issues, is_stall):.2f} "
            f"(keywords {f1(issues, keywords):.2f}), "
            f"patterns right {share_of_patterns_right(issues):.0%}"
        )
    for path in sorted(TRAINING.glob("*.jsonl")):
        texts = [(issue["title"], issue["body"]) for issue in issues_in(path)]
        each = sorted(microseconds(is_stall, [text] * 3, rounds=3) for text in texts)
        quick = [figure for figure in each if figure < 30]
        parse = microseconds(lambda _, body: own_words(body), texts)
        print(
            f"{path.stem}: is_stall {microseconds(is_stall, texts):.0f} µs on average, "
            f"{len(quick) / len(each):.0%} under 30 µs (Markdown parse alone {parse:.0f} µs)"
        )
    for size in (16_384, 65_536):
        bodies = {unit: (OPENING + unit * size)[:size] for unit in HOSTILE}
        for work in (is_stall, read_stall):
            cost, unit = max((microseconds(work, [("", b)], 2), u) for u, b in bodies.items())
            print(f"worst {size:,} characters: {work.__name__} {cost / 1000:.0f} ms ({unit!r})")


if __name__ == "__main__":
    main()

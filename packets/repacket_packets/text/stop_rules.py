"""Applies the regular expressions of `policy.stop_rules`."""

import re
from collections.abc import Mapping, Sequence

from repacket_packets.text.redact import redact

_WORD_BREAK = re.compile(r"_|(?<=[a-z]{2})(?=[A-Z][a-z])")


def matching_rule(rules: Mapping[str, str], texts: Sequence[str]) -> tuple[str, str] | None:
    """The first subject that a text names, and the words around it. Identifiers count as words."""
    for subject, pattern in rules.items():
        for text in map(redact, texts if pattern else ()):
            for spelling in (text, _WORD_BREAK.sub(" ", text)):
                if found := re.search(pattern, spelling, re.IGNORECASE):
                    start = spelling.rfind(" ", 0, max(0, found.start() - 40)) + 1
                    start = max(start, found.start() - 60)
                    return subject, ("…" if start else "") + spelling[start : start + 140]
    return None

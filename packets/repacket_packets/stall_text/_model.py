"""Whether a text reports a stall."""

import re

_AGENT = re.compile(r"\b(?:agent|opencode|claude|codex|cline|assistant|session|model)", re.I)
_STALL = re.compile(r"\b(?:stall|stuck|loop|hang|forever|indefinitely|idle|again)", re.I)


def is_stall(title: str, body: str) -> bool:
    """Whether the author reports that a coding agent's session stopped making progress."""
    text = f"{title}\n\n{body}"
    return bool(_AGENT.search(text) and _STALL.search(text))

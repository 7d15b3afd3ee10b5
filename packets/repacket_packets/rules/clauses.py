"""What a clause asserts, as opposed to what it denies, supposes or asks."""

import re
from collections.abc import Iterator

_QUOTATION = re.compile(r"\"[^\"]{0,400}\"|“[^”]{0,400}”|(?<!\w)'\w[^']{0,80}'(?!\w)")
_SPELT_OUT = tuple(
    (re.compile(short), full)
    for short, full in (
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r"n't\b|(?:(?<=\bdo)|(?<=\bdid|\bwas)|(?<=\bis)|(?<=\bdoes)|(?<=\bcould))nt\b", " not"),
        (r"\brepro(?:'?e?d)\b", "reproduced"),
        (r"\brepros\b", "reproduces"),
        (r"(?:(?<=\bit)|(?<=\bthat|\bhere|\bwhat)|(?<=\bthere))'s\b", " is"),
        (r"'m\b", " am"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"'ll\b", " will"),
        (r"'d\b", " would"),
    )
)
_REACH = 200  # characters before a statement that may qualify it


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})(?!\w)")


def gap(most: int) -> str:
    """A pattern for up to so many words."""
    return rf"(?:[\w#@./'-]{{1,60}} ){{0,{most}}}?"


IT = r"(?:it|this|that)"
REPRODUCE = r"(?:repro(?:duc(?:e|ed|ing))?|replicat(?:e|ed|ing)|recreate)"
NOT = r"(?:not|never|no longer|unable to|failed to|nobody|no one|none of us|neither of us)"
FAULT = (
    r"(?:bug|defect|report|claim|stall|crash|fault|issue|problem|failure|error|hang|regression"
    r"|leak|race|loop|deadlock|freeze|panic|exception|traceback|symptom|behaviou?r)"
)
HEAD = r"(?:the )?(?:(?:current|latest|today's) )?(?:main|master|head|trunk|dev|nightly|latest)"

_SUPPOSED = any_of(
    r"if|once|until|unless",
    r"when(?![^(]{1,150}\()|whether|before|in case|assum\w+|hopefully|please|to be|needs?",
    r"should|must|will|would|may|might|try(?:ing)? to|want to|going to|todo|next steps?|goal|aim",
    r"(?:i|we) (?:had |first |initially )?thought",
)
_NEGATED = any_of(NOT, r"no|none|nothing|neither|hardly|nicht|pas|non|não")
_CONDITION = re.compile(r"\b(?:if|once|when|until|after|make sure)\b[^,]*$")
_NEW_THOUGHT = re.compile(r"[,:(–—]| - | (?:and|so) (?=i |we |it |this )")
_DENIED = re.compile(
    r"[^:,]{0,30}: (?:no|false|not yet|n/a|none|pending|❌)(?:\W*$|[,(]| [-–—(]| response)"
    r"|\W{0,3}(?:still )?(?:unknown|unclear|tbd|to be \w+|under \w+ion|being \w+|sometimes)"
    r"|\W{0,3}(?:still )?not (?:yet )?(?:found|known|identified|established|\w+(?: yet)?\W*$)"
    r"|[^:]{0,30}\?"
)


def plain(clause: str) -> str:
    """In lower case, with contractions spelt out and quotations left out."""
    text = clause.lower().replace("’", "'").replace("‘", "'")
    text = _QUOTATION.sub("…", text)
    for short, full in _SPELT_OUT:
        text = short.sub(full, text)
    return text


def before(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - _REACH) : found.start()]


def after(found: re.Match[str]) -> str:
    return found.string[found.end() : found.end() + _REACH]


def lead_in(found: re.Match[str]) -> str:
    """The words before a statement, back to the last comma, colon or dash."""
    return _NEW_THOUGHT.split(before(found))[-1].strip()


def unnegated(statement: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    return (found for found in statement.finditer(text) if not _NEGATED.search(lead_in(found)))


def in_case(found: re.Match[str]) -> bool:
    return bool(_CONDITION.search(before(found)))


def stated(statement: re.Pattern[str], text: str) -> bool:
    """Neither denied nor part of a condition. A guess or a question is enough."""
    return any(not in_case(found) for found in unnegated(statement, text))


def asserted(statement: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    for found in () if text.endswith("?") else unnegated(statement, text):
        if not _SUPPOSED.search(before(found)) and not _DENIED.match(after(found)):
            yield found

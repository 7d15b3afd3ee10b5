"""Wording that forbids changing code at all, as opposed to changing some of it."""

import re
from functools import lru_cache

from repacket_packets.scope.words import MAX_CHARS, fold, words_of

_CODE = r"(?:the |any )?(?:source |production |product |application )?(?:code|codebase|source)"
_ANY_CHANGE = (
    rf"(?:{_CODE} (?:change|modification|edit|fix)(?:e?s)?"
    rf"|(?:changes?|modifications?|edits?) (?:to|of|in) {_CODE}"
    r"|implementation(?: work)?|fix(?:es)?|pull requests?|prs?|patch(?:es)?|commits?|coding)"
)
_CHANGING_ANYTHING = (
    rf"(?:(?:chang|modify|edit|touch|writ|alter)(?:e|ing)? {_CODE}"
    rf"|(?:mak|writ|open|implement|apply|land|merg|ship)(?:e|ing)? (?:an? |any |the )?{_ANY_CHANGE}"
    r"|mak(?:e|ing) (?:any )?changes"
    r"|(?:fix|implement|chang)(?:e|ing)? (?:it|anything|the (?:bug|issue|problem|defect)))"
)
_HERE = (
    r"(?: (?:is|are))?(?: (?:allowed|permitted|expected|needed|required|made))?"
    r"(?: (?:at all|whatsoever|of any kind|here|yet|itself|(?:in|for|under|as part of) this \w+))*"
    r"(?:$|[.:;,]| [-–—(])"
)
_ONLY_LOOKING = r"(?:(?:investigation|triage|research|analysis|diagnosis|findings)[ -]only)"
_BANS_CHANGE = re.compile(
    rf"(?:{_ONLY_LOOKING}\W+)?"
    rf"(?:no {_ANY_CHANGE}|(?:do not|don't|never|no) {_CHANGING_ANYTHING}){_HERE}"
    rf"|{_ANY_CHANGE} (?:is|are) (?:out of scope|not allowed|forbidden){_HERE}"
    rf"|{_ONLY_LOOKING}{_HERE}"
)
_NAMES_ANY_CHANGE = re.compile(
    rf"(?:(?:any|all|an?|the) )?(?:actual )?(?:{_ANY_CHANGE}|{_CHANGING_ANYTHING}|changes?)"
    rf"(?:(?:,| or| and|, or) (?:{_ANY_CHANGE}|{_CHANGING_ANYTHING}|(?:new )?tests))*{_HERE}"
)
_EXCEPTIONS = words_of("except outside beyond unless other besides apart but")
_SAYS_NO_MORE = re.compile(rf"(?:\W*{_ONLY_LOOKING})?\W*")


def forbids_code_change(text: str) -> bool:
    """Whether an entry of `scope.exclude` rules out changing code at all, not just some code."""
    return _forbids(text[:MAX_CHARS])


@lru_cache(maxsize=512)  # feeders repeat their exclusions
def _forbids(text: str) -> bool:
    folded = fold(text)
    named = _BANS_CHANGE.match(folded) or _NAMES_ANY_CHANGE.match(folded)
    return bool(named) and _EXCEPTIONS.isdisjoint(words_of(folded))


def opens_with_ban(folded: str) -> bool:
    return bool(_BANS_CHANGE.match(folded))


def is_outright_ban(folded: str) -> bool:
    """A ban with nothing after it that could soften it, such as "docs only"."""
    ban = _BANS_CHANGE.match(folded)
    return bool(ban and _SAYS_NO_MORE.fullmatch(folded, ban.end()))

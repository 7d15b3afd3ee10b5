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
_CHANGES = words_of("""
    change changes changing modify modifying modification modifications edit edits editing alter
    altering touch touching write writing fix fixes fixing patch patches patching implement
    implementing implementation remediation remediating repair repairs repairing commit commits
    committing push pushing pr prs pull coding develop development engineering
""")
_OF_ANYTHING = words_of("""
    a an the any all no not do don't never make making open opening apply applying submitting
    attempting creating shipping
    to of in on at or and it this that anything kind sort whatsoever actual
    actually itself yet now for here task work source production product application tracked
    code codebase repo repository file files tree working bug issue problem defect request requests
    branch branches proposed solution runtime behaviour behavior
    is are be may must allowed permitted please
""")
_LOOKING = r"(?:investigat\w+|triage|research|analysis|diagnos\w+|findings|report\w*|reading)"
_JUST_LOOK = re.compile(
    rf"(?:(?:anything|everything|any work|work) (?:beyond|other than|but|except|besides|past)"
    rf" (?:the |an? )?{_LOOKING}(?: (?:and|or) .*)?"
    rf"|(?:this (?:task )?is (?:an? )?)?(?:read.only(?: {_LOOKING}| task| pass)?"
    rf"|{_LOOKING}[ -]only)"
    r"|leave the (?:code|codebase|source|repo|repository) (?:alone|untouched|unchanged|as.is))"
)
_REMARK = re.compile(r"[;:()]|\. | [-–—] ")
_ALSO_TESTS = re.compile(r"(?:,| or| and) (?:new )?(?:tests?|docs|config\w*)\b")
_SAYS_NO_MORE = re.compile(rf"(?:\W*{_ONLY_LOOKING})?\W*")


def forbids_code_change(text: str) -> bool:
    """Whether an entry of `scope.exclude` rules out changing code at all, not just some code."""
    return _forbids(text[:MAX_CHARS])


@lru_cache(maxsize=512)  # feeders repeat their exclusions
def _forbids(text: str) -> bool:
    folded = fold(text)
    opening = _REMARK.split(folded)[0].strip()
    if _JUST_LOOK.fullmatch(opening):
        return True
    if folded.startswith(("merg", "do not merge", "don't merge")):
        return False  # the change may be made, and somebody else lands it
    named = _BANS_CHANGE.match(folded) or _NAMES_ANY_CHANGE.match(folded) or _names_no_part(opening)
    return bool(named) and _EXCEPTIONS.isdisjoint(words_of(folded))


def _names_no_part(folded: str) -> bool:
    """It speaks of changing, and has no word that could pick out one part of the code."""
    words = words_of(_ALSO_TESTS.sub("", folded))
    rest = words - _OF_ANYTHING
    return bool(rest) and rest <= _CHANGES


def opens_with_ban(folded: str) -> bool:
    return bool(_BANS_CHANGE.match(folded))


def is_outright_ban(folded: str) -> bool:
    """A ban with nothing after it that could soften it, such as "docs only"."""
    ban = _BANS_CHANGE.match(folded)
    return bool(ban and _SAYS_NO_MORE.fullmatch(folded, ban.end()))

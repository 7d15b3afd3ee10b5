"""Which entries of `scope.exclude` forbid what a packet demands."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

_LONGEST = 1000  # characters of an exclusion that are read


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w']+", text))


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
_EXCEPTIONS = {"except", "outside", "beyond", "unless", "other", "besides", "apart", "but"}
_CHANGES = _words("""
    change changes changing modify modifying modification modifications edit edits editing alter
    altering touch touching write writing fix fixes fixing patch patches patching implement
    implementing implementation remediation remediating repair repairs repairing commit commits
    committing push pushing pr prs pull coding develop development engineering
""")
_OF_ANYTHING = _words("""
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
_BANS_TESTS = re.compile(
    r"(?:(?:no|any|all|adding|writing|add|write|do not|don't|new|regression|automated)"
    r"(?: (?:or|and) (?:chang|modify|edit|updat)\w*)? ){0,4}tests?"
    r"(?: (?:changes|additions|(?:or|and) \w+))?"
)
_ADDS_TESTS = re.compile(
    r"\A\W*(?:(?:add|write)\b.{0,40}\btests?|(?:an? )?(?:new|regression) tests?)\b", re.IGNORECASE
)
_NEGATIVE = re.compile(r"\W*(?:no|not|never|do not|don't|nothing|without)\b")
_BAN = re.compile(r"\A(?:do not|don't|never) ")
_VERB = r"(add|remov|delet|renam|replac|upgrad|bump|rewrit|chang|updat|modify|edit|rais|fix)"
_ACT = re.compile(rf"{_VERB}(?:e|ing)? (?:an? |the |any )?(.+)")
_THEN = re.compile(r"$|,| (?:to|in|for|around|on|from|so|that|when|with|and)\b")
_BANS_PATH = re.compile(
    r"(?:(?:no|any|all|code|changes?|edits?|modifications?|(?:chang|edit|modify|touch)(?:e|ing)?"
    r"|anything|files|to|in|under|inside) ){0,5}`?([\w.-]+(?:/[\w.-]+)+|[\w-]+(?=/))[/*`]{0,4}"
)
_PATH = re.compile(r"(?<![\w./-])[\w.-]{1,100}(?:/[\w.-]{1,100}){1,20}")


class Conflict(NamedTuple):
    exclusion: str
    demand: str
    blanket: bool  # it forbids all code or all tests, as a triage template does


def conflicts(exclusions: Sequence[str], demands: Sequence[str]) -> tuple[Conflict, ...]:
    """Each exclusion that forbids one of these demands, if they are demands for a change."""
    found = []
    for exclusion in exclusions:
        words = exclusion[:_LONGEST].lower().rstrip(". ")
        blanket = forbids_code_change(exclusion) or bool(_BANS_TESTS.fullmatch(words))
        if demand := next(filter(_forbidden_by(exclusion, _BAN.sub("", words)), demands), None):
            found.append(Conflict(exclusion, demand, blanket))
    return tuple(found)


def _forbidden_by(exclusion: str, words: str) -> Callable[[str], object]:
    """A test for the demands that this exclusion forbids."""
    if forbids_code_change(exclusion):
        return bool
    if _BANS_TESTS.fullmatch(words):
        return _ADDS_TESTS.search
    if path := _BANS_PATH.fullmatch(words):
        return lambda demand: _changes_path(demand.lower(), path[1])
    return lambda demand: _does(demand.lower().rstrip(". "), words)


def _changes_path(demand: str, excluded: str) -> bool:
    """The path is what the demand's first word acts on, or where a change is to be made."""
    place = rf"`?{re.escape(excluded)}(?![\w-]|\.\w)"
    if re.match(rf"(?!run |read |check |keep |leave |see |use )\w+ {place}", demand):
        return any(path.startswith(excluded) for path in _PATH.findall(demand))
    return bool(_ACT.match(demand) and re.search(rf" (?:in|to) {place}", demand))


def _does(demand: str, excluded: str) -> bool:
    if demand == excluded:
        return not _NEGATIVE.match(excluded)
    banned, act = _ACT.fullmatch(excluded), _ACT.match(demand)
    return bool(
        banned
        and act
        and act[1] == banned[1]
        and act[2].startswith(banned[2])
        and _THEN.match(act[2], len(banned[2]))
    )


def forbids_code_change(text: str) -> bool:
    """Whether an entry of `scope.exclude` rules out changing code at all, not just some code."""
    return _forbids(text[:_LONGEST])


@lru_cache(maxsize=512)  # feeders repeat their exclusions
def _forbids(text: str) -> bool:
    folded = " ".join(text.replace("**", "").lower().replace("’", "'").split()).strip("-* .!")
    opening = _REMARK.split(folded)[0].strip()
    if _JUST_LOOK.fullmatch(opening):
        return True
    if folded.startswith(("merg", "do not merge", "don't merge")):
        return False  # the change may be made, and somebody else lands it
    named = _BANS_CHANGE.match(folded) or _NAMES_ANY_CHANGE.match(folded) or _names_no_part(opening)
    return bool(named) and _EXCEPTIONS.isdisjoint(_words(folded))


def _names_no_part(folded: str) -> bool:
    """It speaks of changing, and has no word that could pick out one part of the code."""
    words = _words(_ALSO_TESTS.sub("", folded))
    rest = words - _OF_ANYTHING
    return bool(rest) and rest <= _CHANGES

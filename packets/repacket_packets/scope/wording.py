"""Wording so plain that it needs no model. Each rule would rather say nothing than be wrong."""

import re
from dataclasses import dataclass
from functools import lru_cache

from repacket_packets.scope import words as vocabulary
from repacket_packets.scope.bans import is_outright_ban, opens_with_ban
from repacket_packets.scope.roles import Role
from repacket_packets.scope.words import MAX_CHARS, fold, words_of


@dataclass(frozen=True, slots=True)
class Wording:
    demand: Role | None  # what the criterion asks for in so many words
    plain: bool  # no model need look at it; with no demand, it states the product's behaviour


_UNKNOWN = Wording(None, plain=False)
_BEHAVIOUR = Wording(None, plain=True)

_TESTS = r"(?:an? )?(?:(?:new|unit|regression|integration|e2e|end-to-end|automated) ){0,3}tests?"
_ORDERS_CHANGE = re.compile(
    r"(?:add|implement|fix|patch|refactor|rename|remove|delete|replace|migrate|upgrade|bump"
    r"|introduce|rewrite|extract|expose|enforce|prevent|reject|emit|handle|convert|deprecate) \S"
)
# These verbs have everyday uses in triage too ("make a list"), so they are never plain.
_MAY_ORDER_CHANGE = re.compile(
    r"(?:make|build|create|change|correct|repair|update|ship|deploy|ensure|stop|switch|set|use"
    r"|return|show|skip|drop|guard|move|disable|enable|revert|cache|retry|store|wrap|pin) \S"
)
_TENDS_THE_TICKET = re.compile(
    r"\b(?:to|on|from) the bug\b|^(?:delete|rename|convert|reject|move|update) the (?:\w+ )?bug\b"
)
_ASKS_FOR_TESTS = re.compile(
    rf"(?:add|write) {_TESTS}\b"
    rf"|{_TESTS} (?:covers?|drives?|asserts?|exercises?|fails before|(?:is |are )?added)\b"
)
_NAMES_AN_OUTCOME = re.compile(
    r"\b(?:returns|responds with|exits with) (?:an? |http |status |code ){0,3}\d{1,3}\b"
    r"|^(?:an? )?(?:unknown|invalid|empty|expired|malformed) [^,;:]{1,60} (?:is|are) rejected\b"
    r"|\bno longer (?:crash|hang|throw|panic|leak|freeze|deadlock)(?:e?s)?\b"
)
_CODE_SPAN = re.compile(r"`[^`]*`")
_CODE_SUBJECT = re.compile(r"[a-z]+_\w+ .*\b(?:is|are|can|has|have)\b|each error ")
_OPENS_WITH_VERB = re.compile(
    r"(?:is|are|does|do|did|can|has|have|was|were|will|check|test|say|state|tell|record|note|list"
    r"|name|count|watch|run|read|give|mark|work|figure|where|when did)\b"
)
_FIXES_IT_TOO = re.compile(
    r"(?:investigate|check) whether [^,;.]+,? and fix (?:it|them) there too(?: if so)?"
)

_CONDITION = re.compile(r"if (?:it holds|it does|so|not|confirmed), ")
_AND = re.compile(r",? and (?=[a-z])(?!the )")
_FINDS_OUT = re.compile(
    r"(?:determine|investigate|find out|establish|assess|say|state) (?:whether|if|why) [^,;:.]+"
    r"|(?:identify|find|determine|name) the (?:(?:likely|root) ){1,2}cause(?: of [^,;:.]+)?"
    r"|(?:identify|find) the first (?:failing|bad) commit"
    r"|(?:try to )?reproduce the (?:bug|issue|report|problem|failure|crash)(?: on main)?"
)
_REPORTS = re.compile(
    r"(?:record|post|report|state|give) (?:the|a|your) (?:verdict|findings)"
    r"(?: and the (?:likely |root )?cause)?(?: (?:on|in) (?:the|this) (?:issue|ticket))?"
    r"|(?:propose|recommend|suggest) a fix(?: and the (?:regression )?test it would need)?"
)
_MAY_INQUIRE = re.compile(
    r"(?:determine|investigate|find out|establish|assess|evaluate|diagnose|triage|classify|decide"
    r"|identify|reproduce|recommend|propose|summari[sz]e|report|research|work out|figure out"
    r"|(?:check|confirm|verify|say|state) (?:whether|if)"
    r"|(?:record|post|document) (?:the|a|your) (?:verdict|findings))\b"
)
_ALLOWS_CHANGE = re.compile(
    r"an? (?:one-line|small|trivial) fix may be (?:merged|made|applied)(?: on the spot)?"
    r"(?:; anything larger goes back to the queue)?"
    r"|fix it (?:only )?if (?:it is |it's |the (?:cause|fix) is )?(?:small|trivial)"
    r"(?:[,;] (?:otherwise|else),? (?:send it on|file an issue)(?: with the cause)?)?"
)
_FIXING = words_of("fix fixes fixed fixing patch repair pr")
_HEDGING = words_of("if unless may optional optionally otherwise else either trivial")


def read_wording(text: str) -> Wording:
    return _read(text) if len(text) <= MAX_CHARS else _UNKNOWN


@lru_cache(maxsize=2048)  # feeders repeat their sentences
def _read(text: str) -> Wording:
    folded = fold(text)
    words = words_of(_CODE_SPAN.sub("", folded))
    if opens_with_ban(folded):
        return Wording(Role.BAN, is_outright_ban(folded))
    if "?" in folded:
        return _UNKNOWN
    if vocabulary.INQUIRING.isdisjoint(words):
        return _read_change(folded, words)
    if _FIXES_IT_TOO.fullmatch(folded):
        return _BEHAVIOUR
    if role := _plain_inquiry(folded):
        return Wording(role, plain=True)
    if words & _FIXING and words & _HEDGING:
        return Wording(Role.OPTION, bool(_ALLOWS_CHANGE.fullmatch(folded)))
    if _MAY_INQUIRE.match(folded):
        return Wording(Role.INQUIRY, plain=False)
    if vocabulary.TENTATIVE.isdisjoint(words):
        return Wording(_read_change(folded, words).demand, plain=False)
    return _UNKNOWN


def _read_change(folded: str, words: frozenset[str]) -> Wording:
    if "bug" in words and _TENDS_THE_TICKET.search(folded):
        return _UNKNOWN
    if _ASKS_FOR_TESTS.match(folded):
        return Wording(Role.CHANGE, plain=True)
    if _ORDERS_CHANGE.match(folded):
        return Wording(Role.CHANGE, not vocabulary.CODE_PARTS.isdisjoint(words))
    if _MAY_ORDER_CHANGE.match(folded):
        return Wording(Role.CHANGE, plain=False)
    if _OPENS_WITH_VERB.match(folded):
        return _UNKNOWN
    if _NAMES_AN_OUTCOME.search(folded):
        return Wording(Role.CHANGE, plain=True)
    behaves = not vocabulary.BEHAVING.isdisjoint(words) or _CODE_SUBJECT.match(folded)
    return _BEHAVIOUR if behaves and vocabulary.ABOUT_THE_WORK.isdisjoint(words) else _UNKNOWN


def _plain_inquiry(folded: str) -> Role | None:
    """The role of a criterion whose every clause finds out or reports."""
    if condition := _CONDITION.match(folded):
        folded = folded[condition.end() :]
    role = Role.INQUIRY
    for clause in _AND.split(folded):
        if _REPORTS.fullmatch(clause):
            role = Role.REPORT
        elif not _FINDS_OUT.fullmatch(clause) or words_of(clause) & vocabulary.AT_RUN_TIME:
            return None
    return role

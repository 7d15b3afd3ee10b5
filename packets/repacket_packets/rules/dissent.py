"""Words that speak against a defect wherever they stand. Each takes a clause in `plain` form."""

import re
from typing import Literal

from repacket_packets.rules.clauses import (
    FAULT,
    HEAD,
    IT,
    NOT,
    REPRODUCE,
    after,
    any_of,
    asserted,
    before,
    gap,
    in_case,
    stated,
    unnegated,
)

# "doubted" is the weak one: a confirmation in the same text outweighs it.
Objection = Literal["withdrawn", "declined", "unconfirmed", "doubted"]

_ANALYSIS = (
    r"(?:analysis|diagnosis|triage|confirmation|conclusion|verdict|repro\w*|premise|report|finding)"
)

_RETRACTS = any_of(
    r"withdr(?:aw|awn|awing|ew)(?= (?:my|the|this|that|it|by)\b|\W*$|:)|retract(?:ed|ing)?",
    r"(?:take|taking) (?:that |it )?back(?= my|\W*$|[,:])|(?:scratch|strike) that|never ?mind|nvm",
    r"(?:disregard|ignore|forget) (?:my|me|what i|the above)|spoke too soon|jumped the gun",
    r"(?:i|we) (?:had )?mis(?:read|understood)|misdiagnos\w+",
    r"(?:i|we) (?:was|were) (?:wrong|mistaken)",
    r"false alarm|(?:is|was) a false positive|(?:user|operator|pilot) error|refuted|disproved",
    rf"{_ANALYSIS} {gap(4)}(?:is|was) (?:wrong|incorrect|mistaken|flawed|invalid|bogus)",
    rf"{_ANALYSIS} {gap(2)}(?:the|a) wrong",
    rf"{_ANALYSIS} (?:does not|no longer) (?:hold|stand|appl)\w*",
    r"verdict: (?:invalid|fixed|obsolete|stale|duplicate)",
)
_NO_DEFECT = any_of(
    r"not (?:really |actually )?(?:a|an actual|a real|our) (?:bug|defect|stall)(?! in | report)",
    r"there is no (?:bug|defect)|nothing (?:\w+ ){0,2}to (?:fix|change)",
    r"(?:work|behav)(?:s|es|ing) as (?:intended|designed|documented)",
    rf"(?:{IT}|behaviou?r) (?:is|was) (?:\w+ )?(?:by design|intentional|deliberate|on purpose)",
    r"(?<!\w )by design|(?:is|are|was) (?:the )?(?:expected|intended|documented) behav\w+",
)
_GONE = any_of(
    r"already (?:been )?(?:fixed|resolved|addressed|handles|handled)(?! (?:the same|a similar))",
    r"(?:confirmed|verified) (?:as |that it is |it is )?(?:fixed|resolved|gone)",
    rf"(?:^|(?<=is )|(?<=was )|(?<=ly )|(?<=been )|(?<=, )|(?<=: ))(?:fixed|resolved) "
    rf"(?:(?:by|in|with|via|since|on) (?:pr )?(?:#\d+|v?\d[\w.]*|[0-9a-f]{{7,40}}|{HEAD})|now"
    r"|upstream)",
    r"no longer (?:reproduc\w+|happens|occurs|an issue|a problem|applies|relevant)",
)
_NOT_CONFIRMED = any_of(
    r"un(?:confirmed|verified)(?! (?:e-?mail|account|user|order|address|transaction))",
    rf"partial\w* (?:confirmed|reproduced)|{NOT} {gap(3)}(?:confirm(?:ed)?|verified)",
    r"(?:yet|still|remains|needs?) to be (?:confirmed|verified|reproduced)|inconclusive",
)
_AWAITS = any_of(
    r"(?:need(?:s|ing)?|await(?:s|ing)?|wait(?:s|ing)? (?:for|on)|pending|blocked on|please"
    rf"|(?:can|could) you)[ -]{gap(4)}(?:repro|reproduction|reproducer"
    r"|confirmation(?! that never| \w+ to)"
    r"|more (?:info\w*|details)|steps to reproduce)",
    r"(?:(?:we|i|still) (?:will |would )?need|awaiting|waiting (?:for|on)"
    rf"|please (?:attach|provide|send|share)) {gap(2)}(?:logs?|session id|version|steps)",
)
# An attempt that failed. "Not reproduced" says only that none was made.
_FAILED = any_of(
    r"(?:(?:can|could|does|would|will) (?:not|no longer)|unable to|not (?:been )?able to|failed to"
    rf"|nobody|no one|none of us|no luck|never) {gap(3)}{REPRODUCE}",
    r"(?:un|ir|not |non-)reproducible|does not (?:happen|occur) (?:for me|here)",
)
_DID_NOT_FAIL = any_of(
    rf"(?:(?:the|this) {FAULT}|it) (?:does|did|was) not (?:occur|happen|appear|seen|observed)",
    r"reproduced (?:in )?0 (?:of|out|times)",
    r"(?:guard|check|fix) is already (?:there|in place|present)",
)
_NARROWS = any_of(r"only (?:with|when|on|if|in|under)|unless|at first|initially|until")
_ON_HEAD = re.compile(rf" (?:\w+ )?(?:(?:on|with|against|at) {HEAD}|any ?more|any longer|now)\b")
_DETAIL = any_of(r"cause|hypothes[ie]s|theory|whether|why|mechanism|trigger|fix|patch")
_ELSEWHERE = re.compile(r"verified locally| on (?:windows|macos|linux|arm|other|older)")
_ABOUT_DEFECT = any_of(r"(?<!of )the (?:bug|defect|report|claim|stall|crash|fault)")


def objection(text: str) -> Objection | None:
    if any(any(asserted(words, text)) for words in (_RETRACTS, _NO_DEFECT, _GONE)):
        return "withdrawn"
    if (found := _NOT_CONFIRMED.search(text)) and not _doubts_a_detail(found):
        return "unconfirmed"
    if any(unnegated(_AWAITS, text)):
        return "unconfirmed"
    found = _FAILED.search(text) or _DID_NOT_FAIL.search(text)
    if found and not _NARROWS.search(text) and not in_case(found):
        return "unconfirmed" if _ON_HEAD.match(after(found)) else "doubted"
    return None


def hints_at_withdrawal(text: str) -> bool:
    """Also as a guess or a question, which `objection` lets pass."""
    return stated(_RETRACTS, text) or stated(_GONE, text)


def _doubts_a_detail(doubt: re.Match[str]) -> bool:
    """An unverified cause, or a check not run everywhere, leaves the defect itself standing."""
    subject = before(doubt) + doubt[0] + after(doubt).partition(",")[0]
    if _ABOUT_DEFECT.search(subject):
        return False
    return bool(_DETAIL.search(subject) or _ELSEWHERE.search(subject))

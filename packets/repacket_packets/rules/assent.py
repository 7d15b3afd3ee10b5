"""Words that confirm a defect. Whatever is not clearly about the defect confirms nothing."""

import re

from repacket_packets.rules.clauses import (
    FAULT,
    HEAD,
    after,
    any_of,
    asserted,
    before,
    gap,
    lead_in,
)

_FAILS = r"(?:fails|failed|crashes|crashed|hangs|stalls|breaks|throws|panics|happens|occurs)"
_THE_FAULT = rf"(?:it|this|that|(?:the|this|that|your) {gap(2)}{FAULT})"
_SURELY = r"(?:(?:definitely|clearly|indeed|certainly|really|still|actually|just|also|now) )?"

# These are also said of orders, e-mails and meetings, so their subject and object must fit.
_VERBS = any_of(r"confirm(?:ed|s|ing)|(?:i|we|can) confirm|verified|(?:reproduc|replicat)e[ds]")
_SUBJECT = re.compile(
    rf"(?:^\W*|\b(?:i|we|it|this|that|triage|{FAULT}s?|cause|diagnosis|analysis|finding|read"
    r"|reading"
    r"|review|inspection|trace|logs?|tests?|store|run|bisect|script|maintainer|worker|and|yes|yep"
    r"|yeah|ok|code|source|steps|can|could)\b|[#@][\w-]+)"
    r"(?: ?\b(?:is|was|are|were|has|have|had|been|now|just|also|still|all|both|\w+ly))*"
    r"(?: (?:of|at|on|in|from) .*)?\W*$"
)
_OBJECT = re.compile(
    r"\W*$|\s*[^\w\s]| (?:by|on|in|at|against|via|from|using|under|through|here|now|today|too"
    r"|again|live"
    r"|and|as (?:described|reported|an?)|twice|every|just|after|\d+|\w+ly"
    r"|with (?:an?|the|your|v?\d\S*))\b"
    r"| (?:it|this|that)(?:\W*$|,"
    r"| (?:on|in|at|by|with|here|too|just|now|myself|twice|locally|today)\b)"
    rf"| (?:the |this |that |your |an? )?{gap(2)}(?:{FAULT}|cause|diagnosis)\b(?! (?:is|has|was))"
)
_BY_A_CHECK = re.compile(r" (?:by|in|from) (?:an? |the )?(?:source|code|read|inspect|test|trace)")
_ALL_IS_WELL = any_of(
    r"(?:not|never) (?:crash|fail|hang|stall|leak|throw|happen|occur)\w*|succeeds?|already",
    r"no (?:bug|defect|regression|problem|issue|crash)\w*|(?:is|are|works?) (?:fine|correct\w*)",
)
_A_FINDING = any_of(
    _FAILS,
    r"not|never|no|without|missing|wrong|broken|real|bug|twice|instead|unchecked|forever|\w+error",
    r"(?:drop|los|skip|ignor|leak|swallow|rais|loop)\w+|still (?:exists|present)|\w+\.\w+:\d+",
)
_STATEMENTS = any_of(
    rf"reproducible|(?:can|could|able to|managed to) {gap(1)}(?:repro(?:duce)?|replicate)",
    rf"(?:can|able to|managed to) (?:trigger|hit|see|recreate) {_THE_FAULT}(?! (?:is|being|might))",
    r"(?:have|got) a (?:\w+ )?(?:repro|reproduction|reproducer)(?! (?:request|from))",
    rf"(?:see|seeing|saw|get|getting|got|hit|hitting) (?:exactly )?the (?:same|exact)(?: {gap(2)}"
    rf"(?:thing|\w*{FAULT})| here| on|(?=\W*$))|(?<![\w] )same (?:here|for me)",
    rf"(?:see|seeing|get|getting|hit|hitting) {_THE_FAULT} (?:too|as well|here|locally|myself|now)",
    rf"{_FAILS} {gap(2)}(?:for me|here too|on my \w+|(?:as|like) (?:described|reported|you \w+)"
    r"|\d+ (?:(?:times )?(?:out )?of) \d+|[1-9]\d*/\d+)",
    rf"still (?:present|there|broken|{_FAILS}) (?:on|in|at) {HEAD}",
    rf"(?:failing (?:\w+ )?test|test|script) {gap(4)}(?:demonstrates|shows|proves) {_THE_FAULT}",
    r"(?:wrote|pushed|added|have) a failing (?:\w+ )?test",
    rf"bisect(?:ed|s)? {gap(1)}(?:to|at)|root.caused|(?:traced|tracked) {_THE_FAULT} (?:to|down)",
    r"root cause(?=: )|root cause (?:is|was|found|identified)|the culprit is|(?<![\w] )found it",
    r"(?:found|identified|located|see) the (?:root )?(?:cause|bug|fault|culprit|problem(?! you))",
    r"(?<![\w] )the (?:problem|bug|cause) is that",
    r"(?:able|managed) to (?:get|make) it (?:to )?(?:crash|fail|hang|happen)",
    rf"(?:premise|report|claim) {gap(5)}still (?:holds|stands)",
    r"(?:real|valid|genuine|legit\w*) (?:bug|defect|regression)|verdict: (?:valid|real|bug)",
    rf"(?:this|that|it) is {_SURELY}(?:an? (?:real )?(?:bug|defect|regression)(?! report"
    r"| in (?!our|the|v?\d))"
    r"|broken|our bug)|(?:definitely|clearly|indeed) a (?:bug|defect|regression)",
    rf"the {gap(2)}(?:is real|is valid)|the {FAULT} (?:holds|stands)",
    r"(?:i|we) (?:broke|introduced) (?:this|it|that)",
    r"bestätigt|confirmée?|confirmad[oa]|confermat[oa]",
)
_HEDGED = any_of(
    r"likely|probabl[ey]|possibl[ey]|suspect\w*|maybe|perhaps|presum\w+|apparent\w*|potential\w*",
    r"allegedly|supposedly|reportedly|hypothesis|theory|guess\w*|seems?|might|may be|could be",
    r"doubt|think|believe|unsure|unclear|candidate",
)
_HEARSAY = any_of(
    r"(?:reporter|customer|user|author|commenter|op|they|he|she|someone|people|contributor)s?"
    r"(?![/.]\w|'s?)|according to|per the|says?|said|claim(?:s|ed)|similar|related|different"
    r"|another|separate"
)
# What was confirmed is something else than this defect.
_BESIDE_THE_POINT = any_of(
    r"(?:is|still|verified|confirmed|no) open|duplicates?(?! \w)|no (?:duplicate|live task)s?",
    r"(?:by (?:a |the |two |several )?|with the )(?:user|reporter|customer|team|author)s?(?!'s)",
    r"receipt|(?:fix|patch|workaround) (?:\w+ ){0,3}(?:works|resolves|fixes|helps)",
    r"(?:tests?|ci|suite|build) (?:is |are |still )?(?:pass\w*|green)",
    r"(?:only )?(?:on|in) (?:a|the|their|your) fork",
    r"reproducible (?:builds?|example|case|steps)|(?:a|an) (?:different|unrelated|separate) \w+",
)
_GOES_AHEAD = any_of(r"go ahead|green light|(?:good|free|ok|okay) to (?:go|proceed)|hold is lifted")


def confirms(text: str) -> bool:
    """Of a clause in `plain` form."""
    verbs = (found for found in asserted(_VERBS, text) if _of_the_defect(found))
    found = next(verbs, None) or next(asserted(_STATEMENTS, text), None)
    if found is None or _BESIDE_THE_POINT.search(text) or _HEARSAY.search(before(found)):
        return False
    # A guess at the cause, after the comma, takes nothing from a reproduction before it.
    return not _HEDGED.search(before(found) + after(found).partition(",")[0])


def _of_the_defect(verb: re.Match[str]) -> bool:
    subject, rest = lead_in(verb), after(verb)
    if subject.endswith((" that", " which")) or _ALL_IS_WELL.search(rest):
        return False
    if not (_SUBJECT.search(subject) or subject.endswith(")") or _BY_A_CHECK.match(rest)):
        return False
    is_reproduction = verb[0].startswith("rep") and not rest.startswith(" data")
    return is_reproduction or bool(_OBJECT.match(rest) or _A_FINDING.search(rest))


def goes_ahead(text: str) -> bool:
    """Leave to start lifts a hold, and says nothing of the defect."""
    return any(asserted(_GOES_AHEAD, text))

"""Replies that may have taken a confirmation back.

People object in too many ways to list. So a reply that follows the confirmation must show that
it is harmless, and one that does not is put to a person.
"""

import re
from datetime import datetime

from repacket_packets.issue import Comment, Issue
from repacket_packets.prose import is_agent_note, own_clauses, own_words
from repacket_packets.rules.clauses import FAULT, any_of, gap, plain, unnegated
from repacket_packets.rules.confirmation import gives_leave, last_word
from repacket_packets.rules.criteria import gives_criteria

_MENTION = re.compile(r"[@#][\w/-]+|https?://\S+")
_COURTESY = re.compile(
    r"\W*(?:(?:many )?(?:thanks?|thx|ty|cheers|sorry|apologies|fyi|hi|hello|hey|welcome"
    r"|refs?|relevant|noted|ack|ok|okay|agreed|yes|yep|lgtm|sounds good|bump|ouch|ugh"
    r"|(?:good|nice|great) \w+|\+?1)\b[^,:–—]{0,60}|(?:cc|ping|related|see also)\b.{0,60})?\W*"
)
# Each of these takes for granted that there is something to mend.
_WANTS_A_FIX = any_of(
    r"(?:the|a|any|this|that) (?:\w+ )?(?:fix|patch|guard|hotfix)|fixing|(?:^|to |we |please )fix",
    r"(?:be|get|gets|it is|see it) fixed|(?:regression|unit|add an?|with an?) (?:\w+ )?tests?",
    r"(?:prs?|patch(?:es)?|contributions?) (?:\w+ ){0,3}welcome|pick(?:s|ing)? (?:this|it) up",
    r"up for grabs|good first issue|help wanted|work.?around|backport\w*",
    r"acceptance criteria|definition of done|done when|implementation|small.fix|packet\w*",
    r"re-?(?:enqueu|queu|typ|fil)\w+|(?:en)?queued|unblock\w*",
)
_PLANS_IT = any_of(
    rf"(?:bump|rais|increas)\w* {gap(3)}priority|(?:high|top) priority|p[01]|urgent|blocker|blocks",
    rf"(?:add|put|mov|pull|schedul|target)\w* {gap(4)}(?:board|sprint|milestone|roadmap|release)",
    r"this (?:sprint|week)|assign\w+|(?:take|taking|have) a look|looking into|get to (?:it|this)",
    r"any (?:news|update|progress)|(?:tests?|ci) (?:never|did not) (?:caught|catch)",
    r"missed (?:this|it)",
)
_SEES_IT_AGAIN = any_of(
    rf"still (?:happen\w*|seeing|broken|not fixed|crash\w*|fail\w*|there|an? {FAULT})",
    rf"(?:hit|hits|bit|bites|saw|seen|happened|affects|ran into) {gap(3)}(?:again|too|as well)",
    r"also (?:hits?|happens|affects|breaks|fails|crashes|seen)|worse than",
    rf"(?:more|another|two|three|several|\d+) {gap(1)}(?:customer|user|report|occurrence|ticket)s?",
)
_STANDS_BY_IT = any_of(
    r"not (?:an? )?(?:duplicate|dupe|intended|intentional|expected|by design)|no objections?",
    r"not (?:reproduced|run|tested) (?:locally|here)",  # no attempt, so no failed one
)
# With one of these, a friendly word proves nothing.
_TURNS = any_of(
    r"but|however|though|although|except|unfortunately|that said|afraid|suspect|wonder",
    r"already|until|till|before (?:we|any\w*|some\w*)|(?<!the )first|no (?:point|need)|only",
    r"went (?:out|in)|shipped|landed|merged|released|deployed|reverted",
)
_GIVES_EVIDENCE = re.compile(
    r"\w\.[a-z]{1,5}(?::|#L)\d|\bses_\w{6}|```|\bgrep\b"
    r"|\b(?:added|attached|attaching|here (?:is|are)) (?:\w+ ){0,2}(?:log|trace|export|screenshot)",
    re.IGNORECASE,
)
# A few words can object only with one of a few.
_SHORT_WORDS = 4
_CURT = any_of(
    r"no|nope|not|never|nah|stop|wait|later|wrong|invalid|bogus|spam|stale|obsolete|flak[ey]",
    r"dup\w*|fixed|resolved|done|gone|expected|intended|correct|fine|works|mine|skip|drop|ignore",
    r"unlikely|reject\w*|declin\w+|cancel\w*|clos\w+|hold|pass|why|really",
)
_ABOUT_THE_TASK = re.compile(r"packet.defect|small_fix")  # "typed triage, but ..." is no objection


def unclear_reply(issue: Issue | None, seen_until: datetime | None) -> str | None:
    """The words of a person who replied after the confirmation, and did not plainly agree.

    A packet that confirms the defect answers the replies that its feeder had seen.
    """
    for comment in reversed(issue.trusted_comments if issue else ()):
        by_person = not is_agent_note(comment.body)
        said = last_word(comment.body, by_person=by_person)
        if (said and said.standing == "confirmed") or _is_before(comment, seen_until):
            return None
        if not by_person:
            continue
        if gives_leave(comment.body) or gives_criteria(comment.body):
            return None
        if unclear := _unclear(comment.body):
            return unclear
    return None


def _is_before(comment: Comment, moment: datetime | None) -> bool:
    written = comment.created_at
    return bool(moment and written and written.timestamp() <= moment.timestamp())


def _unclear(markdown: str) -> str | None:
    texts = {clause: _MENTION.sub("", plain(clause)) for clause in own_clauses(markdown)}
    substance = [clause for clause, text in texts.items() if not _is_courtesy(text)]
    unclear = [clause for clause in substance if not _supports(texts[clause])]
    if _TURNS.search(plain(" ".join(own_words(markdown)))) and not _ABOUT_THE_TASK.search(markdown):
        return next(iter(unclear or substance), None)
    if _GIVES_EVIDENCE.search(markdown) or _is_a_short_remark(plain(markdown)):
        return None
    wants_a_fix = any(any(unnegated(_WANTS_A_FIX, text)) for text in texts.values())
    return unclear[0] if unclear and not wants_a_fix else None


def _is_a_short_remark(text: str) -> bool:
    is_short = text.isascii() and len(text.split()) <= _SHORT_WORDS
    return is_short and "?" not in text and not _CURT.search(text)


def _is_courtesy(text: str) -> bool:
    return len(text) < 200 and _COURTESY.fullmatch(text) is not None


def _supports(text: str) -> bool:
    cues = (_WANTS_A_FIX, _PLANS_IT, _SEES_IT_AGAIN)
    return bool(_STANDS_BY_IT.search(text)) or any(any(unnegated(cue, text)) for cue in cues)

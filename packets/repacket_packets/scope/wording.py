"""Wording so plain that it needs no model. Each rule would rather say nothing than be wrong."""

import re
import string
from dataclasses import dataclass
from functools import lru_cache

from repacket_packets.scope.roles import Role

MAX_CHARS = 1000  # a longer text is not read


@dataclass(frozen=True, slots=True)
class Wording:
    role: Role | None  # None: the words do not show it
    doubtful: bool = False  # it has words of the other side, so only a model can vouch for it


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _forms(stems: str) -> frozenset[str]:
    """Each word with its regular endings. The non-words among them match nothing."""
    return frozenset(
        form
        for word in stems.split()
        for stem in [word.removesuffix("e")]
        for form in (
            word,
            f"{word}s",
            f"{stem}es",
            f"{stem}ed",
            f"{stem}ing",
            f"{word}{word[-1]}ed",
        )
        + ((f"{word[:-1]}ies", f"{word[:-1]}ied") if word.endswith("y") else ())
    )


# Any of these may mean that the work is to find out, decide, hand over or try out.
_INQUIRY_WORDS = _forms("""
    investigate investigation determine diagnose triage research explore analyse analyze assess
    assessment evaluate evaluation audit survey study examine inspect review compare comparison
    identify find finding establish confirm reproduce reproduction repro bisect trace isolate
    narrow measure measurement estimate quantify count profile benchmark decide decision verdict
    conclude conclusion recommend recommendation propose proposal suggest suggestion advise
    describe description explain explanation summarise summarize summary outline sketch draft plan
    report writeup memo postmortem adr rfc spike prototype throwaway scratch experiment trial poc
    temporary temporarily locally discard cause culprit hypothesis opinion question ask
    classify label ticket issue backlog comment note option alternative feasibility feasible
    understand know learn escalate handover hand defer later separate separately elsewhere
    optional optionally trivial small simple obvious easy quick otherwise unless whether why which
    how would could might may maybe perhaps possible possibly needed necessary warranted worth we
    us our someone team owner maintainer reporter stakeholder meeting timebox evidence observe
    attach share post present agree rank prioritise prioritize priority severity consider look try
    tbd todo tba placeholder either wontfix untouched scope here yet what who
""") | _words("analysis diagnosis found known understood answered follow followup sent written")

_CHANGE_VERBS = """
    add implement fix patch refactor rename remove delete replace migrate upgrade bump introduce
    rewrite extract expose enforce prevent reject emit handle convert move disable enable deprecate
    revert wire cache retry sanitise sanitize escape throttle paginate persist
"""
_OTHER_CHANGE_VERBS = """
    make build create change correct repair resolve update merge land ship deploy apply commit
    push release ensure stop switch set use return raise show skip drop guard harden eliminate
    cover write put get bring address close open rotate pin restore roll block submit send turn
"""
_CHANGE_WORDS = _forms(_CHANGE_VERBS + _OTHER_CHANGE_VERBS) | _words("made built pr regression")
# With these, "check whether" is something that the product does.
_RUNTIME_WORDS = _words("""
    before runtime startup automatically each every when whenever table column database field
    endpoint response ui page screen dashboard button programmatically must should so using via
""")
_ENGLISH_WORDS = _words("the a an is are of to and that for with when it on")

_LIST_MARK = re.compile(r"^(?:(?:[-*+•]|\d{1,3}[.)]|\[[ xX]\])(?: |$))+")
_SPACED = str.maketrans(dict.fromkeys(set(string.punctuation) - set("_'"), " "))

_TEST = r"(?:(?:new|unit|regression|integration|e2e|end-to-end|automated|failing) )"
_DEMANDS_CHANGE = re.compile(
    rf"(?:{'|'.join(_CHANGE_VERBS.split())}) (?:the|an?|all|every) \S+"
    r"|(?:add|implement|refactor) \S+ \S+"
    rf"|(?:add|write) (?:an? )?{_TEST}*tests?\b"
    rf"|(?:an? )?{_TEST}*tests? (?:cover|drive|assert|exercise|(?:is|are) added)s?\b"
    rf"|an? {_TEST}+test fails before\b"
)
# After a verb of change, these show that it acts on the product and not on a tracker or a list.
_CODE_WORDS = _forms("""
    test guard lock mutex endpoint route handler function method class module flag parameter
    argument column index migration schema cache retry timeout validation validator parser button
    dialog api cli command workflow middleware hook query constraint exception crash leak race
    deadlock bug dependency import config setting header listener callback component limit null
    support backoff fallback pagination
""")
_STATES_BEHAVIOUR = re.compile(
    r"\b(?:returns|responds with|exits with|exits) (?:an? |http |status |code )*\d{1,3}\b"
    r"|^(?:an?|unknown|invalid|empty|expired|malformed) [^,;:]{1,60} (?:is|are) (?:rejected|refused)\b"
    r"|\bno longer (?:crash|hang|throw|panic|leak|freeze|deadlock)(?:e?s)?\b"
)
_CONDITION_WORDS = _words("if once after should provided assuming pending until or only not no")
_FIXES_IT_TOO = re.compile(
    r"(?:investigate|check) whether [^,;.]+,? and fix (?:it|them) there too( if so)?$"
)

_AFTER_CONDITION = r"(?:if [^,;.]{1,60}, )?"
_FINDS_OUT = re.compile(
    r"(?:determine|investigate|find out|establish|assess|decide) (?:whether|if|why) "
    r"|(?:identify|find|determine|name) the (?:likely |root |probable )+cause\b"
    r"|(?:try to |attempt to )?reproduce the (?:bug|issue|report|problem|failure|crash)\b"
)
_REPORTS = re.compile(
    rf"{_AFTER_CONDITION}(?:record|post|report|state|give) (?:the|a|your) (?:verdict|findings)"
    r"(?: and the [a-z ]{1,30}?)?(?: (?:on|in) (?:the|this) (?:issue|ticket))?$"
    rf"|{_AFTER_CONDITION}(?:name the likely cause and )?(?:propose|recommend|suggest) a fix"
    r"(?: and the (?:regression )?test it would need)?$"
)
_AND_THEN = re.compile(r",? and (?:then )?")
_ALLOWS_CHANGE = re.compile(
    r"an? (?:one-line|small|trivial) fix may be (?:merged|made|applied)(?: on the spot)?"
    r"(?:; anything larger goes back to the queue)?$"
    r"|fix it (?:only )?if (?:it is |it's |the (?:cause|fix) is )?(?:small|trivial)"
    r"(?:[,;] (?:otherwise|else),? (?:send it on|file an issue)(?: with the cause)?)?$"
)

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
_EXCEPTION_WORDS = _words("except outside beyond unless other besides apart but")


def bare(text: str) -> str:
    """The criterion without its list mark, bold marks or odd spacing."""
    return _LIST_MARK.sub("", " ".join(text.replace("\ufeff", "").replace("**", "").split()))


def _folded(text: str) -> str:
    return bare(text).lower().replace("’", "'").rstrip(".!")


def forbids_code_change(text: str) -> bool:
    """Whether an entry of `scope.exclude` rules out changing code at all, not just some code."""
    folded = _folded(text[:MAX_CHARS])
    return bool(
        _BANS_CHANGE.match(folded) or _NAMES_ANY_CHANGE.match(folded)
    ) and _EXCEPTION_WORDS.isdisjoint(folded.translate(_SPACED).split())


def read_wording(text: str) -> Wording:
    return _read(text) if len(text) <= MAX_CHARS else Wording(None, doubtful=True)


@lru_cache(maxsize=2048)  # feeders repeat their sentences
def _read(text: str) -> Wording:
    folded = _folded(text)
    words = frozenset(folded.translate(_SPACED).split())
    if _BANS_CHANGE.match(folded) and _EXCEPTION_WORDS.isdisjoint(words):
        return Wording(Role.BAN, doubtful=not _BANS_CHANGE.fullmatch(folded))
    if _INQUIRY_WORDS.isdisjoint(words) and "?" not in folded:
        return _read_change(folded, words)
    if _FIXES_IT_TOO.match(folded):
        return Wording(None)
    if _ALLOWS_CHANGE.match(folded):
        return Wording(Role.OPTION)
    if _REPORTS.match(folded):
        return Wording(Role.REPORT)
    if _FINDS_OUT.match(folded):
        return _read_inquiry(folded)
    return Wording(None, doubtful=True)


def _read_change(folded: str, words: frozenset[str]) -> Wording:
    if _DEMANDS_CHANGE.match(folded) and not _CODE_WORDS.isdisjoint(words):
        return Wording(Role.CHANGE) if "if" not in words else Wording(None, doubtful=True)
    if _STATES_BEHAVIOUR.search(folded):
        return Wording(Role.CHANGE)
    return Wording(None, doubtful=not folded.isascii() or _ENGLISH_WORDS.isdisjoint(words))


def _read_inquiry(folded: str) -> Wording:
    question, *rest = _AND_THEN.split(folded, maxsplit=1)
    words = question.translate(_SPACED).split()
    if _RUNTIME_WORDS.intersection(words) or re.search(r"[,;:.] ", question):
        return Wording(None, doubtful=True)
    if not rest:
        return Wording(Role.INQUIRY)
    return Wording(Role.REPORT) if _REPORTS.match(rest[0]) else Wording(None, doubtful=True)

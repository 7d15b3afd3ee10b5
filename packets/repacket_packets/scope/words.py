"""The English words that the plain rules go by."""

import re
import string

MAX_CHARS = 1000  # a longer text is not read

_LIST_MARK = re.compile(r"^(?:(?:[-*+•]|\d{1,3}[.)]|\[[ xX]\])(?: |$))+")
# All of ASCII is listed, as `translate` is slow on a character that its table lacks.
_SPACED = str.maketrans(
    {code: code for code in range(128)} | dict.fromkeys(set(string.punctuation) - set("_'"), " ")
)


def bare(text: str) -> str:
    """The criterion without its list mark, bold marks or odd spacing."""
    return _LIST_MARK.sub("", " ".join(text.replace("\ufeff", "").replace("**", "").split()))


def fold(text: str) -> str:
    return bare(text).lower().replace("’", "'").rstrip(".!")


def words_of(folded: str) -> frozenset[str]:
    return frozenset(folded.translate(_SPACED).split())


def _forms(stems: str) -> frozenset[str]:
    """Each word with its regular endings. The non-words among them match nothing."""
    return frozenset(
        stem + ending
        for word in stems.split()
        for stem in (word, word.removesuffix("e"), word + word[-1], re.sub("y$", "i", word))
        for ending in ("es", "ed", "ing")
    ) | {word + ending for word in stems.split() for ending in ("", "s")}


# The work is tentative, or its object is a ticket or a document and not the product.
TENTATIVE = _forms("""
    prototype throwaway scratch experiment trial poc spike sandbox temporary temporarily locally
    discard disposable comment ticket issue label backlog milestone epic wiki finding verdict
    recommendation proposal propose plan estimate conclusion writeup memo postmortem adr rfc draft
    if unless whether otherwise else optional optionally may might could would maybe perhaps
    possible possibly needed necessary warranted worth trivial later defer tbd todo tba see
""")

# The work may be to find out, decide or hand over.
INQUIRING = (
    TENTATIVE
    | _forms("""
    investigate investigation determine diagnose triage research explore analyse analyze assess
    assessment evaluate evaluation audit survey study examine inspect review compare comparison
    identify find establish confirm verify reproduce reproduction reproducible repro bisect trace
    isolate narrow measure measurement quantify profile benchmark decide decision conclude
    recommend suggest suggestion advise describe description explain explanation summarise
    summarize summary outline sketch report document cause culprit hypothesis opinion question ask
    classify option alternative feasibility feasible understand know learn escalate handover hand
    separate separately elsewhere small simple obvious easy quick why which how what who we us our
    you your someone team maintainer reporter stakeholder customer vendor supplier legal
    management meeting timebox evidence observe attach share post present agree rank prioritise
    prioritize priority severity consider look try placeholder either wontfix untouched scope here
    yet risk gap cost outcome result deliverable timeline incident
""")
    | words_of("analysis diagnosis found known understood answered noted notes follow write up")
)

# Talk about changing code, as opposed to what the code does, may be a ban or a condition.
ABOUT_THE_WORK = _forms("""
    fix patch repair code codebase repo repository change modify modification implement
    implementation pr commit merge revert work task nothing
""")

# After a verb of change, these show that it acts on the product.
CODE_PARTS = _forms("""
    test guard lock mutex endpoint route handler function method class module flag parameter
    argument column index migration schema cache retry timeout validation validator parser button
    dialog api cli command workflow middleware hook query constraint exception crash leak race
    deadlock bug dependency import config setting header listener callback component limit null
    support backoff fallback pagination
""")

# Verbs whose subject is a program, in the forms that state what it does.
BEHAVING = words_of("""
    returns responds exits renders displays prints emits throws raises rejects accepts retries
    redirects writes equals survives survive persists expires loads sorts wraps trips trip parses
    resumes reconnects appears disappears stays keeps preserves ignores skips handles updates
    treated rendered displayed escaped truncated persisted preserved cached redirected refused
    encrypted sanitised sanitized paginated
""")

# With these, "determine whether" is something that the product does.
AT_RUN_TIME = words_of("""
    before runtime startup automatically each every when whenever table column database field
    endpoint response ui page screen dashboard button programmatically must should so using via
    then based test
""")

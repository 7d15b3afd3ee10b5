"""Defects of meaning: the packet is valid, and asks for other work than its kind allows."""

from repacket_packets.plan import Answer
from repacket_packets.rules.exclusions import ask_if_excluded, lift_exclusions
from repacket_packets.rules.memory import record
from repacket_packets.rules.promotion import ask_before_promotion
from repacket_packets.rules.retype import change_criteria, retype, retype_with
from repacket_packets.rules.review import IS_IT_A_FIX, Review
from repacket_packets.scope import ScopeVerdict, forbids_code_change, judge_scope
from repacket_packets.values import at, quoted, texts

_DEMANDS = {
    "implementation": "demand a change",
    "triage": "ask only for a verdict",
    "mixed": "ask for both a verdict and a change",
}


def judge(review: Review) -> ScopeVerdict:
    payload = review.payload
    # For other kinds the scope matters only against a ban, or as `check`'s answer.
    needed = (
        review.retypable
        or review.context.peers is None
        or any(map(forbids_code_change, texts(at(payload, "scope", "exclude"))))
    )
    return judge_scope(
        texts(payload.get("acceptance")),
        tests=texts(payload.get("tests")),
        include=texts(at(payload, "scope", "include")),
        model=review.model if needed else None,
    )


def check_meaning(review: Review, verdict: ScopeVerdict) -> None:
    if review.answer:
        _obey(review, verdict, review.answer)
    elif _settled(review):
        return
    elif _inherited(review, verdict):
        if _take_issue_criteria(review, verdict):
            ask_if_excluded(review, judge(review))
            ask_before_promotion(review, needs_confirmation=False)  # its triage is done
    elif verdict.scope == "unclear":
        return
    elif review.kind == review.policy.triage_kind:
        _check_triage(review, verdict)
    elif review.kind == review.policy.fix_kind:
        _check_fix(review, verdict)
    elif verdict.scope == "implementation":
        ask_if_excluded(review, verdict)


def _settled(review: Review) -> bool:
    """The packet records that a person gave it this kind."""
    return record(review.payload).get("answer") == review.usual_answer


def _check_triage(review: Review, verdict: ScopeVerdict) -> None:
    if verdict.scope == "triage":
        return
    _note_mismatch(review, verdict)
    if ask_if_excluded(review, verdict):
        return
    if verdict.scope == "mixed":
        review.ask("The criteria mix triage with implementation.", IS_IT_A_FIX, "implementation")
    elif not _has_backing(review, verdict):
        reason = "The criteria read as a change, but none demands one outright."
        review.ask(reason, IS_IT_A_FIX, "implementation")
    else:
        ask_before_promotion(review, needs_confirmation=True)
        retype(review, "implementation")


def _check_fix(review: Review, verdict: ScopeVerdict) -> None:
    if verdict.scope != "triage":
        ask_if_excluded(review, verdict)
        return
    _note_mismatch(review, verdict)
    if change_criteria(review):
        reason = "The packet asks only for a verdict, but the issue's criteria ask for a change."
        review.ask(reason, IS_IT_A_FIX, "implementation")
    elif not _has_backing(review, verdict):
        question = "Is a verdict all that is wanted? For a change, answer with --as implementation."
        review.ask("The criteria read as triage, but none says so outright.", question, "triage")
    else:
        retype(review, "triage")


def _has_backing(review: Review, verdict: ScopeVerdict) -> bool:
    """A model's word alone changes no task."""
    return verdict.explicit or _worker_objects(review)


def _worker_objects(review: Review) -> bool:
    return review.task.packet_blocked and review.task.reason_class == "packet_defect"


def _follows_triage(review: Review) -> bool:
    return review.kind == review.policy.fix_kind and bool(review.payload.get("triage_follow_on"))


def _inherited(review: Review, verdict: ScopeVerdict) -> bool:
    """A follow-on has its triage's criteria by construction, so a worker's block is sign enough."""
    if not _follows_triage(review) or verdict.scope == "implementation":
        return False
    return verdict.scope == "triage" or (
        _worker_objects(review)
        and change_criteria(review) not in ([], review.payload.get("acceptance"))
    )


def _note_mismatch(review: Review, verdict: ScopeVerdict) -> None:
    detail = f"Typed {review.kind}, but the criteria {_DEMANDS[verdict.scope]}{_cite(verdict)}"
    review.note("kind_mismatch", detail)


def _cite(verdict: ScopeVerdict) -> str:
    """The first and the last of the criteria that decide."""
    quotes = dict.fromkeys(verdict.quotes[:1] + verdict.quotes[-1:])
    return f": {' and '.join(map(quoted, quotes))}." if quotes else "."


def _take_issue_criteria(review: Review, verdict: ScopeVerdict) -> bool:
    """Never back to triage: finishing that would file this same packet again."""
    if _inherited(review, verdict):
        detail = f"This fix kept the criteria of the triage before it{_cite(verdict)}"
        review.note("inherited_criteria", detail)
    if review.answer == "triage":
        reason = "Its triage is done, and a second one would file this same packet again."
    elif criteria := change_criteria(review):
        retype_with(review, criteria)
        return True
    else:
        reason = "Its triage is done, and no criteria that ask for a change are known."
    review.ask(
        reason,
        "What must the fix achieve? Someone with write access can say so on the issue, in a list"
        " under the heading Acceptance criteria.",
    )
    return False


def _obey(review: Review, verdict: ScopeVerdict, answer: Answer) -> None:
    """A person has said what the task is. Kinds other than triage and fix stay what they are."""
    if _inherited(review, verdict) or (_follows_triage(review) and answer == "triage"):
        _take_issue_criteria(review, verdict)
    elif review.retypable:
        _retype_as_answered(review, verdict, answer)
    if answer == "implementation" and (review.retypable or verdict.scope == answer):
        lift_exclusions(review, verdict)


def _retype_as_answered(review: Review, verdict: ScopeVerdict, answer: Answer) -> None:
    same_kind = review.usual_answer == answer
    # Criteria that pull the other way would have the next worker block the task, unless the
    # answer reaches it in a new packet.
    against = ("implementation", "mixed") if answer == "triage" else ("triage",)
    if same_kind and (verdict.scope not in against or _settled(review)):
        return
    if same_kind or verdict.scope == answer:
        _note_mismatch(review, verdict)
    else:
        review.note("kind_mismatch", f"Typed {review.kind}, but the answer given is {answer}.")
    if (
        answer == "implementation"
        and verdict.scope == "triage"
        and (new := change_criteria(review))
    ):
        retype_with(review, new)
    else:
        retype(review, answer)

"""Defects of meaning: the packet is valid, and asks for other work than its kind allows."""

import re

from repacket_packets.plan import Answer
from repacket_packets.rules.confirmation import missing_details, stance
from repacket_packets.rules.criteria import issue_criteria
from repacket_packets.rules.identity import rekey
from repacket_packets.rules.memory import record, without_our_evidence
from repacket_packets.rules.review import REFILE, Review
from repacket_packets.rules.stop_rules import stop_rule
from repacket_packets.scope import ScopeVerdict, forbids_code_change, judge_scope
from repacket_packets.task import issue_ref
from repacket_packets.values import at, quoted, texts

_OR_TRIAGE = "If only a verdict is wanted, answer with --as triage."
_IS_IT_A_FIX = f"Should an agent change code for this? {_OR_TRIAGE}"
_LOOKING = re.compile(r"\A(\W?)(?:triage|investigate)\b", re.IGNORECASE)
_FIXING = re.compile(r"\A(\W?)(?:small[ _-]?fix|fix|implement)\b", re.IGNORECASE)
_BANS_TESTS = re.compile(
    r"(?:(?:no|any|all|adding|writing|add|write|do not|don't|new|regression|automated) ){0,4}"
    r"tests\.?",
    re.IGNORECASE,
)
_ADDS_TESTS = re.compile(r"\A\W*(?:add|write)\b.{0,40}\btests?\b", re.IGNORECASE)
_NEGATIVE = re.compile(r"\W*(?:no|not|never|do not|don't|nothing|without)\b", re.IGNORECASE)


def judge(review: Review) -> ScopeVerdict:
    payload = review.payload
    return judge_scope(
        texts(payload.get("acceptance")),
        tests=texts(payload.get("tests")),
        include=texts(at(payload, "scope", "include")),
        model=review.model,
    )


def check_meaning(review: Review, verdict: ScopeVerdict) -> None:
    policy, kind = review.policy, review.kind
    settled = record(review.payload).get("answer") == review.usual_answer
    if review.answer:
        _obey(review, verdict, review.answer)
    elif kind == policy.triage_kind and not settled:
        _check_triage(review, verdict)
    elif kind == policy.fix_kind and not settled:
        _check_fix(review, verdict)
    elif verdict.scope == "implementation" and not settled:
        _check_exclusions(review, verdict)


def _check_triage(review: Review, verdict: ScopeVerdict) -> None:
    if verdict.scope == "mixed":
        review.note(
            "kind_mismatch",
            f"Typed {review.kind}, but the criteria ask for both a verdict and a change"
            f"{_cite(verdict)}",
        )
        if not _check_exclusions(review, verdict):
            review.ask(
                "The criteria mix triage with implementation.", _IS_IT_A_FIX, "implementation"
            )
    elif verdict.scope == "implementation":
        _note_mismatch(review, verdict)
        if _check_exclusions(review, verdict):
            return
        if not _has_backing(review, verdict):
            reason = "The criteria read as a change, but none demands one outright."
            review.ask(reason, _IS_IT_A_FIX, "implementation")
            return
        _ask_before_change(review, needs_confirmation=True)
        _retype(review, "implementation")


def _check_fix(review: Review, verdict: ScopeVerdict) -> None:
    if review.payload.get("triage_follow_on") and verdict.scope == "triage":
        _take_issue_criteria(review, verdict)
    elif verdict.scope == "triage":
        _note_mismatch(review, verdict)
        question = "Is a verdict all that is wanted? For a change, answer with --as implementation."
        if _change_criteria(review):
            reason = (
                "The packet asks only for a verdict, but the issue's criteria ask for a change."
            )
            review.ask(reason, _IS_IT_A_FIX, "implementation")
        elif not _has_backing(review, verdict):
            review.ask(
                "The criteria read as triage, but none says so outright.", question, "triage"
            )
        else:
            _retype(review, "triage")
    elif verdict.scope != "unclear":
        _check_exclusions(review, verdict)


def _has_backing(review: Review, verdict: ScopeVerdict) -> bool:
    """A model's word alone changes no task."""
    task = review.task
    return verdict.explicit or (task.packet_blocked and task.reason_class == "packet_defect")


def _note_mismatch(review: Review, verdict: ScopeVerdict) -> None:
    demand = "demand a change" if verdict.scope == "implementation" else "ask only for a verdict"
    review.note("kind_mismatch", f"Typed {review.kind}, but the criteria {demand}{_cite(verdict)}")


def _cite(verdict: ScopeVerdict) -> str:
    """The first and the last of the criteria that decide."""
    quotes = dict.fromkeys(verdict.quotes[:1] + verdict.quotes[-1:])
    return f": {' and '.join(map(quoted, quotes))}." if quotes else "."


def _ask_before_change(review: Review, *, needs_confirmation: bool) -> None:
    """What stops the bot from giving an agent leave to change code."""
    packet, payload, issue = review.packet, review.payload, review.context.issue
    title, problem = texts(packet.get("title")), texts(payload.get("problem"))
    findings = [*texts(packet.get("body")), *texts(without_our_evidence(payload))]
    work = [*title, *problem, *review.labels, *texts(at(payload, "issue", "title"))]
    for path in ("acceptance", "tests", "scope.include", "risk.flags"):
        work += texts(at(payload, *path.split(".")))
    if subject := stop_rule(work, findings, issue, review.policy):
        review.ask(f"The work touches {subject}.", _IS_IT_A_FIX, "implementation")
    if at(payload, "risk", "level") == "high":
        review.ask("The packet rates its risk as high.", _IS_IT_A_FIX, "implementation")

    said = stance([*title, *problem, *findings], issue, review.labels, review.policy)
    if said and said.standing == "withdrawn":
        reason = f"The claim was withdrawn: {said.shown_by}."
        review.ask(reason, f"Does the defect stand after all? {_OR_TRIAGE}", "implementation")
    elif needs_confirmation and not (said and said.standing == "confirmed"):
        reason = f"The defect is not confirmed: {said.shown_by}." if said else None
        missing = missing_details([*problem, *findings], issue)
        review.ask(
            reason or "Neither the packet nor anyone with write access confirms the defect.",
            "Can someone with write access confirm the defect?"
            + (f" The report lacks: {', '.join(missing)}." if missing else "")
            + f" {_OR_TRIAGE}",
            "implementation",
        )


def _change_criteria(review: Review) -> list[str]:
    """The issue's own criteria, if they ask for a change."""
    criteria = issue_criteria(review.context.issue)
    is_change = criteria and judge_scope(criteria, model=review.model).scope == "implementation"
    return criteria if is_change else []


def _replace_criteria(review: Review, criteria: list[str]) -> None:
    review.edit()
    review.superseded["acceptance"] = review.payload.get("acceptance")
    review.payload["acceptance"] = criteria
    _retype(review, "implementation")


def _take_issue_criteria(review: Review, verdict: ScopeVerdict) -> None:
    """Never back to triage: finishing that would file this same packet again."""
    detail = f"This fix kept the criteria of the triage before it{_cite(verdict)}"
    review.note("inherited_criteria", detail)
    criteria = _change_criteria(review) if review.answer != "triage" else []
    if not criteria:
        review.ask(
            "Its triage is done, and the issue has no criteria that ask for a change."
            if review.answer != "triage"
            else "Its triage is done, and a second one would file this same packet again.",
            "What must the fix achieve? Someone with write access can say so on the issue, in a"
            " list under the heading Acceptance criteria.",
        )
        return
    _replace_criteria(review, criteria)
    if not review.answer:
        _check_exclusions(review, judge(review))
        _ask_before_change(review, needs_confirmation=False)


def _conflicts(review: Review, verdict: ScopeVerdict) -> dict[str, str]:
    """Each exclusion that forbids what is demanded, and the demand."""
    demands = texts(review.payload.get("acceptance"))
    demands += texts(at(review.payload, "scope", "include"))
    alike = {demand.lower().rstrip(". "): demand for demand in demands}
    found = {}
    for exclusion in texts(at(review.payload, "scope", "exclude")):
        if forbids_code_change(exclusion):
            demand = next(iter(verdict.quotes or demands), None)
        elif _BANS_TESTS.fullmatch(exclusion):
            demand = next(filter(_ADDS_TESTS.search, demands), None)
        else:
            demand = alike.get(exclusion.lower().rstrip(". "))
            demand = None if demand and _NEGATIVE.match(demand) else demand
        if demand:
            found[exclusion] = demand
    return found


def _check_exclusions(review: Review, verdict: ScopeVerdict) -> bool:
    for exclusion, demand in _conflicts(review, verdict).items():
        detail = f"scope.exclude has {quoted(exclusion)}, but the packet demands {quoted(demand)}."
        review.note("scope_conflict", detail)
        retypable = review.kind in (review.policy.triage_kind, review.policy.fix_kind)
        review.ask(
            "The packet forbids what it demands.",
            f"Should the exclusion be dropped, and the change made? {_OR_TRIAGE if retypable else REFILE}",
            "implementation",
        )
        return True
    return False


def _obey(review: Review, verdict: ScopeVerdict, answer: Answer) -> None:
    """A person has said what the task is. Other kinds than triage and fix stay what they are."""
    policy, kind = review.policy, review.kind
    retypable = kind in (policy.triage_kind, policy.fix_kind)
    follows_triage = kind == policy.fix_kind and review.payload.get("triage_follow_on")
    if follows_triage and (verdict.scope == "triage" or answer == "triage"):
        _take_issue_criteria(review, verdict)
    elif retypable:
        criteria = []
        if answer == "implementation" and verdict.scope == "triage":
            criteria = _change_criteria(review)
        if kind != policy.kind_for(answer) or criteria:
            if verdict.scope == answer or (criteria and kind == policy.fix_kind):
                _note_mismatch(review, verdict)
            else:
                review.note("kind_mismatch", f"Typed {kind}, but the answer given is {answer}.")
            _retype(review, answer)
        if criteria:
            _replace_criteria(review, criteria)
    if answer == "implementation":
        _lift_exclusions(review, verdict)
    elif kind == policy.triage_kind and verdict.scope in ("implementation", "mixed"):
        _note_for_answer(review, verdict)


def _note_for_answer(review: Review, verdict: ScopeVerdict) -> None:
    """The answer must reach the worker, or it would block the task for the same reason."""
    if record(review.payload).get("answer") != "triage":
        review.edit()
        detail = f"The task stays {review.kind} by the answer given, despite its criteria"
        review.mended("kind_mismatch", f"{detail}{_cite(verdict)}")


def _lift_exclusions(review: Review, verdict: ScopeVerdict) -> None:
    if lifted := _conflicts(review, verdict):
        review.edit()
        scope = review.payload["scope"]
        review.superseded["scope.exclude"] = list(lifted)
        kept = [text for text in texts(scope["exclude"]) if text not in lifted]
        scope["exclude"] = kept or ["Work beyond the acceptance criteria"]
        listed = ", ".join(map(quoted, lifted))
        review.mended("scope_conflict", f"The answer given overrules {listed} in scope.exclude.")


def _retype(review: Review, scope: Answer) -> None:
    """Give the draft the kind, key, timebox and title of this scope."""
    review.edit()
    policy, packet, payload = review.policy, review.packet, review.payload
    payload["kind"] = policy.kind_for(scope)
    rekey(review)
    looking, fixing = (policy.kinds[kind].timebox for kind in (policy.triage_kind, policy.fix_kind))
    if type(minutes := payload.get("timebox_minutes")) is int:
        if scope == "implementation":
            payload["timebox_minutes"] = max(minutes, fixing)
        elif minutes == fixing:
            payload["timebox_minutes"] = looking
    old, new, verb = (
        (_FIXING, _LOOKING, "Triage") if scope == "triage" else (_LOOKING, _FIXING, "Fix")
    )
    if isinstance(title := packet.get("title"), str) and title.strip() and not new.match(title):
        ref = issue_ref(payload, None)
        lead = f"{verb} " if title.startswith(str(ref)) else f"{verb}: "
        packet["title"] = old.sub(rf"\1{verb}", title) if old.match(title) else lead + title
    review.repaired = True

"""May an agent change code? These are the obstacles, each of which becomes a question."""

from collections.abc import Iterator

from repacket_packets.facts import Facts, Remark, Thread
from repacket_packets.labels import find_label
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy
from repacket_packets.rules.finding import FIX_OR_NOT, Ask, Finding

IS_IT_A_FIX = "Should an agent change code for this?"

_ALL_THE_SAME = "Should an agent change code all the same?"
_FAILURES = {
    "unavailable": "The endpoint that checks each promotion could not be asked.",
    "invalid": "The endpoint that checks each promotion gave an answer that cannot be believed.",
    "disputed": "The endpoint does not read the criteria as a demand for a change.",
}


def obstacles(
    defect: DefectKind, facts: Facts, policy: Policy, *, unconfirmed_bars: bool
) -> Iterator[Finding]:
    """What keeps the bot from mending `defect` in a way that lets an agent change code."""
    thread = facts.thread or Thread(whole=False)
    asks = [*_stops(thread, facts, policy)]
    if thread.whole:
        asks += _sides(thread, facts, policy, unconfirmed_bars=unconfirmed_bars)
    asks.sort(key=lambda ask: ask.cause != DefectKind.OBJECTION)  # a person's no is told first
    if thread.failure:
        waits = thread.failure == "unavailable"
        # What the endpoint has not read may yet turn out harmless, or a confirmation.
        asks = [ask for ask in asks if not (waits and ask.cause == DefectKind.UNCONFIRMED)]
        reason, cause = _FAILURES[thread.failure], DefectKind.UNREAD_THREAD
        asks.append(Ask(reason, IS_IT_A_FIX, FIX_OR_NOT, cause=cause, waits=waits))
    yield Finding(defect, readers=thread.readers)
    yield from (Finding(defect, ask=ask) for ask in asks)


def stop_label(facts: Facts, policy: Policy, answers: tuple[str, ...]) -> Iterator[Ask]:
    if label := find_label(facts.labels, policy.unconfirmed_labels):
        reason = "A label of the issue says that it is not to be fixed yet."
        yield Ask(reason, _ALL_THE_SAME, answers, label, DefectKind.OBJECTION)


def _stops(thread: Thread, facts: Facts, policy: Policy) -> Iterator[Ask]:
    yield from stop_label(facts, policy, FIX_OR_NOT)
    if found := thread.sensitive:
        reason = f"The work touches {found.name}."
        yield Ask(reason, IS_IT_A_FIX, FIX_OR_NOT, found.quote, DefectKind.SENSITIVE)
    if facts.packet.get("payload.risk.level") == "high":
        reason = "The packet rates its risk as high."
        yield Ask(reason, IS_IT_A_FIX, FIX_OR_NOT, "risk.level: high", DefectKind.SENSITIVE)
    if not thread.whole:
        reason = "The thread was not read whole, so it may hold an objection."
        yield Ask(reason, IS_IT_A_FIX, FIX_OR_NOT, cause=DefectKind.UNREAD_THREAD)


def _sides(thread: Thread, facts: Facts, policy: Policy, *, unconfirmed_bars: bool) -> list[Ask]:
    """Goes from the newest word back. A confirmation settles doubts, and not an objection."""
    asks: list[Ask] = []
    confirmed = False  # by a later word
    in_thread = False  # and that word is a comment, which also overrules an agent's verdict
    earlier = [remark for remark in (thread.packet, thread.report) if remark]
    for remark in (*reversed(thread.comments), *earlier):
        side, is_comment = remark.stance.answer, remark not in earlier
        if side == "lifts" and is_comment and not remark.by_agent:
            return asks
        if side in ("confirms", "lifts"):
            confirmed, in_thread = True, in_thread or is_comment
        elif remark.by_agent and (in_thread or _predates_triage(remark, thread, facts)):
            continue
        elif ask := _objection(remark, thread, settled=confirmed):
            asks.append(ask)
    is_vouched_for = confirmed or thread.report or find_label(facts.labels, policy.confirmed_labels)
    if asks or is_vouched_for or not unconfirmed_bars:
        return asks
    reason = "Neither the packet nor anyone with write access confirms the defect."
    return [Ask(reason, _how_to_confirm(thread), FIX_OR_NOT, cause=DefectKind.UNCONFIRMED)]


def _predates_triage(remark: Remark, thread: Thread, facts: Facts) -> bool:
    """A follow-on's packet was written before its triage, so its doubts are out of date."""
    is_follow_on = bool(facts.packet.payload.get("triage_follow_on"))
    return is_follow_on and remark is thread.packet and remark.stance.answer != "against"


def _objection(remark: Remark, thread: Thread, *, settled: bool) -> Ask | None:
    stance, who = remark.stance, remark.who[0].upper() + remark.who[1:]
    if stance.failure and not stance.answer:
        return None  # told as the endpoint's failure
    # The packet and the report describe the fault, so a slight leaning there is no objection.
    if remark in (thread.packet, thread.report) and not (stance.answer or stance.confidence >= 0.5):
        return None
    if stance.guess == "against":
        reason = f"{who} {'objects' if stance.answer else 'may object'} to a fix."
        return Ask(reason, _ALL_THE_SAME, FIX_OR_NOT, stance.quote, DefectKind.OBJECTION)
    if stance.guess == "doubts" and not settled:
        reason, question = f"{who} leaves the defect in doubt.", _how_to_confirm(thread)
        return Ask(reason, question, FIX_OR_NOT, stance.quote, DefectKind.UNCONFIRMED)
    if stance.guess is None and not remark.seen:
        reason = f"{who} may count against a fix, and no agent has weighed it."
        return Ask(reason, IS_IT_A_FIX, FIX_OR_NOT, stance.quote, DefectKind.OBJECTION)
    return None


def _how_to_confirm(thread: Thread) -> str:
    question = "Can someone with write access confirm it?"
    if missing := ", ".join(thread.missing_details):
        question += f" To reproduce it, the report still needs: {missing}."
    return question

"""Reads a task's text into `Facts`, once, before any rule runs. It reads only what may matter."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from repacket_packets.context import Context
from repacket_packets.draft import Draft
from repacket_packets.facts import Criteria, Facts
from repacket_packets.issue import Issue
from repacket_packets.keys import pull_numbers
from repacket_packets.labels import hard_stop
from repacket_packets.plan import Answer, Scope
from repacket_packets.policy import Policy
from repacket_packets.reader.base import REQUEST, Reader, Reading, Request
from repacket_packets.reshape import reshaped
from repacket_packets.scope import deciding_criteria, read_scope, read_scopes_ahead
from repacket_packets.task import Task
from repacket_packets.text import references
from repacket_packets.text.criteria import offered_criteria
from repacket_packets.text.exclusions import Conflict, conflicts
from repacket_packets.text.markdown import own_words
from repacket_packets.text.notes import note_in, prose_of
from repacket_packets.text.provenance import Text
from repacket_packets.text.redact import redact
from repacket_packets.thread import read_thread, trusted_texts
from repacket_packets.validator import faults
from repacket_packets.values import at, is_repo, moment, storable, texts

_LONGEST_BLOCKER = 2_000  # characters


def read_ahead(tasks: Iterable[Task], policy: Policy, reader: Reader) -> None:
    """Read many tasks' criteria in one batch. A reader remembers them for `read_facts`."""
    drafts = (Draft(task.packet()) for task in tasks)
    lists = (draft.texts("payload.acceptance") for draft in drafts if policy.retypes(draft.kind))
    read_scopes_ahead(lists, reader)


def read_facts(
    task: Task,
    context: Context,
    policy: Policy,
    reader: Reader,
    *,
    closely: bool = True,
    packet: dict[str, Any] | None = None,
) -> Facts:
    """Unless `closely`, the thread stays unread, and so no promotion can follow.

    `packet` stands in for the task's own where that is too broken for a row to hold.
    """
    facts = _structure(task, Draft(task.packet() if packet is None else packet), context, policy)
    policy = policy.for_kind(facts.packet.kind)
    criteria = _own_criteria(facts, policy, reader)
    if not task.is_ours(policy):
        return replace(facts, criteria=criteria)
    facts = replace(
        facts,
        criteria=criteria,
        blocker=_blocker(task, reader),
        peer_scopes={
            peer.id: read_scope(peer.criteria, reader).answer or "unclear"
            for peer in context.peers or ()
            if peer.criteria and policy.retypes(policy.spell_kind(peer.kind or "") or "")
        },
    )
    if task.status == "queued" and facts.well_formed and _fits(facts, policy) and not facts.answer:
        return facts
    facts = _with_offers(facts, policy, reader)
    repo = facts.packet.payload.get("repo")
    is_open = is_repo(repo) and policy.allows(str(repo)) and not hard_stop(facts.labels, policy)
    if closely and is_open and _may_be_promoted(facts, policy):
        return replace(facts, thread=read_thread(facts, policy, reader))
    return facts


def _structure(task: Task, filed: Draft, context: Context, policy: Policy) -> Facts:
    """All that needs no reader."""
    answer, edits = _answer(task, filed, context)
    packet = filed.patched(edits)
    well_formed = bool(policy.table) or not faults(packet.fields, policy, stored=True)
    packet, told = (packet, ()) if well_formed else reshaped(packet, policy)
    if answer == "edit" and packet.kind != filed.kind and policy.retypes(packet.kind):
        answer = policy.scope_of(packet.kind)
    issue = context.issue
    on_pulls = (label for pull in context.pulls.values() if pull for label in pull.labels)
    return Facts(
        *(task, context, filed, packet, well_formed, told),
        labels=issue.labels if issue else frozenset([*_copied_labels(packet), *on_pulls]),
        answer=answer,
        edited=tuple(edits),
        claimed_by_comment=bool(issue and _claimed_by_comment(issue, context, policy)),
        after_merge=_after_merge(packet, context) if issue and issue.state == "open" else None,
    )


def _answer(task: Task, filed: Draft, context: Context) -> tuple[Answer | None, Mapping[str, Any]]:
    """The last answer for this very packet, with the edits of all that were not yet acted on."""
    answer: Answer | None = None
    edits: dict[str, Any] = {}
    for past in context.history:
        if past.task == task.id and past.is_of(filed.fields):
            is_answer = past.action == "answer"
            answer, edits = (past.answer, edits | dict(past.edits)) if is_answer else (None, {})
    return context.answer or answer, edits | dict(context.edits)


def _copied_labels(packet: Draft) -> list[str]:
    """The packet's copy of the issue's labels: names, or objects as `gh` prints them."""
    labels = packet.payload.get("labels")
    listed = labels if isinstance(labels, list) else [labels]
    return texts([at(label, "name") or label for label in listed])


def _claimed_by_comment(issue: Issue, context: Context, policy: Policy) -> bool:
    """When the queue is down, workers claim an issue with a comment, which lapses by itself."""
    live, now = {}, moment(context.now)
    for text in trusted_texts(issue):
        if (note := note_in(text.words)) and note.marker == "fleet-claim":
            made = moment(text.written_at or note.fields.get("ts"))
            live[text.author, note.fields.get("worker")] = (
                note.fields.get("kind") != "release"
                and made is not None
                and (now is None or now - made < timedelta(minutes=policy.claim_minutes))
            )
    return any(live.values())


def _after_merge(packet: Draft, context: Context) -> str | None:
    """An issue may be open after a merge because work is left. Anyone's word can be a sign."""
    assert context.issue
    issue = context.issue
    merged = {p.ref.number: p.merged_at for p in issue.standing_pulls if p.state == "merged"}
    own = (number for number in pull_numbers(packet.payload) if number not in merged)
    merged |= {n: None for n in own if (pull := context.pulls.get(n)) and pull.state == "merged"}
    if not merged:
        return None
    for text in packet.texts("body", "payload.problem", "payload.evidence"):
        if any(references.mentions_number(text, number) for number in merged):
            return text
    times = [time for time in map(moment, merged.values()) if time]
    for comment in reversed(issue.comments):
        note, written = note_in(comment.body), moment(comment.created_at)
        is_later = not (times and written) or written >= max(times)
        if is_later and not comment.ours and not (note and note.is_bookkeeping and comment.trusted):
            return prose_of(redact(comment.body)) or "a comment"
    return None


def _own_criteria(facts: Facts, policy: Policy, reader: Reader) -> Criteria:
    packet = facts.packet
    items = packet.texts("payload.acceptance")
    clashes = _conflicts(packet, items)
    # For other kinds the scope matters only against an exclusion, or as `check`'s answer.
    kind = policy.spell_kind(packet.kind)
    if kind and not (policy.retypes(kind) or clashes or facts.context.peers is None):
        return Criteria(tuple(items))
    return Criteria(tuple(items), read_scope(items, reader), conflicts=clashes)


def _conflicts(packet: Draft, criteria: Sequence[str]) -> tuple[Conflict, ...]:
    demands = [*criteria, *packet.texts("payload.scope.include")]
    return conflicts(packet.texts("payload.scope.exclude"), demands)


def _blocker(task: Task, reader: Reader) -> Reading[Request]:
    if task.status != "blocked" or task.quarantined or not task.blocker:
        return Reading()
    words = own_words(redact(task.blocker)[:_LONGEST_BLOCKER])
    return reader.read(REQUEST, [Text(words, trusted=True)])[0]


def _fits(facts: Facts, policy: Policy) -> bool:
    """Whether nothing in the criteria speaks against the packet's kind."""
    kind, scope = facts.packet.kind, facts.criteria.scope
    if scope == "implementation" and facts.criteria.conflicts:
        return False
    return not policy.retypes(kind) or scope in ("unclear", policy.scope_of(kind))


def _with_offers(facts: Facts, policy: Policy, reader: Reader) -> Facts:
    """Adds what a repair could take from trusted text, and the criteria that a defect quotes."""
    own, issue = facts.criteria, facts.context.issue
    items = issue_criteria(issue) if issue else []
    offered = Criteria(tuple(items), read_scope(items, reader), (), _conflicts(facts.packet, items))
    own = own if own.items else offered
    scope: Scope = own.reading.guess or "unclear"
    if scope != policy.scope_of(facts.packet.kind) or not policy.retypes(facts.packet.kind):
        own = replace(own, deciding=deciding_criteria(own.items, scope, reader))
    targets = _target_repos(facts, issue, policy) if issue else ()
    return replace(facts, criteria=own, offered=offered, target_repos=targets)


def issue_criteria(issue: Issue) -> list[str]:
    """The acceptance section that a trusted author wrote last."""
    newest_first = trusted_texts(issue)[::-1]
    # A worker's note may repeat the criteria of its own task, so people come first.
    notes = [text for text in newest_first if note_in(text.words)]
    people = [text for text in newest_first if not note_in(text.words)]
    report = [issue.report] if issue.trusted else []
    return [redact(storable(item)) for item in offered_criteria([*people, *report, *notes])]


def _target_repos(facts: Facts, issue: Issue, policy: Policy) -> tuple[str, ...]:
    """A field that declares one; or else one that the blocker asks for and the issue names too."""
    flags = facts.packet.texts("payload.risk.flags")
    if facts.blocker.answer != "repository" and "cross-repo-change" not in flags:
        return ()
    trusted = [text for text in (issue.report, *trusted_texts(issue)) if text.trusted]
    said = "\n".join(own_words(text.words) for text in trusted)
    own = "".join(facts.packet.texts("payload.repo")).lower()
    declared = set(references.repos_declared(said))
    if declared or facts.blocker.answer != "repository":
        return tuple(sorted(name for name in declared if name.lower() != own))
    blocker = facts.task.blocker[:_LONGEST_BLOCKER]
    # A short path looks like a repository, unless its owner is known or it is in an address.
    known = (issue.ref.repo, *policy.queues, *(policy.allowed_repos or ()))
    owners = {repo.partition("/")[0].lower() for repo in known}
    asked_for = {
        name
        for name in references.repos_named(blocker)
        if name.lower() != own
        if name.partition("/")[0].lower() in owners or f".com/{name}" in f"{said} {blocker}"
    }
    # Of two, the blocker may well rule out the one that the issue names.
    is_agreed = len(asked_for) == 1 and asked_for.issubset(references.repos_named(said))
    return tuple(asked_for) if is_agreed else ()


def _may_be_promoted(facts: Facts, policy: Policy) -> bool:
    """Whether some rule may give an agent leave to change code that the packet does not give."""
    if facts.retype or facts.answer in ("retire", "leave", "unblock"):
        return False
    kind, own = facts.packet.kind, facts.criteria
    if policy.spell_kind(kind) not in (policy.fix_kind, policy.triage_kind, None):
        return facts.blocker.answer == "exclusion"
    if policy.spell_kind(kind) != policy.fix_kind:
        # Also where a question may follow, which must show what its answer would overrule.
        return own.reading.guess != "triage" or facts.worker_objects or not policy.spell_kind(kind)
    offers_change = facts.offered.scope == "implementation"
    return bool(own.conflicts) or (offers_change and facts.offered.items != own.items)

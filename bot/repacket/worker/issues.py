"""The issues of one page of tasks, and the digests that tell whether a review still stands."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

from repacket.queue.base import Glance
from repacket.tracker.authorship import is_repackets, persons_words
from repacket.tracker.base import Tracker, Unknown
from repacket_packets.issue import Comment, Issue, IssueRef
from repacket_packets.labels import managed_labels
from repacket_packets.policy import Policy

Fetched = Mapping[IssueRef, Issue | Unknown]

# Fewer than a tracker always returns, so that our own comment pushes none of them out.
_RECENT_COMMENTS = 5
_PULLS_PER_PACKET = 20


class Candidate(NamedTuple):
    """A task that the run may review."""

    glance: Glance
    same_number: Sequence[Glance]  # the other live tasks with its issue's number, in any repository


class Snapshot(NamedTuple):
    """What surrounds a task at one moment, with the stamps that its review is remembered by.

    A stamp is `LOCAL:WHOLE`. WHOLE digests all that the review rested on. LOCAL digests the part
    that the queue alone shows, and is empty if a list of changed issues cannot vouch for the rest.
    """

    issue: Issue | None
    pulls: Mapping[int, Issue | None]
    peers: Sequence[Glance]
    labels_settled: bool
    issue_digest: str
    stamp: str
    stamp_after_relabel: str

    def matches(self, stamp: str | None) -> bool:
        return stamp is not None and stamp.partition(":")[2] == self.stamp.partition(":")[2]


class Issues:
    """Reads each issue once. `rules` is a digest of all else that a verdict depends on."""

    def __init__(
        self, tracker: Tracker, policy: Policy, rules: str = "", known: Fetched | None = None
    ) -> None:
        self._tracker = tracker
        self._policy = policy
        self._rules = rules
        self._digest_of_lone_task = {flag: digest(rules, flag) for flag in (False, True)}
        self._known = known or {}
        self._read: dict[IssueRef, Issue | Unknown] = {}
        self._managed = frozenset(label.lower() for label in managed_labels(policy))

    def load(self, refs: Iterable[IssueRef]) -> Fetched:
        wanted = set(refs) - self._read.keys()
        self._read |= {ref: self._known[ref] for ref in wanted if ref in self._known}
        self._read |= self._tracker.fetch(wanted - self._read.keys())
        return self._read

    def load_for(self, candidates: Iterable[Candidate]) -> None:
        self.load(ref for candidate in candidates for ref in self.refs(candidate))

    def ref(self, task: Glance) -> IssueRef | None:
        """The issue as the packet names it, if that is in a repository that we may look at."""
        if task.repo and task.number and self._policy.allows(task.repo):
            return IssueRef(task.repo, task.number)
        return None

    def refs(self, candidate: Candidate) -> list[IssueRef]:
        """The issues and pull requests that the candidate's snapshot is made of."""
        named = map(self.ref, (candidate.glance, *candidate.same_number))
        return [*filter(None, named), *self._pull_refs(candidate.glance)]

    def belongs(self, task: Glance, where: IssueRef) -> bool:
        """Whether the task is about that issue, under any of its repository's names."""
        if not (ref := self.ref(task)):
            return False
        return self._same(
            found.ref if isinstance(found := self._read.get(ref), Issue) else ref, where
        )

    def locally_unchanged(self, candidate: Candidate) -> bool:
        """Whether the last review stands, given that no issue of the candidate's was updated."""
        task, ref = candidate.glance, self.ref(candidate.glance)
        peers = [other for other in candidate.same_number if ref and self.belongs(other, ref)]
        local = self._local_digest(task, peers, _labels_settled(task, peers))
        return (task.reviewed_facts or "").startswith(f"{local}:")

    def snapshot(self, candidate: Candidate) -> Snapshot | Unknown:
        """Of a candidate whose issues are loaded."""
        task, ref = candidate.glance, self.ref(candidate.glance)
        if isinstance(issue := self._read[ref] if ref else None, Unknown):
            return issue
        peers = [
            other for other in candidate.same_number if issue and self.belongs(other, issue.ref)
        ]
        pulls = {
            named.number: pull if isinstance(pull := self._read[named], Issue) else None
            for named in self._pull_refs(task)
        }
        seen = self.issue_digest(issue) if issue else ""
        allowed = issue and self._policy.allows(issue.ref.repo)
        states = [pull and (pull.state, sorted(pull.labels)) for pull in pulls.values()]
        remote = f"{seen} {allowed} {states}"
        unlisted = issue and ref and self._may_change_unlisted(issue, ref)
        listed = all(pulls.values()) and not unlisted

        def stamp(ours: Iterable[str], *, settled: bool) -> str:
            local = self._local_digest(task, peers, settled)
            return f"{local if listed else ''}:{digest(local, remote, *sorted(ours))}"

        # Our own labels count only until we have set them, so that drift brings a task back, while
        # our own write, and a person's answer to it, do not.
        now = after_relabel = stamp((), settled=True)
        if not (settled := _labels_settled(task, peers)):
            ours = [x for x in (issue.labels if issue else ()) if x.lower() in self._managed]
            now = stamp(ours, settled=False)
        return Snapshot(issue, pulls, peers, settled, seen, now, after_relabel)

    def issue_digest(self, issue: Issue) -> str:
        """The issue's state and text, less all that we write ourselves."""
        comments = others_comments(issue)
        commands = [c for c in comments[:-_RECENT_COMMENTS] if "/repacket" in c.body.lower()]
        return digest(
            *(*issue.ref, issue.state, issue.locked, issue.title, issue.body),
            *sorted(label for label in issue.labels if label.lower() not in self._managed),
            *issue.standing_pulls,
            *(comment.id + comment.body for comment in (*commands, *comments[-_RECENT_COMMENTS:])),
        )

    def _local_digest(self, task: Glance, peers: Sequence[Glance], settled: bool) -> str:
        if not (peers or task.pulls or task.stranded):
            return self._digest_of_lone_task[settled]
        states = sorted((peer.id, peer.status) for peer in peers)
        return digest(self._rules, settled, *task.pulls, "peers", *states, *task.stranded)

    def _may_change_unlisted(self, issue: Issue, ref: IssueRef) -> bool:
        """A moved issue is listed in another place, and an open pull request may be in one."""
        return not self._same(issue.ref, ref) or any(p.state == "open" for p in issue.closing_pulls)

    def _same(self, one: IssueRef, other: IssueRef) -> bool:
        canonical = self._policy.canonical
        return one == other or (
            one.number == other.number and canonical(one.repo) == canonical(other.repo)
        )

    def _pull_refs(self, task: Glance) -> list[IssueRef]:
        if not (task.pulls and task.repo and self._policy.allows(task.repo)):
            return []
        numbers = [int(number) for number in task.pulls[:_PULLS_PER_PACKET] if 0 < number < 2**31]
        return [IssueRef(task.repo, number) for number in numbers]


def digest(*parts: object) -> str:
    text = "\0".join(map(str, parts))
    return blake2b(text.encode(errors="replace"), digest_size=10).hexdigest()


def others_comments(issue: Issue) -> tuple[Comment, ...]:
    """The thread without our comment, whichever account posted it or pasted it."""
    return tuple(
        comment
        if (words := persons_words(comment.body)) is comment.body
        else replace(comment, body=words)
        for comment in issue.comments
        if not is_repackets(comment.body)
    )


def queue_state(tasks: Iterable[Glance]) -> str:
    """A digest that changes whenever the fleet has reason to move an issue's labels."""
    states = (
        (t.id, t.fingerprint if t.status == "queued" or t.packet_blocked else t.status)
        for t in tasks
    )
    return digest(*sorted(states))


def _labels_settled(task: Glance, peers: Sequence[Glance]) -> bool:
    return task.undelivered or (
        task.labelled_for is not None and task.labelled_for == queue_state([task, *peers])
    )

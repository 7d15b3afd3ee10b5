"""Evidence for one issue: its code, its sessions' records, and what its reporter pasted."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from os.path import expanduser  # unlike Path's, it does not raise on an unknown user
from pathlib import Path

from repacket.errors import BadInput, RepacketError
from repacket.evidence.checkouts import Checkouts
from repacket.evidence.code.reader import Passage
from repacket.evidence.sessions.examine import examine
from repacket.evidence.sessions.pasted import pasted_reports
from repacket.evidence.sessions.reports import SessionReport
from repacket.report.code import code_evidence
from repacket.report.stall import store_evidence
from repacket.report.store_request import store_request
from repacket.repos import repo_names
from repacket.results import Notice
from repacket.settings import Settings
from repacket_packets.context import Evidence
from repacket_packets.issue import Issue
from repacket_packets.rules.memory import without_our_evidence
from repacket_packets.stall_text import is_stall, read_stall, session_ids
from repacket_packets.task import Task
from repacket_packets.values import texts

_MOST_SESSIONS = 20


def is_stall_issue(issue: Issue | None) -> bool:
    return issue is not None and is_stall(issue.title, issue.body)


class Gatherer:
    def __init__(self, settings: Settings, checkouts: Checkouts) -> None:
        for store in settings.stores:
            if "://" not in store and not Path(expanduser(store)).exists():  # noqa: PTH111
                raise BadInput(f"The store {store} does not exist.")
        self._settings = settings
        self._checkouts = checkouts
        self._notices: list[Notice] = []
        self.store_failures = 0

    def refresh(self) -> None:
        self._checkouts.refresh()

    def prepare(self, repo: str) -> None:
        """Open the repository, which may take a clone, ahead of any deadline on `gather`."""
        self._checkouts.reader(repo)

    def notices(self) -> list[Notice]:
        """What could not be read since this was last asked, each thing once."""
        notices = list(dict.fromkeys([*self._checkouts.notices, *self._notices]))
        self._checkouts.notices.clear()
        self._notices.clear()
        return notices

    def gather(
        self, issue: Issue, task: Task | None, kept: Collection[str], *, wanted: bool
    ) -> list[Evidence]:
        """For a stall issue, or where evidence is `wanted`. `kept` are the sources that we have."""
        packet = Passage(_feeder_text(task.payload), task.created_at) if task else Passage("")
        stall = is_stall_issue(issue) or (wanted and is_stall(issue.title, packet.text))
        if not (stall or wanted):
            return []
        thread = [
            Passage(f"{issue.title}\n\n{issue.body}", issue.created_at),
            *(Passage(comment.body, comment.created_at) for comment in issue.comments),
        ]
        found = [self._code(issue, [*thread, packet])]
        named = session_ids("\n\n".join(part.text for part in (packet, *thread)))[:_MOST_SESSIONS]
        if stall or named:
            window = (
                read_stall(issue.title, issue.body).window or read_stall("", packet.text).window
            )
            # With neither ids nor a time to go by, no session can be tied to the issue.
            reports = list(self._reports(named, None)) if named else []
            if window and (reports or not named):
                reports += self._reports((), window)  # beside named ones, the control group
            stored = store_evidence(reports, source="store", named=named)
            pasted = _pasted(thread, named)
            found += stored, pasted
            if stall and not (stored or pasted or "store" in kept):
                looked = bool(self._settings.stores and named)
                found.append(store_request(named, looked=looked))
        return [evidence for evidence in found if evidence]

    def _code(self, issue: Issue, passages: Sequence[Passage]) -> Evidence | None:
        repo = issue.ref.repo
        if not (reader := self._checkouts.reader(repo)):
            return None
        names = repo_names(repo, self._settings.policy)
        try:
            reading = reader.read(passages, repos=names, leads_for=passages[0].text)
        except RepacketError as error:
            self._notices.append(Notice(f"No code was read for {issue.ref}. {error}"))
            return None
        return code_evidence(reading, repo_url=f"{self._checkouts.server_url}/{repo}")

    def _reports(
        self, named: Sequence[str], window: tuple[datetime, datetime] | None
    ) -> Iterator[SessionReport]:
        for store in self._settings.stores:
            try:
                yield from examine(
                    store,
                    sessions=named,
                    window=window,
                    now=datetime.now(UTC),
                    thresholds=self._settings.thresholds,
                )
            except RepacketError as error:
                self.store_failures += 1
                self._notices.append(Notice(f"A store was not read: {error}", failure=True))


def _feeder_text(payload: object) -> str:
    """What the packet says of the defect, less the evidence that we added ourselves."""
    if not isinstance(payload, dict):
        return ""
    return "\n\n".join([*texts(payload.get("problem")), *texts(without_our_evidence(payload))])


def _pasted(thread: Sequence[Passage], named: Sequence[str]) -> Evidence | None:
    latest = {report.session: report for part in thread for report in pasted_reports(part.text)}
    return store_evidence(list(latest.values()), source="reporter", named=named)

"""Evidence for one issue: its code, its sessions' records, and what its reporter pasted."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from os.path import expanduser  # unlike Path's, it does not raise on an unknown user
from pathlib import Path

from repacket.errors import BadInput, RepacketError, explain
from repacket.evidence.checkouts import Checkouts
from repacket.evidence.sessions.examine import examine
from repacket.evidence.sessions.pasted import pasted_reports
from repacket.evidence.sessions.reports import SessionReport
from repacket.evidence.sessions.thresholds import Thresholds
from repacket.report.code import SHOWN_LEADS, code_evidence
from repacket.report.stall import store_evidence
from repacket.report.store_request import store_request
from repacket.repos import repo_names
from repacket.results import Notice
from repacket.settings import Settings
from repacket_packets.context import Evidence
from repacket_packets.issue import Issue
from repacket_packets.record import without_our_evidence
from repacket_packets.stall_text import is_stall, read_stall
from repacket_packets.task import Task
from repacket_packets.text.provenance import Text
from repacket_packets.text.session_ids import session_ids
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

    def prepare(self, repo: str, seconds: float) -> None:
        """Open the repository ahead of any deadline on `gather`. A clone gets `seconds`."""
        self._checkouts.reader(repo, seconds)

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
        found: list[Evidence | None] = []
        with self._optional(f"No evidence was gathered for {issue.ref}."):
            packet = _packet_text(task)
            stall = is_stall_issue(issue) or (wanted and is_stall(issue.title, packet.words))
            if stall or wanted:
                thread = _thread(issue)
                with self._optional(f"No code was read for {issue.ref}."):
                    found.append(self._code(issue, [*thread, packet]))
                with self._optional(f"No session was read for {issue.ref}."):
                    found += self._sessions(issue, thread, packet, kept, stall=stall)
        return [evidence for evidence in found if evidence]

    @contextmanager
    def _optional(self, loss: str) -> Iterator[None]:
        """No failure in evidence stops a repair, not even a bug of ours."""
        try:
            yield
        except Exception as error:
            self._notices.append(Notice(f"{loss} {explain(error)}"))

    def _code(self, issue: Issue, passages: Sequence[Text]) -> Evidence | None:
        repo = issue.ref.repo
        if not (reader := self._checkouts.reader(repo)):
            return None
        names = repo_names(repo, self._settings.policy)
        reading = reader.read(passages, repos=names, leads_for=passages[0], most_leads=SHOWN_LEADS)
        return code_evidence(reading, repo_url=f"{self._checkouts.server_url}/{repo}")

    def _sessions(
        self,
        issue: Issue,
        thread: Sequence[Text],
        packet: Text,
        kept: Collection[str],
        *,
        stall: bool,
    ) -> Iterator[Evidence | None]:
        named = _session_ids([packet, *thread])
        if not (stall or named):
            return
        window = read_stall(issue.title, issue.body).window or read_stall("", packet.words).window
        # With neither ids nor a time to go by, no session can be tied to the issue.
        reports = list(self._reports(named, None)) if named else []
        if window and (reports or not named):
            reports += self._reports((), window)  # beside named ones, the control group
        yield (stored := store_evidence(reports, source="store", named=named))
        latest = {
            report.session: report for part in thread for report in pasted_reports(part.words)
        }
        yield (pasted := store_evidence(list(latest.values()), source="reporter", named=named))
        if stall and not (stored or pasted or "store" in kept):
            yield store_request(named, looked=bool(self._settings.stores and named))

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
                    thresholds=Thresholds(**self._settings.thresholds),
                )
            except RepacketError as error:
                self.store_failures += 1
                self._notices.append(Notice(f"A store was not read: {error}", failure=True))


def _thread(issue: Issue) -> list[Text]:
    opening = Text(f"{issue.title}\n\n{issue.body}", issue.author, issue.trusted, issue.created_at)
    return [opening, *(Text(c.body, c.author, c.trusted, c.created_at) for c in issue.comments)]


def _packet_text(task: Task | None) -> Text:
    """What the packet says of the defect, less our own evidence. It is in the prompt already."""
    if not (task and isinstance(payload := task.payload, dict)):
        return Text("")
    said = [*texts(payload.get("problem")), *texts(without_our_evidence(payload))]
    return Text("\n\n".join(said), trusted=True, written_at=task.created_at)


def _session_ids(passages: Sequence[Text]) -> Sequence[str]:
    return session_ids("\n\n".join(passage.words for passage in passages))[:_MOST_SESSIONS]

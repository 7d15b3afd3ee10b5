"""A T3 Code thread, from rows of either schema. T3 keeps no finish reasons and no token counts."""

from collections.abc import Callable
from functools import partial
from typing import Any

from repacket.evidence.sessions.events import Call, Outcome, Prompt, Reply, Session, Usage
from repacket.evidence.sessions.readers.calls import error_outcome
from repacket.evidence.sessions.readers.records import MISSHAPEN, Record, millis, parse
from repacket.evidence.sessions.readers.sqlite import Database
from repacket.evidence.sessions.readers.transcript import Transcript

ACTIVE = ("preparing", "queued", "starting", "running", "waiting")
_OUTCOMES: dict[str | None, Outcome] = {
    "completed": "ok",
    "failed": "failed",
    "declined": "denied",
    "cancelled": "aborted",
    "interrupted": "aborted",
}


def thread_rows(database: Database, table: str, thread: str, columns: str) -> list[Any]:
    """A thread's rows. Releases differ, so a missing table is empty and a missing column NULL."""
    if table not in database.tables:
        return []
    order = "ordinal" if "ordinal" in database.columns(table) else "rowid"
    selected = database.select_list(table, *columns.split())
    query = f"SELECT rowid, {selected} FROM {table} WHERE thread_id = ? ORDER BY {order}"
    rows = database.execute(query, (thread,))
    return [(id or f"row:{rowid}", *rest) for rowid, id, *rest in rows]


def tool_outcome(status: str | None, exit_code: Any, output: Any) -> Outcome:
    outcome = _OUTCOMES.get(status, "open")
    if outcome in ("ok", "failed") and exit_code:
        return "failed"
    return error_outcome(str(output)) if outcome == "failed" else outcome


class Thread(Transcript):
    """Rows come table by table; `at` holds each back until all can be taken in order of time."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.route: tuple[str | None, str | None] = (None, None)  # provider and model
        self._rows: list[tuple[int, Callable[[], None]]] = []
        self._step: Reply | None = None
        self._asks: list[tuple[str, int, str]] = []
        self._prompted_at = 0
        self._declined = False

    def at(self, time: str, add: Callable[..., None], id: str, *details: Any) -> None:
        at = millis(time)
        self._rows.append((at, partial(add, id, at, *details)))

    def payload(self, text: str | None) -> Record:
        try:
            return dict(parse(text or "{}"))
        except MISSHAPEN:
            self.session.damaged += 1
            return {}

    def finish(self) -> Session:
        for _, add in sorted(self._rows, key=lambda row: row[0]):
            add()
        for ask in self._asks:
            self._ask(*ask)
            self.session.turn_open = True
        return self.session

    def add_message(self, id: str, at: int, role: str, said: bool, streaming: bool) -> None:
        if role == "assistant":
            # An answer to a later prompt shows that the thread went on without them.
            self._asks = [ask for ask in self._asks if ask[1] >= self._prompted_at]
            step = self._step_for_words(id, at)
            step.said, step.ending = said, "open" if streaming else "unrecorded"
        else:
            self.prompt(id, at, by_person=role == "user")
            self._step, self._prompted_at = None, at

    def add_thought(self, id: str, at: int) -> None:
        self._step_for_words(id, at).thought = True

    def add_compaction(self, id: str, at: int) -> None:
        self.compaction(id, at)
        self._step = None

    def add_tool(
        self, id: str, at: int, tool: str, arguments: Any, outcome: Outcome, output: Any
    ) -> None:
        declined, self._declined = self._declined, False
        if declined and outcome in ("failed", "denied"):
            return  # this is the call that was declined
        self.call(self._step_for_call(id, at), id, at, tool, arguments)
        if outcome != "open":
            self.result(id, at, outcome, output)

    def add_request(self, id: str, at: int, kind: str, status: str, decision: str | None) -> None:
        if status == "pending":
            self._asks.append((id, at, kind))
        elif decision == "decline":
            # The declined call has a row too, just before this one or just after. Count it once.
            last = self.last
            if (
                isinstance(last, Call)
                and last.outcome in ("failed", "denied")
                and last.purpose != "ask"
            ):
                last.outcome = "aborted"
            else:
                self._declined = True
            self._ask(id, at, kind)
            self.result(id, at, "denied", id)

    def _ask(self, id: str, at: int, kind: str) -> None:
        self.call(self._step_for_call(id, at), id, at, kind, id).purpose = "ask"

    def start_turn(self, id: str, at: int, provider: str | None, model: str | None) -> None:
        self.route = (provider, model)
        if self.last is None:  # so that a run which never wrote a row has a record to show
            self.prompt(id, at, by_person=False)

    def end_turn(self, id: str, at: int, status: str) -> None:
        last, self._step = self.last, None
        if status != "completed":
            self.reply(id, at, "error" if status == "failed" else "aborted")
        elif isinstance(last, Reply):
            last.ending = "cut" if last.ending == "open" else "stop"
        elif isinstance(last, Prompt) and last.by_person:
            self.reply(id, at, "stop", Usage(*self.route))

    def _step_for_words(self, id: str, at: int) -> Reply:
        step = self._step
        if step is None or step.said or step.called or not step.thought:
            step = self._step = self.reply(id, at, "continues", Usage(*self.route))
        return step

    def _step_for_call(self, id: str, at: int) -> Reply:
        last = self.last
        if self._step is None or (isinstance(last, Call) and last.outcome != "open"):
            self._step = self.reply(id, at, "continues", Usage(*self.route))
        self._step.ending = "continues"
        return self._step

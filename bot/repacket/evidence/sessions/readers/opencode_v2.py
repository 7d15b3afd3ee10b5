"""opencode's newer `session_message` rows, recast as the messages and parts of the older tables."""

from repacket.evidence.sessions.readers.opencode import Messages
from repacket.evidence.sessions.readers.records import Record

_ABORTS = ("aborted", "interrupted")


def add_row(messages: Messages, id: str, kind: str, data: Record) -> None:
    prompt = {"role": "user", "time": data["time"]}
    if kind in ("user", "synthetic"):
        messages.add(id, prompt, [(id, {"type": "text", "synthetic": kind == "synthetic"})])
    elif kind == "compaction":
        messages.add(id, prompt, [(id, {"type": kind, "auto": data.get("reason") != "manual"})])
    elif kind == "assistant":
        model = data.get("model") or {}
        info = {"role": kind, "providerID": model.get("providerID"), "modelID": model.get("id")}
        if error := data.get("error"):
            aborted = error.get("type") in _ABORTS or "interrupted" in str(error.get("message"))
            info["error"] = {"name": "MessageAbortedError" if aborted else "APIError"}
        parts = [(part.get("id", id), _part(part)) for part in data["content"]]
        one_step = [(id, {"type": "step-start"}), *parts, (id, {"type": "step-finish"})]
        messages.add(id, data | info, one_step)


def _part(part: Record) -> Record:
    if part["type"] != "tool":
        return part
    state, time = part["state"], part.get("time") or {}
    error = state.get("error") or {}
    denied = str(error.get("type")).startswith("permission")
    recast = {
        "output": state.get("content"),
        "error": "The user rejected it" if denied else error.get("message"),
        "metadata": state.get("metadata") or state.get("structured"),
        "time": {"start": time.get("created"), "end": time.get("completed")},
    }
    return {"type": "tool", "tool": part["name"], "state": state | recast}

"""The result of a review. Plans are stored, so a field is never renamed or made required."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Action = Literal["keep", "relabel", "requeue", "retire", "escalate"]
Scope = Literal["triage", "implementation", "mixed", "unclear"]
Answer = Literal["triage", "implementation"]

# The worker reads the packet and not our history, so an answer is told to it in the body.
RULINGS = {
    "triage": "Ruled to be triage: end with a verdict. Criteria that ask for a change describe the"
    " work that follows.",
    "implementation": "Ruled to be implementation work: make the change, and do not stop at a"
    " verdict.",
}


class Defect(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: str
    detail: str  # plain text, which quotes the words that show it


class LabelChange(BaseModel):
    model_config = ConfigDict(frozen=True)

    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.add or self.remove)


class Question(BaseModel):
    model_config = ConfigDict(frozen=True)

    text: str  # plain text
    command: str  # the one command that answers it


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    action: Action
    scope: Scope = "unclear"
    defects: tuple[Defect, ...] = ()
    reason: str = ""  # one plain sentence: why this action
    repaired: dict[str, Any] | None = None  # the whole new packet, for `requeue`
    labels: LabelChange = LabelChange()
    question: Question | None = None  # for `escalate`
    duplicate_of: int | None = None  # for `retire`: the task that must still be live at commit
    silent: bool = False  # nothing may be written to the issue: a hard stop, or it is not open
    revisit: bool = False  # time alone may change this verdict, so it is not remembered

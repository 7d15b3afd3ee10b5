"""A task's id: a whole number, or a uuid in a team's own table."""

import re
from typing import Annotated

from pydantic import Field

# The number comes first, since the keys of a JSON object are always strings.
TaskId = Annotated[int | str, Field(union_mode="left_to_right")]

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

_NUMBER = re.compile(r"0*[1-9][0-9]{0,18}")


def task_id(value: object) -> TaskId | None:
    """`value` as an id that a queue could hold, spelt as Postgres spells it."""
    text = str(value).strip() if isinstance(value, int | str) else ""
    if _NUMBER.fullmatch(text):
        return int(text) if int(text) < 2**63 else None
    return text.lower() if re.fullmatch(UUID, text) else None

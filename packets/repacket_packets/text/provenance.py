"""Words travel with their source, so that each use can ask who wrote them."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Text:
    """Someone else's words. Unless it is said otherwise, they are a stranger's."""

    words: str
    author: str = ""
    trusted: bool = False  # the author has write access, or is among `policy.trusted_authors`
    written_at: datetime | None = None

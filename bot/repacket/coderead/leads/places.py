"""The files and lines that an issue cites."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    path: str
    line: int | None
    share: float  # 1, or less if the name fits several files
    nearness: float  # 1 for the frame that raised, less for its callers; 0 outside a trace


def cited_places(text: str, paths: Iterable[str]) -> list[Place]:
    by_name = defaultdict(list)
    for path in paths:
        by_name[path.rpartition("/")[2]].append(path)
    places = []
    for m in re.finditer(r'(?<![\w./\\-])([\w./\\-]++)(?:(", line |:|#L)(\d{1,6}))?', text):
        written = m[1].replace("\\", "/").rstrip(".")
        fits = by_name.get(written.rpartition("/")[2], []) if "." in written else []
        best = [p for p in fits if ("/" + written).endswith("/" + p)] or [
            p for p in fits if ("/" + p).endswith("/" + written)
        ]
        places += [Place(p, m[3] and int(m[3]), 1 / len(best), 0) for p in best]
    return places

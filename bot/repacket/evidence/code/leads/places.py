"""The files and lines that an issue cites, its stack traces among them."""

import re
from dataclasses import dataclass

from repacket.evidence.code.citations import Citation, find_citations
from repacket.evidence.code.layout import Layout
from repacket.evidence.code.locate import candidates
from repacket.evidence.code.trees import Trees

MAX_CITATIONS = 300
MAX_NAMESAKES = 10  # a name that fits more files points at none of them

_FRAME = re.compile(r"^\W*+(?:File \S|at |from |#\d+ )|:\d+[:,] ?in | in [\w<>]+\(|^\t.*\.go:\d")


@dataclass(frozen=True)
class CitedPlace:
    path: str
    line: int | None
    share: float  # 1, or less if the name fits several files
    in_title: bool
    frame: str | None  # the line of a stack trace, without the path
    depth: int  # frames in this repository between it and the error


def cited_places(layout: Layout, trees: Trees) -> list[CitedPlace]:
    """Frames first, from the error outwards; then other citations, as the text has them."""
    tree = trees.at(trees.target)
    frames = {cited: _frame(layout, cited) for cited in _own_citations(layout, trees)}

    def order(cited: Citation) -> tuple[bool, int]:
        # Python prints the innermost frame last, and other languages print it first.
        backwards = frames[cited] and cited.path.endswith(".py")
        return not frames[cited], -cited.offset if backwards else cited.offset

    distinct: dict[tuple[str, int | None], Citation] = {}
    for cited in sorted(frames, key=order):
        distinct.setdefault((cited.path, cited.start), cited)
    fitting = [
        (cited, files)
        for cited in list(distinct.values())[:MAX_CITATIONS]
        if 0 < len(files := candidates(tree, cited)) <= MAX_NAMESAKES
    ]
    return [
        CitedPlace(path, cited.start, 1 / len(files), in_title, frames[cited], depth)
        for depth, (cited, files) in enumerate(fitting)
        for in_title in [layout.line_start(cited.offset) == 0]
        for path in files
    ]


def _own_citations(layout: Layout, trees: Trees) -> list[Citation]:
    """Without the links into other repositories, where the remotes tell which those are."""
    citations = find_citations(layout)
    has_links = any(cited.repo for cited in citations)
    ours = {name.lower() for name in trees.repository.remotes()} if has_links else set()
    return [cited for cited in citations if not (cited.repo and ours) or cited.repo.lower() in ours]


def _frame(layout: Layout, cited: Citation) -> str | None:
    start = layout.line_start(cited.offset)
    line = layout.text[start : start + 600].partition("\n")[0]
    is_frame = start and not cited.repo and _FRAME.search(line)
    return line.replace(cited.path, " ") if is_frame else None

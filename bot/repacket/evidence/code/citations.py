"""Find the citations of code in a text, as people and stack traces write them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import unquote

from repacket.evidence.code.filenames import is_file_name
from repacket.evidence.code.layout import Layout
from repacket.evidence.code.line_numbers import (
    COMMIT,
    Lines,
    attached_lines,
    fence_lines,
    loose_lines,
    table_lines,
)

MAX_PATH = 400

_SEGMENT = r"\[{1,2}[\w.=-]{1,40}\]{1,2}(?=[/\\]|\.\w)|\(\.{0,3}[\w-]{1,40}\)(?=[/\\])"
# Chinese, Japanese and Korean prose touches a path with no space, so those letters count only
# after a slash. In `a.ts/b.ts`, the slash parts two files.
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_NEXT_FILE = r"(?:(?<=\.(?:ts|py|go|rs|rb))|(?<=\.tsx))/(?=[\w-]++\.[a-z]{2,3}\b(?!/))"
_AT = rf"@(?!(?:L\d+|{COMMIT})\b(?![./]\w))"  # but `a.ts@L5` and `a.ts@4f9c2d7` end there
_PATH = rf"(?:[^\W{_CJK}]++|[.+~$%\\…-]|{_AT}|(?!{_NEXT_FILE})/(?:[\w-]++(?=[./]))?|{_SEGMENT})++"
_MENTION = re.compile(
    rf"""
      \[[^\[\]\n]{{1,200}}\]\((?=[\w./-]++\#L\d)  # the label of a relative link repeats it
    | (?:\[(?P<label>[^\[\]\n]{{1,200}})\]\()?(?P<url>https?://(?:[^\s<>"'`()|*]++|{_SEGMENT})++)
    | File\ "(?P<frame>[^"\n]{{1,{MAX_PATH}}})"(?=,\ line\ \d)
    | (?<=[`"])(?P<spaced>\w[\w-]*+/(?:[\w/-]++\ ){{1,3}}\w[\w/-]*+\.\w++)(?=[`":])
    | (?:(?:file|webpack|webpack-internal)://(?:/(?=[A-Za-z]:))?)?
      (?P<path>
        (?:[A-Za-z]:(?:\\(?:[\w()-]++(?:\ [\w()-]++){{0,2}}\\)*+|/(?!/)))? {_PATH}
      )
    """,
    re.VERBOSE,
)
_BLOB_URL = re.compile(
    r"https?://(?:raw\.githubusercontent\.com/(?P<raw>[^/]+/[^/]+)"
    r"|[^/]+/(?P<repo>[^/]+/[^/]+(?:(?:/[^/]+){1,8}?(?=/-/))?)/(?:-/)?(?:blob|blame|raw))"
    r"/(?:refs/(?:heads|tags)/)?(?P<ref>[^/]+)/(?P<path>[^?#:]+)(?:\?[^#]*)?(?P<lines>[#:].*)?"
)
_BROWSER_FRAME = re.compile(
    r"https?://[^/]+(?P<path>/[^?#:]+\.\w+)(?:\?[^:#]*)?(?P<lines>:\d+:\d+)"
)
_JVM_FRAME = re.compile(r"\bat (?:\S+/)?((?:[a-z_]\w*\.)+)[A-Z][\w$.<>-]*\($")
_SOURCE_LINE = re.compile(r"[^\n]{0,200}\n[ \t]{2,}+(?!File \")([^\n]{1,300})")


@dataclass(frozen=True, slots=True)
class Citation:
    """A path and lines as they were written."""

    path: str
    start: int | None = None
    end: int | None = None
    offset: int = 0  # in the layout's text
    repo: str | None = None  # of a link
    ref: str | None = None  # of a link
    package: str | None = None  # of a JVM frame, whose file has no folder
    source: str | None = None  # the line of code that a Python frame shows

    def __str__(self) -> str:
        lines = "-".join(str(line) for line in (self.start, self.end) if line)
        return f"{self.path}:{lines}" if lines else self.path


@dataclass(slots=True)
class _CitedFile:
    file: Citation
    stop: int
    lines: Lines


def find_citations(layout: Layout) -> list[Citation]:
    """Every citation in the order of the text, repeats included."""
    mentions = list(_mentions(layout))
    starts = [mention.file.offset for mention in mentions]
    found = [
        replace(mention.file, start=start, end=end)
        for mention in mentions
        for start, end in mention.lines
    ]
    last_lines = {i: mention.lines[-1][0] for i, mention in enumerate(mentions) if mention.lines}
    for loose in loose_lines(layout):
        index = bisect_right(starts, loose.offset) - 1
        if index >= 0 and loose.offset < mentions[index].stop:
            continue
        if loose.file_at is not None and _starts_near(starts, index + 1, loose.file_at):
            index += 1
        elif index < 0:
            continue
        else:
            last = mentions[index]
            numbered = index in last_lines
            # A document named in passing does not take the lines of the next sentence's code.
            in_passing = not numbered and last.file.path.endswith((".md", ".txt", ".rst"))
            if in_passing and layout.sentence(loose.offset)[0] > last.stop:
                continue
            if not loose.continues(layout, last.stop, last_lines.get(index)):
                continue
        last_lines[index] = loose.lines[-1][0]
        file = replace(mentions[index].file, offset=loose.offset, source=None)
        found += (replace(file, start=start, end=end) for start, end in loose.lines)
    found += (mention.file for index, mention in enumerate(mentions) if index not in last_lines)
    return sorted(found, key=lambda citation: citation.offset)


def _starts_near(starts: list[int], index: int, offset: int) -> bool:
    return index < len(starts) and starts[index] <= offset


def _mentions(layout: Layout) -> Iterator[_CitedFile]:
    line_columns = table_lines(layout)
    for found in _MENTION.finditer(layout.text):
        if not found.lastgroup:
            continue
        mention = _link(found) if found["url"] else _written_path(layout, found)
        if mention:
            mention.lines = mention.lines or line_columns.pop(layout.line_start(found.start()), [])
            yield mention


def _link(found: re.Match[str]) -> _CitedFile | None:
    url = found["url"].rstrip(".,;:!?]_")
    labelled = find_citations(Layout(found["label"])) if found["label"] else []
    label_lines = [(cited.start, cited.end) for cited in labelled if cited.start]
    if blob := _BLOB_URL.fullmatch(url):
        repo = blob["repo"] or blob["raw"]
        file = Citation(unquote(blob["path"]), offset=found.start(), repo=repo, ref=blob["ref"])
        lines = attached_lines(blob["lines"] or "", 0)[0] or label_lines
    elif frame := _BROWSER_FRAME.fullmatch(url):
        file = Citation(frame["path"], offset=found.start())
        lines = attached_lines(frame["lines"], 0)[0]
    elif labelled:
        file, lines = Citation(labelled[0].path, offset=found.start()), label_lines
    else:
        return None
    return _CitedFile(file, found.end(), lines) if len(file.path) <= MAX_PATH else None


def _written_path(layout: Layout, found: re.Match[str]) -> _CitedFile | None:
    text, group = layout.text, found.lastgroup or "path"
    offset, path = found.start(group), found[group].rstrip(".…-_")
    if len(path) > MAX_PATH or path.startswith("<") or path.isdigit():
        return None
    stop = found.end() if group == "frame" else offset + len(path)
    if path.startswith("_") and text.startswith("_", stop):  # emphasis
        path = path[1:]
    if "/" in path:
        path = path.replace("\\_", "_")
    lines, stop = attached_lines(text, stop)
    previous = text[offset - 1 : offset]
    if not lines and previous == ":":
        lines = fence_lines(layout, offset)
    is_call = not lines and text.startswith(("(", "="), stop)
    is_tail = path.startswith(("/", ".", "_", "-")) and previous in ("*", "}", ">", ")", "]", ":")
    if is_call or (is_tail and not lines) or (path.startswith("-") and "/" not in path):
        return None
    if not is_file_name(path, line=lines[0][0] if lines else None, in_code=previous == "`"):
        return None
    jvm = _JVM_FRAME.search(layout.before(offset, 300)) if previous == "(" else None
    source = _SOURCE_LINE.match(text, stop) if group == "frame" else None
    file = Citation(
        path,
        offset=offset,
        package=jvm[1].rstrip(".") if jvm else None,
        source=source[1].strip() if source else None,
    )
    return _CitedFile(file, stop, lines)

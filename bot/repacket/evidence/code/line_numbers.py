"""The ways in which line numbers are written: on a path, near one, or in a table's column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from repacket.evidence.code.layout import Layout

Lines = list[tuple[int, int | None]]

COMMIT = r"[0-9a-f]{7,40}"
_NUMBER = r"[~≈]?L?[1-9]\d{0,6}+"
_COLUMN = r"(?:[:C]\d{1,6}+)?"
_DASH = r"(?: ?[-–—−] ?|\.\.\.?|~| to | through )"
_RANGE = rf"{_NUMBER}{_COLUMN}(?:{_DASH}:?{_NUMBER}{_COLUMN})?(?:ff)?(?![A-Za-z\d_]|\.\d)"
# In "a.ts:12, 40 times a second", the second number is not a line.
_NO_UNIT = (
    r"(?![%/:-]\w|%| ?(?!(?:and|or|of|in|at|is|are|was|were|for|where|which|that|both|all|also)\b)"
    r"[a-zA-Z])"
)
_UNIT = (
    r"(?i:[mnµ]?s|sec\w*|min\w*|h|hours?|days?|times|x|[kmg]i?b?|bytes|tokens|px|chars|characters"
    r"|lines|items|retries|attempts|requests|calls|rows|files|turns|steps|messages|percent)\b"
)
_MORE = rf"(?:(?:[,/]|`/`){_RANGE}|`?(?:,? (?:and|or|&) |, )`?{_RANGE}{_NO_UNIT}){{0,50}}"
_PLURAL_MORE = rf"(?:`?(?:,? (?:and|or|&) |, ?|/)`?{_RANGE}){{0,50}}"
_ONE_RANGE = re.compile(rf"(\d+){_COLUMN}(?:{_DASH}:?[~≈]?L?(\d+){_COLUMN})?")
_ATTACHED = re.compile(
    rf"""(?:@{COMMIT})?(?:[`*]{{0,2}}:(?:line )?|[#@](?=L)|["']?, line )"""
    rf"(?P<lines>{_RANGE}{_MORE})"
    rf"|(?:\(|(?::\[|: \()(?=\d+, ?\d+[])]))(?P<line>{_NUMBER})(?:, ?\d+){{0,3}}[])]"
    rf"|\[(?P<bracketed>{_NUMBER}[-–]{_NUMBER})\]"
    # A lone number after a space is more often a count.
    rf"|`?: (?P<spaced>{_NUMBER}[-–]{_NUMBER})(?=[`)]|,? [-–—]|[.;]?$|\. )"
    rf"| \(?(?P<position>{_NUMBER}):\d+(?:\)|(?=  |$))",
    re.MULTILINE,
)
_IN_OTHER_LANGUAGES = r"(?i:zeilen?|lignes?|l[ií]neas?|linhas?|rig[ah]e?|строк[аеиу])"
_LOOSE = re.compile(
    rf"\b(?:[Bb]etween [Ll]ines? (?P<between>{_NUMBER} and (?:line )?{_NUMBER})"
    rf"|[Ll]ine (?P<up_to>{_NUMBER} (?:to|through) line {_NUMBER}))(?!\w)"
    rf"|\b{_IN_OTHER_LANGUAGES} (?P<foreign>{_RANGE})|第 ?(?P<chinese>{_RANGE}) ?行"
    rf"|\b(?:[Ll]ines|[Ll]ine\(s\))\**:?\** ?`?(?P<plural>{_RANGE}{_PLURAL_MORE})"
    rf"|\b(?:[Ll]ine(?: number)?|[Ll]n\.?)\**:?\** ?[`#]?(?P<word>{_RANGE}{_MORE})"
    rf"|(?<![\w/-])(?=L(?:\d\d|\d[-–]L))(?P<letter>{_RANGE}{_MORE})"
    rf"|(?<![^\s(`/]):(?P<colon>{_RANGE}{_MORE})"
    rf"|(?<![^\s(`])(?P<bare>{_NUMBER}[-–—]{_NUMBER})(?!\w|[.:-]\d|%| ?{_UNIT})"
)
_SPANS = ("between", "up_to")
_SPAN_WORDS = re.compile(r" [a-z ]+ ")
_OF = re.compile(
    r"[`)*]{0,2},? (?:of|in|from|inside|von|de|du|dans|en|em|di|в) (?:the )?(?:file )?"
    r"[`*\"'\[]{0,3}"
)
_OF_SAME_FILE = re.compile(r"(?:same|that|this|it)\b|(?<=`)|\w+\(|[a-z]+[A-Z_]")
_WITH_COLUMN = re.compile(r",? col(?:umn)?\.? \d")
_AFTER_FILE = re.compile(r"\.\w+\W{1,3}(?:at |on )?$")
_AFTER_OTHER_TEXT = re.compile(r"(?:>\"?,|\],|command|eval|log|output|input|std\w+|JSON at)[ -]$")
_AFTER_PORT = re.compile(r"\b(?:ports?|listen\w*|binds?|bound|serv\w+|running|localhost)\b", re.I)
_AFTER_LINE_CUE = re.compile(r"(?:\b(?:at|and|see|also|around)|,) [`(]?$|\(`?$", re.IGNORECASE)
_FENCE_LINES = re.compile(r"[ \t>]{0,12}```([1-9]\d{0,6}):(\d{1,7}):")
_YEARS = re.compile(r"20[0-3]\d.20[0-3]\d")
_LINE_HEADING = re.compile(r"[\s*]*(?:lines?|line\(s\)|line (?:numbers?|range|#))[\s*]*", re.I)
_LINE_CELL = re.compile(rf"[\s`:]*+({_RANGE}{_PLURAL_MORE})[\s`]*+")


@dataclass(frozen=True, slots=True)
class LooseLines:
    """Line numbers that stand apart from their file."""

    form: Literal["word", "colon", "bare"]
    offset: int
    lines: Lines
    file_at: int | None  # where the file's name would start, after "of" or "in"

    def continues(self, layout: Layout, file_stop: int, last_line: int | None) -> bool:
        """Whether these belong to the last file, whose mention ended at `file_stop`."""
        text, before = layout.text, layout.before(self.offset)
        if layout.is_fenced(self.offset) and layout.line_start(self.offset) > file_stop:
            return False
        if self.offset - file_stop <= 4 and not text[file_stop : self.offset].strip("`:( "):
            return True
        if self.file_at is not None and not _OF_SAME_FILE.match(text, self.file_at):
            return False
        if self.form == "word":
            return not _AFTER_OTHER_TEXT.search(before)
        if self.form == "colon":
            return not _AFTER_PORT.search(text[max(file_stop, self.offset - 24) : self.offset])
        if last_line is None:
            return False
        near = self.offset - file_stop < 400 and "\n\n" not in text[file_stop : self.offset]
        cued = _AFTER_LINE_CUE.search(before) or self._lies_close_to(last_line)
        return before.endswith("`") or (near and bool(cued))

    def _lies_close_to(self, line: int) -> bool:
        """Beside line 1880, 1908-1913 needs no cue. Small or round numbers are often amounts."""
        start, end = self.lines[0]
        odd = start % 10 or (end or 0) % 10
        return start >= 100 and bool(odd) and line / 2 <= start <= line * 2


def attached_lines(text: str, offset: int) -> tuple[Lines, int]:
    """The lines written straight after a path that ends at `offset`, and where they end."""
    found = _ATTACHED.match(text, offset)
    if not found:
        return [], offset
    return _ranges(found[found.lastgroup or 0]), found.end()


def fence_lines(layout: Layout, offset: int) -> Lines:
    """Some editors open a quoted block with its lines and then its path: ```12:18:src/a.ts"""
    found = _FENCE_LINES.fullmatch(layout.text, layout.line_start(offset), offset)
    return _ranges(f"{found[1]}-{found[2]}") if found else []


def loose_lines(layout: Layout) -> Iterator[LooseLines]:
    for found in _LOOSE.finditer(layout.text):
        written = found[found.lastgroup or 0]
        lines = _ranges(_SPAN_WORDS.sub("-", written) if found.lastgroup in _SPANS else written)
        if found["bare"] and (lines[0][1] is None or _YEARS.fullmatch(found["bare"])):
            continue
        is_parse_error = _WITH_COLUMN.match(layout.text, found.end())
        if is_parse_error and not _AFTER_FILE.search(layout.before(found.start())):
            continue
        of = _OF.match(layout.text, found.end())
        form: Literal["word", "colon", "bare"] = (
            "bare" if found["bare"] else "colon" if found["colon"] else "word"
        )
        yield LooseLines(form, found.start(), lines, of.end() if of else None)


def table_lines(layout: Layout) -> dict[int, Lines]:
    """The lines in each table row's "Lines" column, by the offset at which the row starts."""
    rows, column, offset = {}, None, 0
    for row in layout.text.split("\n"):
        cells = row.split("|")
        if len(cells) == 1:
            column = None
        elif column is None:
            column = next(
                (i for i, cell in enumerate(cells) if _LINE_HEADING.fullmatch(cell)), None
            )
        elif column < len(cells) and (cell := _LINE_CELL.fullmatch(cells[column])):
            rows[offset] = _ranges(cell[1])
        offset += len(row) + 1
    return rows


def _ranges(written: str) -> Lines:
    lines: Lines = []
    for first, last in _ONE_RANGE.findall(written):
        if last and len(last) < len(first):  # 1908-13
            last = first[: -len(last)] + last
        lines.append((int(first), int(last) if last and int(last) >= int(first) else None))
    return lines

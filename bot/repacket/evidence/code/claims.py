"""Find the statements about code that a text search can check."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from repacket.evidence.code import claim_wording as wording
from repacket.evidence.code.citations import Citation
from repacket.evidence.code.layout import Layout
from repacket.evidence.code.searches import Search, parse_command, parse_pattern


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    offset: int
    kind: wording.Kind
    search: Search | None  # None if we cannot repeat it
    was_run: bool = False  # the author reports a search, not a reading
    count: int = 0
    exclusive: bool = False  # it also says that no other file has the name
    in_each: bool = False  # of its files, and not just in one of them
    files: tuple[Citation, ...] = ()
    folders: tuple[str, ...] = ()  # "." is the whole repository

    @property
    def is_positive(self) -> bool:
        return self.kind not in ("absent", "unused", "count")


def find_claims(layout: Layout, citations: Sequence[Citation]) -> Iterator[Claim]:
    """`citations` are those of this text, in order."""
    text, offsets = layout.text, [citation.offset for citation in citations]
    headings = list(wording.HEADING.finditer(text))
    wishes = [False, *(bool(wording.WISHES.search(heading[0])) for heading in headings)]
    for start, stop in _clauses(layout):
        wished = wishes[bisect_right(headings, start, key=re.Match.start)]
        unsaid = wording.NOT_ASSERTED.search(re.sub(wording.TERM, "", text[start:stop]))
        if wished or unsaid or layout.is_quoted(stop - 1):
            continue
        for claim, core in _claims(layout, start, stop):
            first, last = bisect_left(offsets, start), bisect_left(offsets, _list_end(text, stop))
            own = [cited for cited in citations[first:last] if cited.offset not in core]
            if not claim.was_run:
                own = [cited for cited in own if _adjoins(text, cited.offset, core)]
            elif own and not claim.folders and not _all_were_searched(text, own, core):
                claim = replace(claim, search=None)
            rest = f"{text[start : core.start]} … {text[core.stop : stop]}"
            before = bisect_left(offsets, core.start)
            claim = _scoped(claim, rest, own, citations[max(before - 30, 0) : before])
            # "A search for 'x' gives no results", with no file, is about the product.
            if claim.files or claim.folders or re.search(r"(?i)grep|\brg\b", claim.text):
                yield claim


def _adjoins(text: str, offset: int, core: range) -> bool:
    """Whether only other paths and small words part a citation from the statement."""
    between = text[offset : core.start] if offset < core.start else text[core.stop : offset]
    return bool(wording.FILLER.fullmatch(wording.PATH_OR_NUMBER.sub("", between)))


def _all_were_searched(text: str, files: Sequence[Citation], core: range) -> bool:
    """A search of "the tests for a.ts" was not one of a.ts."""
    span = text[min(files[0].offset, core.start) : max(files[-1].offset, core.stop)]
    return bool(wording.SEARCH_FILLER.fullmatch(_prose(wording.ASIDE.sub("", span))))


def _clauses(layout: Layout) -> Iterator[tuple[int, int]]:
    for start, stop in layout.sentences():
        for found in wording.CLAUSE_BREAK.finditer(layout.text, start, stop):
            if found["end"] and not wording.NONE.search(layout.text, found.end(), found.end() + 30):
                yield start, found.start()
                start = found.end()
        yield start, stop


def _claims(layout: Layout, start: int, stop: int) -> Iterator[tuple[Claim, range]]:
    """Each claim of a clause, with the span of its words that name no place."""
    text = layout.text
    words = " ".join(text[start:stop].split()).lstrip("-*+$ ")
    if command := wording.COMMAND.search(text, start, stop):
        search, paths = parse_command(command[1])
        claim = Claim(words, start, "absent", search, was_run=True, folders=paths)
        yield from _with_result(claim, layout, range(*command.span(1)), stop)
    elif layout.is_fenced(stop - 1):
        return
    elif searched := wording.SEARCH.search(text, start, stop):
        group = searched.lastgroup or "terms"
        terms = _terms(searched[group]) or [searched[group]]
        search = parse_pattern(terms, ignore_case=bool(wording.IGNORES_CASE.search(words)))
        claim = Claim(words, start, "absent", search, was_run=True)
        yield from _with_result(claim, layout, range(*searched.span(group)), stop)
    else:
        yield from _statements(layout, words, start, stop)


def _statements(layout: Layout, words: str, start: int, stop: int) -> Iterator[tuple[Claim, range]]:
    text = layout.text
    for kind, statement in wording.STATEMENTS:
        found = statement.search(text, start, stop)
        if not found or wording.NOT_THE_SUBJECT.search(layout.before(found.start())):
            continue
        if wording.NEGATION.search(_prose(text[start : found.start()])):
            return  # some other negation governs it
        said = {name for name, value in found.groupdict().items() if value}
        meant = next((verb for verb in wording.VERBS if verb in said), kind)
        prose = _prose(text[start:stop])
        names = [term.removesuffix("()") for term in _terms(found["terms"])]
        qualified, exclusive = wording.QUALIFIED.search(prose), bool(wording.ONLY.search(prose))
        in_each = len(names) == 1 and not re.search(r"\bor\b", prose)
        for some in [names] if kind == "absent" else [[name] for name in names]:
            search = None if qualified else Search(tuple(some), whole_word=True)
            claim = Claim(words, start, meant, search, exclusive=exclusive, in_each=in_each)
            yield claim, range(*found.span("core" if "core" in said else 0))
        return


def _prose(clause: str) -> str:
    return wording.PATH_OR_NUMBER.sub("", re.sub(wording.TERM, "", clause))


def _with_result(
    claim: Claim, layout: Layout, subject: range, stop: int
) -> Iterator[tuple[Claim, range]]:
    """A search is a claim only with its result, which may be a short sentence of its own."""
    text = layout.text
    result = text[claim.offset : subject.start] + text[subject.stop : stop]
    if not (wording.NONE.search(result) or wording.SOME.search(result)):
        result = text[slice(*layout.sentence(stop))]
        if stop != layout.sentence(stop)[0] or len(result) > 50:
            return
        claim = replace(claim, text=" ".join(f"{claim.text} {result}".split()))
    if wording.QUALIFIED.search(result):
        claim = replace(claim, search=None)
    none, some = wording.NONE.search(result), wording.SOME.search(result)
    if some and (count := _number(some[1])):
        yield (
            replace(claim, kind="count", count=count, search=None if none else claim.search),
            subject,
        )
    elif none:
        yield claim, subject


def _scoped(
    claim: Claim, words: str, own: Sequence[Citation], earlier: Sequence[Citation]
) -> Claim:
    """Say where the claim looks. `words` is its clause, less what it looks for."""
    if claim.folders and claim.folders != (".",):
        return claim
    if wording.NARROWER.search(words):
        claim = replace(claim, search=None)
    named = {cited.path for cited in own} | {"and/or"}
    folders = tuple(path for path in wording.FOLDER.findall(words) if path not in named)
    if own or folders:
        return replace(claim, files=tuple(own), folders=folders)
    if wording.EVERYWHERE.search(words):
        return replace(claim, folders=(".",))
    whole_files = {cited.path: replace(cited, start=None, end=None) for cited in reversed(earlier)}
    latest = tuple(whole_files.values())
    if those := wording.THOSE_FILES.search(words):
        wanted = 2 if those[2] else _number(those[1]) if those[1] else len(latest)
        return replace(claim, files=latest[:wanted] if len(latest) >= wanted else (), folders=())
    if wording.THAT_FILE.search(words):
        return replace(claim, files=latest[:1], folders=())
    return claim


def _list_end(text: str, stop: int) -> int:
    """The end of the list that a clause ending in a colon introduces."""
    if not text[max(stop - 4, 0) : stop].rstrip().endswith(":"):
        return stop
    items = re.compile(r"\s{0,2}(?:[ \t]*[-*+] [^\n]*\n?){1,20}").match(text, stop)
    return items.end() if items else stop


def _terms(written: str) -> list[str]:
    return [term[1:-1] for term in re.findall(wording.TERM, written)]


def _number(word: str) -> int:
    """0 for a look-alike with a dotless i or a long s, which ignoring case lets through."""
    return int(word) if word.isdecimal() else wording.NUMBERS.get(word.lower(), 0)

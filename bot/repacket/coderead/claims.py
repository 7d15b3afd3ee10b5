"""Find the statements about code that a text search can check."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from repacket.coderead.citations import Citation
from repacket.coderead.layout import Layout
from repacket.coderead.searches import Search, parse_command, parse_pattern

Kind = Literal["absent", "count", "present", "defined", "used"]

_TERM = r"""(?:`[^`\n]{1,120}`|"[^"\n]{1,120}"|“[^”\n]{1,120}”|(?<!\w)'[^'\n]{1,120}'(?!\w))"""
_TERMS = rf"(?P<terms>{_TERM}(?:(?:,? (?:and|or|nor) |, | ?/ ?){_TERM}){{0,9}})"
_NOUN = r"(?: (?:function|method|class|constant|helper|type|flag|field|string|check|call))?"
_HITS = r"(?:match(?:es)?|hits?|results?|occurrences?|references?|mentions?|lines?|output)"
_STILL = r"(?:(?:still|only|now|currently|already|also) )?"

_COMMAND = re.compile(r"(?:`|^[ \t]*\$ )((?:git grep|e?grep|rg) [^`\n]{1,300})", re.MULTILINE)
_SEARCH = re.compile(
    rf"\b(?:(?:rip)?grep(?:s|ped|ping)?|rg|search(?:es|ed|ing)?)\b`?"
    rf"(?:[^\n]{{0,200}}? for(?: the \w+)?)? {_TERMS}"
    r"|\bgrep(?:ped|ping)? for (?P<word>\w+) (?=in|across|under)"
    rf"|\b(?=(?:zero|no|0) (?:match|hit|result))\w+ \w+ for (?P<after>{_TERM})",
    re.IGNORECASE,
)
_NONE = re.compile(
    rf"\b(?:zero|no|0) {_HITS}|\bnot found|(?:not|n't) (?:find|match|return) any"
    r"|(?:\b(?:finds?|found|returns?|returned|shows?|showed|yields?|gives?|match\w*|up|back)"
    r"|[:→>—(]|^)\s*(?:nothing|none|empty)\b",
    re.IGNORECASE,
)
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNT = rf"\d{{1,4}}|{'|'.join(_NUMBERS)}"
_SOME = re.compile(rf"(?<![:\w-])({_COUNT}) (?:match|hit|result)", re.IGNORECASE)
_QUALIFIED = re.compile(
    r"\b(?:except|outside|other than|apart from|besides|excluding|relevant|useful|related|else"
    r"|(?:nothing|none) (?:but|that|which))\b",
    re.IGNORECASE,
)
_ABSENT = [
    rf"\b(?:is|are|has|have|contains?|see|found|with|There's) no "
    rf"(?:{_HITS} (?:of|to) )?{_TERMS}{_NOUN}(?= (?:in|anywhere|under|here|there|at all)\b|\W*$)",
    rf"\b(?:[Nn]o|[Zz]ero) (?:{_HITS} (?:of|to) )?{_TERMS} (?=(?:in|anywhere|under)\b)",
    rf"{_TERMS}{_NOUN} (?:(?:does|do)(?: not|n't) (?:appear|occur|exist)|never (?:appears|occurs)"
    rf"|appears nowhere|(?:is|are)(?: not|n't| never| no longer)(?: (?:mentioned|present|found))?"
    rf"|(?:is|are) (?:absent|nowhere))(?= (?:in|from|anywhere|under)\b)",
    rf"\b(?:(?:does|do)(?: not|n't) (?:contain|mention)|never mentions?) {_TERMS}",
]
_PRESENT = [
    rf"{_TERMS}{_NOUN}(?: {_STILL}(?:is|are) {_STILL}(?:(?P<defined>defined|declared|implemented)"
    rf" |(?P<used>used|called|referenced|set) |(?:located|present|found) )?"
    rf"| {_STILL}(?:lives?|appears?|exists?|occurs?|sits?) )(?=(?:in|at|here|there)\b)",
    rf"\b(?:(?P<defined>defines|declares)|contains|exports) (?:an? |the )?{_TERMS}",
]
_STATEMENTS: list[tuple[Kind, re.Pattern[str]]] = [
    *(("absent", re.compile(pattern)) for pattern in _ABSENT),
    *(("present", re.compile(pattern)) for pattern in _PRESENT),
]
_CLAUSE_BREAK = re.compile(
    rf"{_TERM}|(?P<end>,? (?:but|while|whereas|so|because|which) |, and "
    rf"(?=\S+ (?:is|are|for|does) )| and (?={_TERM} (?:is|are|does|lives) )(?<!` and ))"
)
_NOT_ASSERTED = re.compile(
    r"\b(?:if|unless|whether|should|must|would|could|will|might|may|once|when|until|ensure"
    r"|expect\w*|make sure|(?:verify|assert|check) that|used to)\b|\?\s*$|^\s*[-*] \[ \]",
    re.IGNORECASE,
)
_THAT_FILE = re.compile(
    r"\b(?:(?:this|that|the|same) (?:file|module)|(?:in|^\s*) ?it|here|there\W*$)\b", re.IGNORECASE
)
_THOSE_FILES = re.compile(
    rf"\b(?:(?:these|those|the|all) (?:({_COUNT}) )?files|(both|either) files?|(?:in|of) them)\b",
    re.IGNORECASE,
)
_EVERYWHERE = re.compile(
    r"\b(?:(?:the|this|whole|entire) (?:repo(?:sitory)?|code ?base|tree|project)|repo-wide)\b"
)
_FOLDER = re.compile(
    r"(?:`|\b(?:in|under|across|over|of|and|or|searched|grepped) |, )"
    r"((?:[\w.@-]++/)++[\w@-]*+)(?![\w/:*]|\.\w)",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"(?:[\W_]++|(?:in|from|the|files?|and|n?or|anywhere|of|both|either|still|now|also|only|lines?"
    r"|to|at)\b)*+",
    re.IGNORECASE,
)
_PATH_OR_NUMBER = re.compile(r"(?<!\S)(?=\S*?[./\d][\w`])\S+|\d")
_NOT_THE_SUBJECT = re.compile(r"\b(?:for|of|to|about|on|with) $")
_NARROWER = re.compile(r"\b(?:in|inside|within) `\w+(?:\(\))?`")


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    offset: int
    kind: Kind
    search: Search | None  # None if we cannot repeat it
    was_run: bool = False  # the author reports a search, not a reading
    count: int = 0
    files: tuple[Citation, ...] = ()
    folders: tuple[str, ...] = ()  # "." is the whole repository

    @property
    def is_positive(self) -> bool:
        return self.kind not in ("absent", "count")


def find_claims(layout: Layout, citations: Sequence[Citation]) -> Iterator[Claim]:
    """`citations` are those of this text, in order."""
    text, offsets = layout.text, [citation.offset for citation in citations]
    for start, stop in _clauses(layout):
        if _NOT_ASSERTED.search(re.sub(_TERM, "", text[start:stop])) or layout.is_quoted(stop - 1):
            continue
        for claim, core in _claims(layout, start, stop):
            first, last = bisect_left(offsets, start), bisect_left(offsets, _list_end(text, stop))
            own = [cited for cited in citations[first:last] if cited.offset not in core]
            if not claim.was_run:
                own = [cited for cited in own if _adjoins(text, cited.offset, core)]
            rest = f"{text[start : core.start]} … {text[core.stop : stop]}"
            before = bisect_left(offsets, core.start)
            claim = _scoped(claim, rest, own, citations[max(before - 30, 0) : before])
            # "A search for 'x' gives no results", with no file, is about the product.
            if claim.files or claim.folders or re.search(r"(?i)grep|\brg\b", claim.text):
                yield claim


def _adjoins(text: str, offset: int, core: range) -> bool:
    """Whether only other paths and small words part a citation from the statement."""
    between = text[offset : core.start] if offset < core.start else text[core.stop : offset]
    return bool(_FILLER.fullmatch(_PATH_OR_NUMBER.sub("", between)))


def _clauses(layout: Layout) -> Iterator[tuple[int, int]]:
    for start, stop in layout.sentences():
        for found in _CLAUSE_BREAK.finditer(layout.text, start, stop):
            if found["end"] and not _NONE.search(layout.text, found.end(), found.end() + 30):
                yield start, found.start()
                start = found.end()
        yield start, stop


def _claims(layout: Layout, start: int, stop: int) -> Iterator[tuple[Claim, range]]:
    """Each claim of a clause, with the span of its words that name no place."""
    text = layout.text
    words = " ".join(text[start:stop].split()).lstrip("-*+$ ")
    if command := _COMMAND.search(text, start, stop):
        search, paths = parse_command(command[1])
        claim = Claim(words, start, "absent", search, was_run=True, folders=paths)
        yield from _with_result(claim, layout, range(*command.span(1)), stop)
    elif layout.is_fenced(stop - 1):
        return
    elif searched := _SEARCH.search(text, start, stop):
        group = searched.lastgroup or "terms"
        search = parse_pattern(
            _terms(searched[group]) or [searched[group]], ignore_case="insensitive" in words
        )
        claim = Claim(words, start, "absent", search, was_run=True)
        yield from _with_result(claim, layout, range(*searched.span(group)), stop)
    else:
        for kind, statement in _STATEMENTS:
            found = statement.search(text, start, stop)
            if found and not _NOT_THE_SUBJECT.search(layout.before(found.start())):
                names = [term.removesuffix("()") for term in _terms(found["terms"])]
                verbs = found.groupdict()
                meant: Kind = (
                    "defined" if verbs.get("defined") else "used" if verbs.get("used") else kind
                )
                for some in [names] if kind == "absent" else [[name] for name in names]:
                    search = Search(tuple(some), whole_word=True)
                    claim = Claim(words, start, meant, search)
                    yield claim, range(*found.span())
                return


def _with_result(
    claim: Claim, layout: Layout, subject: range, stop: int
) -> Iterator[tuple[Claim, range]]:
    """A search is a claim only with its result, which may be a short sentence of its own."""
    text = layout.text
    result = text[claim.offset : subject.start] + text[subject.stop : stop]
    if not (_NONE.search(result) or _SOME.search(result)):
        result = text[slice(*layout.sentence(stop))]
        if stop != layout.sentence(stop)[0] or len(result) > 50:
            return
        claim = replace(claim, text=" ".join(f"{claim.text} {result}".split()))
    if _QUALIFIED.search(result):
        claim = replace(claim, search=None)
    none, some = _NONE.search(result), _SOME.search(result)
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
    if _NARROWER.search(words):
        claim = replace(claim, search=None)
    named = {cited.path for cited in own} | {"and/or"}
    folders = tuple(path for path in _FOLDER.findall(words) if path not in named)
    if own or folders:
        return replace(claim, files=tuple(own), folders=folders)
    if _EVERYWHERE.search(words):
        return replace(claim, folders=(".",))
    whole_files = {cited.path: replace(cited, start=None, end=None) for cited in reversed(earlier)}
    latest = tuple(whole_files.values())
    if those := _THOSE_FILES.search(words):
        wanted = 2 if those[2] else _number(those[1]) if those[1] else len(latest)
        return replace(claim, files=latest[:wanted] if len(latest) >= wanted else (), folders=())
    if _THAT_FILE.search(words):
        return replace(claim, files=latest[:1], folders=())
    return claim


def _list_end(text: str, stop: int) -> int:
    """The end of the list that a clause ending in a colon introduces."""
    if not text[max(stop - 4, 0) : stop].rstrip().endswith(":"):
        return stop
    items = re.compile(r"\s{0,2}(?:[ \t]*[-*+] [^\n]*\n?){1,20}").match(text, stop)
    return items.end() if items else stop


def _terms(written: str) -> list[str]:
    return [term[1:-1] for term in re.findall(_TERM, written)]


def _number(word: str) -> int:
    return int(word) if word.isdigit() else _NUMBERS.index(word.lower()) + 1

"""Read a thread against a repository: its citations, its claims, and leads."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from repacket.evidence.code.checked import CheckedCitation, CheckedClaim, CodeReading
from repacket.evidence.code.citation_status import check_citations
from repacket.evidence.code.citations import Citation
from repacket.evidence.code.claim_verdicts import check_claim
from repacket.evidence.code.claims import Claim, find_claims
from repacket.evidence.code.git import Repository
from repacket.evidence.code.origins import Origins
from repacket.evidence.code.thread import Locator, Passage, distinct, parse
from repacket.evidence.code.trees import Trees
from repacket_packets.text.provenance import Text

if TYPE_CHECKING:
    from repacket.evidence.code.leads import LeadFinder

MAX_CITATIONS = 600
MAX_CLAIMS = 30


class CodeReader:
    """Reads at one commit, and keeps what it has learnt of it for the next issue."""

    def __init__(
        self, repository: Repository, ref: str = "HEAD", cache_dir: Path | None = None
    ) -> None:
        self.commit = repository.resolve(ref)
        self._repository = repository
        self._cache_dir = cache_dir
        self._trees = Trees(repository, self.commit)
        self._origins = Origins(repository, self.commit)

    def read(
        self,
        passages: Sequence[Text],
        *,
        repos: Collection[str] = (),
        leads_for: Text | None = None,
        most_leads: int | None = None,
        cited_at: str | None = None,
    ) -> CodeReading:
        """Check the passages, oldest first.

        `repos` are this repository's names: a link into any other is not followed. `cited_at`
        overrides the commits that the text names and its dates, but not a permalink's own.
        """
        thread = [parse(passage) for passage in passages]
        locator = Locator(self._trees, self._origins, thread, repos, cited_at)
        return CodeReading(
            self.commit,
            citations=tuple(self._citations(list(distinct(thread)), locator)),
            claims=tuple(self._claims(thread, locator)),
            leads=tuple(self._finder.find(leads_for.words, most_leads)) if leads_for else (),
            leads_for=leads_for,
            shallow=self._origins.shallow,
        )

    def _citations(
        self, cited: list[tuple[Passage, Citation]], locator: Locator
    ) -> Iterator[CheckedCitation]:
        # Of too many, the first and the last matter most: the report, and the latest triage.
        opening = sum(passage is cited[0][0] for passage, _ in cited[: MAX_CITATIONS // 2])
        order = [*range(opening), *reversed(range(opening, len(cited)))]
        chosen = sorted(order, key=lambda index: not cited[index][0].text.trusted)[:MAX_CITATIONS]
        located = [locator.locate(*cited[index]) for index in chosen]
        checked = dict(zip(chosen, check_citations(self._trees, located), strict=True))
        note = f"only {MAX_CITATIONS} citations of a thread are checked"
        for index, (passage, citation) in enumerate(cited):
            yield checked.get(index) or _unchecked(passage, citation, note)

    def _claims(self, thread: list[Passage], locator: Locator) -> Iterator[CheckedClaim]:
        claims = _claims_of(thread)
        # Strangers cannot crowd out a maintainer's claim.
        chosen = set(
            sorted(range(len(claims)), key=lambda i: not claims[i][2].trusted)[:MAX_CLAIMS]
        )
        note = f"only {MAX_CLAIMS} claims of a thread are checked"
        for index, (passage, claim, written) in enumerate(claims):
            if index in chosen:
                files = [locator.locate(passage, citation) for citation in claim.files]
                base = locator.origin(passage, claim.offset).commit or self.commit
                yield check_claim(self._trees, claim, written, files, base)
            else:
                yield CheckedClaim(written, note=note)

    @cached_property
    def _finder(self) -> "LeadFinder":
        from repacket.evidence.code.leads import LeadFinder  # heavy, and not every read wants leads

        return LeadFinder(self._repository, self.commit, self._cache_dir)


def read_without_code(passages: Sequence[Text]) -> CodeReading:
    """The citations and claims, all unchecked."""
    thread = [parse(passage) for passage in passages]
    return CodeReading(
        None,
        citations=tuple(_unchecked(passage, citation) for passage, citation in distinct(thread)),
        claims=tuple(CheckedClaim(written) for _, _, written in _claims_of(thread)),
    )


def _unchecked(passage: Passage, citation: Citation, note: str = "") -> CheckedCitation:
    return CheckedCitation(citation, passage.part(str(citation), citation.offset), note=note)


def _claims_of(thread: list[Passage]) -> list[tuple[Passage, Claim, Text]]:
    """Each claim once: as it was first made, unless a trusted author made it after a stranger."""
    claims: dict[object, tuple[Passage, Claim, Text]] = {}
    for passage in thread:
        for claim in find_claims(passage.layout, passage.citations):
            key = (claim.text, claim.search, tuple(map(str, claim.files)))
            written = passage.part(claim.text, claim.offset)
            if key not in claims or written.trusted > claims[key][2].trusted:
                claims[key] = passage, claim, written
    return list(claims.values())

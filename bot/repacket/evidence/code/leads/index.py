"""One commit's files, searchable by their text, definitions, path and history."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import bm25s  # type: ignore[import-untyped]
import numpy as np
import orjson
from numpy.typing import NDArray

from repacket.evidence.code.git import Blob, Repository
from repacket.evidence.code.leads.forms import form_lines
from repacket.evidence.code.leads.heads import defined_names
from repacket.evidence.code.leads.history import changes_by_path
from repacket.evidence.code.leads.kinds import Kind, is_binary, kind_of, looks_generated
from repacket.evidence.code.leads.words import NameTable, fold, name_terms

Scores = NDArray[np.float32]

MAX_FILE_BYTES = 1_000_000
MAX_FILES_A_KIND = 30_000
BYTE_BUDGETS = {
    Kind.SOURCE: 64_000_000,
    Kind.TEST: 12_000_000,
    Kind.TEXT: 4_000_000,
    Kind.EXAMPLE: 2_000_000,
    Kind.FOREIGN: 2_000_000,
}
FIELDS = ("text", "definitions", "path", "history")
_HALF_LIFE = 200  # commits

logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG


class Field:
    """BM25 over one aspect of every file."""

    def __init__(self, bm25: bm25s.BM25) -> None:
        self.bm25 = bm25

    def scores(self, terms: Iterable[str]) -> Scores:
        ids = self.bm25.get_tokens_ids(terms)
        return np.asarray(self.bm25.get_scores_from_ids(ids))

    def files_with(self, term: str) -> NDArray[np.int32]:
        matrix, column = self.bm25.scores, self.bm25.vocab_dict.get(term)
        start, end = (0, 0) if column is None else matrix["indptr"][column : column + 2]
        return np.asarray(matrix["indices"][start:end])

    def rarity(self, term: str) -> float:
        """Inverse document frequency, or 0 for a term that no file has."""
        count = len(self.files_with(term))
        return float(np.log((self.bm25.scores["num_docs"] + 1) / count)) if count else 0.0


class _FieldBuilder:
    def __init__(self) -> None:
        self._vocabulary = {"": 0}
        self._table = NameTable(lambda name: map(self._id, name_terms(name)))
        self._documents: list[tuple[int, ...]] = []  # the garbage collector skips tuples of ints

    def add(self, text: str, keys: Iterable[str] = ()) -> None:
        # bm25s divides by the mean length, so no document is left empty.
        self._documents.append((0, *self._table.read(text), *map(self._id, keys)))

    def build(self) -> Field:
        bm25 = bm25s.BM25()
        bm25.index((self._documents, self._vocabulary), show_progress=False)
        return Field(bm25)

    def _id(self, term: str) -> int:
        return self._vocabulary.setdefault(term, len(self._vocabulary))


@dataclass(frozen=True)
class File:
    path: str
    blob: str
    size: int
    kind: Kind
    recent_commits: float  # each counted by how recent it is


@dataclass(frozen=True)
class Index:
    files: Sequence[File]
    fields: Mapping[str, Field]
    form_lines: frozenset[str]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {file.path: number for number, file in enumerate(self.files)}

    @cached_property
    def _kinds(self) -> NDArray[np.str_]:
        return np.array([file.kind for file in self.files])

    def of_kind(self, kind: Kind) -> NDArray[np.bool_]:
        return np.asarray(self._kinds == kind)

    def defining(self, name: str) -> NDArray[np.int32]:
        """The numbers of the files that seem to define a name."""
        return self.fields["definitions"].files_with(_definition_key(name))

    def using(self, name: str) -> NDArray[np.int32]:
        """The numbers of the files that hold a name, in any spelling."""
        terms = name_terms(name)
        return self.fields["text"].files_with(terms[-1]) if terms else np.empty(0, np.int32)

    def save(self, folder: Path) -> None:
        (folder / "files.json").write_bytes(orjson.dumps(self.files))
        (folder / "forms.json").write_bytes(orjson.dumps(sorted(self.form_lines)))
        for name, field in self.fields.items():
            field.bm25.save(folder / name, show_progress=False)

    @classmethod
    def load(cls, folder: Path) -> "Index":
        rows = orjson.loads((folder / "files.json").read_bytes())
        files = [File(**row | {"kind": Kind(row["kind"])}) for row in rows]
        fields = {name: Field(bm25s.BM25.load(folder / name)) for name in FIELDS if files}
        return cls(files, fields, frozenset(orjson.loads((folder / "forms.json").read_bytes())))


def read_text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def build_index(repository: Repository, commit: str) -> Index:
    history = changes_by_path(repository, commit)
    builders = {name: _FieldBuilder() for name in FIELDS}
    chosen = sorted(_within_budget(repository.files(commit)))
    contents = repository.blobs(blob.id for _, blob, _ in chosen)
    files = []
    for (path, blob, kind), content in zip(chosen, contents, strict=True):
        if b"\0" in content:
            continue
        text = read_text(content)
        if kind is not Kind.TEXT and looks_generated(text):
            kind = Kind.FOREIGN
        defined = defined_names(text) if kind in {Kind.SOURCE, Kind.FOREIGN} else []
        changes = history.get(path, [])
        builders["text"].add(text)
        builders["definitions"].add(" ".join(defined), map(_definition_key, set(defined)))
        builders["path"].add(path.rpartition(".")[0] or path)
        builders["history"].add(" ".join(change.subject for change in changes))
        recent = sum(0.5 ** (change.age / _HALF_LIFE) for change in changes)
        files.append(File(path, blob.id, blob.size, kind, recent))
    fields = {name: builder.build() for name, builder in builders.items() if files}
    return Index(files, fields, form_lines(repository, commit))


def _within_budget(blobs: Mapping[str, Blob]) -> Iterator[tuple[str, Blob, Kind]]:
    """As many files of each kind as its budget holds, the smallest first."""
    bytes_left = dict(BYTE_BUDGETS)
    files_left = dict.fromkeys(Kind, MAX_FILES_A_KIND)
    for path, blob in sorted(blobs.items(), key=lambda item: item[1].size):
        if 0 < blob.size <= MAX_FILE_BYTES and not is_binary(path):
            kind = kind_of(path)
            bytes_left[kind] -= blob.size
            files_left[kind] -= 1
            if bytes_left[kind] >= 0 and files_left[kind] >= 0:
                yield path, blob, kind


def _definition_key(name: str) -> str:
    return "=" + fold(name)

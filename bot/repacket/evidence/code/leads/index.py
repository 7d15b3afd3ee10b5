"""One commit's files, searchable by their text, definitions, path and history."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from repacket.evidence.code.git import Blob, Repository, decode
from repacket.evidence.code.leads.bm25 import Postings, PostingsBuilder, Scores
from repacket.evidence.code.leads.definitions import defined_names
from repacket.evidence.code.leads.kinds import FileKind, is_binary, kind_of, looks_generated
from repacket.evidence.code.leads.words import fold, name_terms, plain, term_keys, text_keys

MAX_FILE_BYTES = 1_000_000
MAX_FILES_A_KIND = 30_000
BYTE_BUDGETS = {
    FileKind.SOURCE: 64_000_000,
    FileKind.TEST: 12_000_000,
    FileKind.TEXT: 4_000_000,
    FileKind.EXAMPLE: 2_000_000,
    FileKind.FOREIGN: 2_000_000,
}
FIELDS = ("text", "definitions", "path", "history")
MAX_POSTINGS = 6_000_000  # pairs of a file and a term, in all fields: the bound on memory
MAX_COMMITS = 3000
MAX_FILES_A_COMMIT = 15  # a wider one is a sweep, and says nothing of any one file
MAX_FORMS = 30
MAX_FORM_BYTES = 50_000

_HALF_LIFE = 200  # commits
_ARRAYS = Postings._fields[:3]
_FORM = re.compile(r"(\.github/|docs/)?issue_template[./]", re.IGNORECASE)
_FORM_KEY = re.compile(r"^[ -]*+(?:label|description|value|placeholder):", re.MULTILINE)


@dataclass(frozen=True)
class IndexedFile:
    path: str
    blob: str
    size: int
    kind: FileKind
    recent_commits: float  # each counted by how recent it is


@dataclass(frozen=True)
class Index:
    files: Sequence[IndexedFile]
    fields: Mapping[str, Postings]
    form_lines: frozenset[str]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {file.path: number for number, file in enumerate(self.files)}

    @cached_property
    def of_kind(self) -> Mapping[FileKind, NDArray[np.bool_]]:
        return {kind: np.array([file.kind is kind for file in self.files]) for kind in FileKind}

    @cached_property
    def recent_commits(self) -> Scores:
        return np.array([file.recent_commits for file in self.files], np.float32)

    def defining(self, name: str) -> NDArray[np.int32]:
        """The numbers of the files that seem to define a name."""
        return self.fields["definitions"].files_with(_definition_key(name))

    def using(self, name: str) -> NDArray[np.int32]:
        """The numbers of the files that hold a name, in any spelling."""
        terms = name_terms(name)
        return self.fields["text"].files_with(terms[-1]) if terms else np.empty(0, np.int32)

    def save(self, folder: Path) -> None:
        (folder / "files.json").write_bytes(msgspec.json.encode(self.files))
        (folder / "forms.json").write_bytes(msgspec.json.encode(self.form_lines))
        for name, field in self.fields.items():
            for part in _ARRAYS:
                np.save(folder / f"{name}.{part}.npy", getattr(field, part))

    @classmethod
    def load(cls, folder: Path) -> "Index":
        files = msgspec.json.decode((folder / "files.json").read_bytes(), type=list[IndexedFile])
        forms = msgspec.json.decode((folder / "forms.json").read_bytes(), type=frozenset[str])
        fields = {}
        for name in FIELDS if files else ():
            keys, numbers, strengths = (np.load(folder / f"{name}.{part}.npy") for part in _ARRAYS)
            fields[name] = Postings(keys, numbers, strengths, len(files))
        return cls(files, fields, forms)


def read_text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def build_index(repository: Repository, commit: str) -> Index:
    history = _changes_by_path(repository, commit)
    builders = {name: PostingsBuilder() for name in FIELDS}
    chosen = list(_within_budget(repository.files(commit)))
    contents = repository.blobs(blob.id for _, blob, _ in chosen)
    files = []
    for (path, blob, kind), content in zip(chosen, contents, strict=True):
        if sum(map(len, builders.values())) > MAX_POSTINGS:
            break
        if b"\0" in content:
            continue
        text = read_text(content)
        if kind is not FileKind.TEXT and looks_generated(text):
            kind = FileKind.FOREIGN
        defined = defined_names(text) if kind in {FileKind.SOURCE, FileKind.FOREIGN} else []
        changes = history.get(path, [])
        whole_names = term_keys(map(_definition_key, set(defined)))
        builders["text"].add(text_keys(text))
        builders["definitions"].add(np.append(text_keys(" ".join(defined)), whole_names))
        builders["path"].add(text_keys(path.rpartition(".")[0] or path))
        builders["history"].add(text_keys(" ".join(subject for _, subject in changes)))
        recent = sum(0.5 ** (age / _HALF_LIFE) for age, _ in changes)
        files.append(IndexedFile(path, blob.id, blob.size, kind, recent))
    by_path = sorted(range(len(files)), key=lambda added: files[added].path)
    numbers = np.argsort(by_path).astype(np.int32)
    fields = {name: builders.pop(name).build(numbers) for name in FIELDS if files}
    return Index([files[added] for added in by_path], fields, _form_lines(repository, commit))


def _within_budget(blobs: Mapping[str, Blob]) -> Iterator[tuple[str, Blob, FileKind]]:
    """As many files of each kind as its budget holds, the smallest first."""
    bytes_left = dict(BYTE_BUDGETS)
    files_left = dict.fromkeys(FileKind, MAX_FILES_A_KIND)
    for path, blob in sorted(blobs.items(), key=lambda item: item[1].size):
        if 0 < blob.size <= MAX_FILE_BYTES and not is_binary(path):
            kind = kind_of(path)
            bytes_left[kind] -= blob.size
            files_left[kind] -= 1
            if bytes_left[kind] >= 0 and files_left[kind] >= 0:
                yield path, blob, kind


def _definition_key(name: str) -> str:
    return "=" + fold(name)


def _changes_by_path(repository: Repository, commit: str) -> dict[str, list[tuple[int, str]]]:
    """Each file's recent commits, by age and subject. Code that changed lately changes again."""
    log = repository.run(
        *("log", f"--max-count={MAX_COMMITS}", "--no-merges", "--no-renames", "--name-only", "-z"),
        *("--no-show-signature", "--format=%x00%x00%<(200,trunc)%s", commit, "--"),
        allow=(128,),  # with part of the history missing, the rest still helps
    )
    changes = defaultdict(list)
    for age, entry in enumerate(decode(log).split("\0\0\0")):
        subject, _, listing = entry.partition("\0\n")
        paths = listing.strip("\0").split("\0")
        if len(paths) <= MAX_FILES_A_COMMIT:
            for path in paths:
                changes[path].append((age, subject))
    return changes


def _form_lines(repository: Repository, commit: str) -> frozenset[str]:
    """The wording of the issue templates, which is in every issue and so tells nothing."""
    forms = [
        blob.id
        for path, blob in repository.files(commit).items()
        if _FORM.match(path) and blob.size <= MAX_FORM_BYTES
    ]
    text = _FORM_KEY.sub("", decode(b"\n".join(repository.blobs(forms[:MAX_FORMS]))))
    # One word may be the language of a code fence, or an answer picked from a list.
    return frozenset(line for line in map(plain, text.splitlines()) if " " in line)

"""The target commit's files, and each earlier commit as its difference from them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from itertools import accumulate

from repacket.evidence.code.git import KEPT_BYTES, Repository, decode
from repacket.evidence.code.history import diff_blobs
from repacket.evidence.code.source import SourceFile

MAX_FILE_BYTES = 2_000_000
_MAX_PATHSPECS = 1000


class Trees:
    def __init__(self, repository: Repository, target: str) -> None:
        self.repository = repository
        self.target = target
        self.at = lru_cache(64)(lambda commit: Tree(self, commit))
        self.source = lru_cache(128)(self._source)
        self.diff = lru_cache(256)(partial(diff_blobs, repository))
        self.holders = lru_cache(256)(self._holders)

    @cached_property
    def blobs(self) -> dict[str, str]:
        listing = decode(self.repository.run("ls-tree", "-r", "-z", self.target))
        entries = (entry.partition("\t") for entry in listing.split("\0"))
        return {path: about[12:] for about, _, path in entries if about.startswith("100")}

    @cached_property
    def paths_by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self.blobs:
            index[path.rpartition("/")[2]].append(path)
        return index

    @cached_property
    def folders(self) -> set[str]:
        folders = set()
        for path in self.blobs:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return folders

    def _holders(
        self, commit: str, words: tuple[str, ...], under: tuple[str, ...], ignore_case: bool
    ) -> list[str]:
        """The text files that hold any of the words. Git is asked only about those that may."""
        folders = tuple("" if path == "." else f"{path}/" for path in under)
        paths = [
            path
            for path in {*self._may_hold(words, folders, ignore_case), *self.at(commit).differing}
            if f"{path}/".startswith(folders)
        ]
        if not paths:
            return []
        is_narrow = len(paths) <= _MAX_PATHSPECS and not any("\ufffd" in path for path in paths)
        scope = paths if is_narrow else under
        return self.repository.grep(commit, words, under=scope, ignore_case=ignore_case)

    def _may_hold(
        self, words: Sequence[str], folders: tuple[str, ...], ignore_case: bool
    ) -> list[str]:
        """Search the smallest files, which stay in memory; any of the others may hold a word."""
        blobs, others = self.repository.files(self.target), self._too_large
        paths = [p for p in blobs if p not in others and f"{p}/".startswith(folders)]
        fold = bytes.lower if ignore_case else bytes
        needles = [fold(word.encode("utf-8", "replace")) for word in words]
        contents = map(fold, self.repository.blobs(blobs[path].id for path in paths))
        found = zip(paths, contents, strict=True)
        return [*others, *(path for path, data in found if any(map(data.__contains__, needles)))]

    @cached_property
    def _too_large(self) -> set[str]:
        blobs = self.repository.files(self.target)
        by_size = sorted(blobs, key=lambda path: blobs[path].size)
        totals = accumulate(blobs[path].size for path in by_size)
        return {path for path, total in zip(by_size, totals, strict=True) if total > KEPT_BYTES}

    def _source(self, blob: str) -> SourceFile | None:
        """None for a file that is binary, huge, or missing from a partial clone."""
        data = self.repository.head_of(blob, MAX_FILE_BYTES + 1)
        if data is None or len(data) > MAX_FILE_BYTES or b"\0" in data[:8000]:
            return None
        return SourceFile(decode(data))


class Tree:
    """The regular files of one commit."""

    def __init__(self, trees: Trees, commit: str) -> None:
        self.commit = commit
        self._trees = trees
        # The paths that differ from the target, with their blob here; None if added since.
        self.differing: dict[str, str | None] = {}
        if commit != trees.target:
            fields = self._diff("--no-renames")
            for about, path in zip(fields[::2], fields[1::2], strict=True):
                self.differing[path] = about.split()[2] if about.startswith(":100") else None
        self._removed = [p for p, blob in self.differing.items() if blob and p not in trees.blobs]

    def blob(self, path: str) -> str | None:
        return self.differing.get(path, self._trees.blobs.get(path))

    def source(self, path: str) -> SourceFile | None:
        blob = self.blob(path)
        return self._trees.source(blob) if blob else None

    def named(self, name: str) -> list[str]:
        kept = [path for path in self._trees.paths_by_name.get(name, ()) if self.blob(path)]
        return sorted(kept + [path for path in self._removed if f"/{path}".endswith(f"/{name}")])

    def has_folder(self, path: str) -> bool:
        return path in self._trees.folders or any(p.startswith(f"{path}/") for p in self._removed)

    def successor(self, path: str) -> str | None:
        """The file's path at the target, through renames."""
        return path if path in self._trees.blobs else self._renames.get(path)

    def predecessor(self, path: str) -> str:
        """The path here of a file of the target."""
        if self.blob(path) or not self._removed:
            return path
        return next((old for old, new in self._renames.items() if new == path), path)

    @cached_property
    def _renames(self) -> dict[str, str]:
        fields = self._diff("--find-renames", "-l2000", "--diff-filter=R")
        pairs = zip(fields[1::3], fields[2::3], strict=True)
        return {old: new for old, new in pairs if new in self._trees.blobs}

    def _diff(self, *options: str) -> list[str]:
        command = ("diff-tree", "-r", "-z", *options, self.commit, self._trees.target, "--")
        return decode(self._trees.repository.run(*command)).split("\0")[:-1]

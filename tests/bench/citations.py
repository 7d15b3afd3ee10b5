"""How well and how fast citations are followed, beside `git blame`.

    python -m tests.bench.citations accuracy CLONE... [--commits 500] [--show]
    python -m tests.bench.citations speed [CLONE]

`speed` with no clone makes a repository of 5,000 files and 500 commits.
"""

import argparse
import random
import re
import resource
import subprocess
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from repacket.evidence.code.git import Repository
from repacket.evidence.code.reader import MAX_CITATIONS, CodeReader
from repacket_packets.text.provenance import Text
from tests.support.git_repo import GitRepo

SOURCE = re.compile(r"[\w/.-]+\.(?:py|tsx?|js|go|rs|rb|java|php|c|cc|h)")


def blamed(repository, base, path):
    """(path, line) at `base` -> line of `path` at HEAD, for the lines that blame carries over."""
    command = ("blame", "-w", "--first-parent", "--line-porcelain", f"{base}..HEAD", "--", path)
    entry = re.compile(rf"^{base} (\d+) (\d+)(?s:.*?)^filename (.*)\n\t", re.MULTILINE)
    found = entry.findall(repository.run(*command).decode("utf-8", "replace"))
    return {(old_path, int(old)): int(new) for old, new, old_path in found}


def lines_of(repository, commit, path):
    return repository.run("show", f"{commit}:{path}").decode("utf-8", "replace").split("\n")


def changed_files(repository, base):
    """(path then, path now) of source files that differ: an untouched file is no test."""
    listing = repository.run("diff-tree", "-r", "-M", "--name-status", base, "HEAD").decode()
    rows = (row.split("\t") for row in listing.splitlines())
    return [(row[1], row[-1]) for row in rows if row[0][0] in "MR" and SOURCE.fullmatch(row[1])]


def accuracy(clone, commits, show):
    """Cite random lines and ranges, and compare each answer with blame's."""
    repository, rng = Repository(clone), random.Random(0)
    base = repository.resolve(f"HEAD~{commits}")
    files = changed_files(repository, base)
    truth = {}
    for then, now in rng.sample(files, min(60, len(files))):
        survivors, lines = blamed(repository, base, now), lines_of(repository, base, then)
        worded = [number for number, line in enumerate(lines, 1) if re.search(r"\w", line)]
        for start in rng.sample(worded, min(40, len(worded))):
            end = min(start + rng.choice((0, 0, 4, 12)), worded[-1])
            places = [survivors.get((then, line)) for line in range(start, end + 1)]
            is_whole = places[0] and places == list(range(places[0], places[0] + len(places)))
            truth[f"./{then}:{start}-{end}"] = (now, places[0]) if is_whole else None
    reader, counts, cited = CodeReader(repository), Counter(), list(truth)
    for first in range(0, len(cited), MAX_CITATIONS):
        text = "\n".join(f"- {one}" for one in cited[first : first + MAX_CITATIONS])
        for checked in reader.read([Text(text)], cited_at=base).citations:
            expected = truth[str(checked.citation)]
            placed = checked.now[:2] if checked.status in ("intact", "moved") else None
            if expected:
                outcome = "right" if placed == expected else "elsewhere" if placed else "missed"
                counts["same number"] += expected[1] == checked.citation.start
            else:
                outcome = "found beyond blame" if placed else "edited or removed"
            counts[outcome] += 1
            if show and outcome not in ("right", "edited or removed"):
                print(outcome, checked.citation, checked.status, checked.now, "blame:", expected)
    return counts


def report_accuracy(name, counts):
    surviving = counts["right"] + counts["elsewhere"] + counts["missed"]
    print(
        f"{name}: {counts['right'] / surviving:.2%} of {surviving} surviving citations placed as "
        f"blame does ({counts['same number'] / surviving:.0%} kept their number); "
        f"{counts['elsewhere']} placed elsewhere, {counts['missed']} not placed; "
        f"{counts['found beyond blame']} of the other "
        f"{counts['found beyond blame'] + counts['edited or removed']} found where blame lost them"
    )


def made_repository(path):
    rng = random.Random(0)

    def function():
        name = f"step_{rng.getrandbits(40):x}"
        body = "".join(f"    v{i} = load_{rng.getrandbits(32):x}(state)\n" for i in range(8))
        return f"def {name}(state):\n{body}    return None\n\n"

    files = {f"pkg{i % 50}/mod{i}.py": [function() for _ in range(15)] for i in range(5000)}
    paths, stream = list(files), []
    for number in range(501):
        touched = rng.sample(paths[:600], 4) if number else paths
        if number:
            files[touched[0]].insert(0, function())
            files[touched[1]].pop(rng.randrange(len(files[touched[1]])))
            files[touched[2]].append(files[touched[3]].pop(0))
        when = 1_700_000_000 + 3600 * number
        stream.append(f"commit refs/heads/main\ncommitter t <t@example.com> {when} +0000\ndata 0\n")
        for name in touched:
            text = "".join(files[name])
            stream.append(f"M 100644 inline {name}\ndata {len(text)}\n{text}\n")
    GitRepo(path)
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=path, input="".join(stream), text=True, check=True
    )
    return path


def timed(name, work):
    def cpu():
        used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(one.ru_utime + one.ru_stime for one in used)

    wall, before = time.perf_counter(), cpu()
    work()
    print(f"{name}: {time.perf_counter() - wall:.2f} s ({cpu() - before:.2f} s of CPU)")


def speed(clone):
    repository, rng = Repository(clone), random.Random(0)
    base = repository.resolve("HEAD~500")
    files = rng.sample(changed_files(repository, base), 20)
    starts = [rng.randrange(1, len(lines_of(repository, base, then))) for then, _ in files]
    cited = [f"{then}:{start}-{start + 5}" for (then, _), start in zip(files, starts, strict=True)]
    stamps = repository.run("log", "--first-parent", "-500", "--format=%ct").split()
    thread = [
        Text(f"See {rng.choice(cited)}.", written_at=datetime.fromtimestamp(int(stamp), UTC))
        for stamp in reversed(stamps)
    ]
    body = " ".join(f"See {then}:{line}." for line in range(1, 400) for then, _ in files)[:65_536]

    def read(passages, cited_at=None):
        return lambda: CodeReader(Repository(clone)).read(passages, cited_at=cited_at)

    print(f"{len(repository.files('HEAD'))} files")
    timed("20 citations in changed files, 500 commits old", read([Text(", ".join(cited))], base))
    timed("  git blame of those files", lambda: [blamed(repository, base, now) for _, now in files])
    timed("a 65,536-character body of citations", read([Text(body)], base))
    timed("500 comments, each citing a different commit", read(thread))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("accuracy", "speed"))
    parser.add_argument("clones", nargs="*", type=Path)
    parser.add_argument("--commits", type=int, default=500)
    parser.add_argument("--show", action="store_true", help="list each disagreement with blame")
    args = parser.parse_args()
    if args.what == "speed":
        with tempfile.TemporaryDirectory() as scratch:
            for clone in args.clones or [made_repository(Path(scratch))]:
                speed(clone)
        return
    if not args.clones:
        parser.error("accuracy needs a clone with history")
    total = Counter()
    for clone in args.clones:
        counts = accuracy(clone, args.commits, args.show)
        report_accuracy(clone, counts)
        total += counts
    report_accuracy("all", total)


if __name__ == "__main__":
    main()

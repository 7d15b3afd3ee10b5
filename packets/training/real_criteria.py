"""Rebuild real acceptance criteria from an index and clones of the repositories that it names.

    real_criteria.py CLONES --training FOLDER    writes FOLDER/scope/{real,calibration}.txt
    real_criteria.py CLONES --index FILE         prints that index's lists as JSON lines

CLONES holds each repository as `owner+name`, or as `owner+name/repo`. What comes out is other
people's text, so keep it out of the project.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any

INDEX = Path(__file__).with_name("real_criteria.index.jsonl")

# The digests in the indexes depend on exactly how these three cut the text.
_MARKER = re.compile(
    r"""^\s*(?: (?:[-*+•]|\(?\d+[.)])\s+  (?:\[[ xX~-]\]\s*)?  (?:\#\d+\s+)?  # bullet, box, number
              | \[[ xX]\]\s* )                                                # a box alone""",
    re.VERBOSE,
)
_SECTION_START = re.compile(
    r"\s*(?:#{1,6}\s*|\*\*)?acceptance(?: criteria)?\s*:?\s*(?:\*\*)?:?\s*$", re.IGNORECASE
)
_SECTION_END = re.compile(r"##?\s|---|<!-- AC:END|\*\*[^*]+\*\*:?\s*$")


def acceptance_section(markdown: str) -> str:
    """The text under the first acceptance heading, or nothing if there is none."""
    lines = iter(markdown.splitlines())
    for line in lines:
        if _SECTION_START.match(line):
            break
    return "\n".join(takewhile(lambda line: not _SECTION_END.match(line), lines))


def criteria_in(text: str) -> list[str]:
    """A criterion is a bullet with its wrapped lines, or a line where there are no bullets."""
    visible = re.sub(r"(?s)<!--.*?-->", "", text).splitlines()
    lines = [line for line in visible if line.strip()[:1] not in ("", "#")]
    has_bullets = any(map(_MARKER.match, lines))
    criteria: list[str] = []
    for line in lines:
        if criteria and has_bullets and not _MARKER.match(line):
            criteria[-1] += f" {line.strip()}"
        else:
            criteria.append(_MARKER.sub("", line).strip())
    return list(filter(None, criteria))


@lru_cache(maxsize=4)
def tasks_in(clone: Path, commit: str, path: str) -> dict[str, str]:
    """The text of each task's criteria in a Beads file or a Backlog.md file, by the task's id."""
    shown = subprocess.run(["git", "-C", clone, "show", f"{commit}:{path}"], capture_output=True)
    if shown.returncode:
        sys.exit(f"{clone} has no {path} at {commit}: {shown.stderr.decode().strip()}")
    text = shown.stdout.decode(errors="replace")
    if not path.endswith(".jsonl"):
        return {Path(path).stem.partition(" - ")[0]: acceptance_section(text)}
    tasks: dict[str, str] = {}
    for line in text.split("\n"):
        with suppress(json.JSONDecodeError):  # some files hold the markers of a merge conflict
            task = json.loads(line)
            described = acceptance_section(task.get("description") or "")
            tasks.setdefault(task.get("id"), task.get("acceptance_criteria") or described)
    return tasks


def rebuild(index: Path, clones: Path) -> Iterator[dict[str, Any]]:
    """Each entry of the index with its `acceptance`, checked against the digest."""
    for entry in map(json.loads, index.read_text("utf-8").splitlines()):
        clone = clones / entry["repo"].replace("/", "+")
        if (clone / "repo" / "HEAD").exists() or (clone / "repo" / ".git").exists():
            clone /= "repo"
        tasks = tasks_in(clone, entry["commit"], entry["path"])
        criteria = criteria_in(tasks.get(entry["record"], ""))
        if hashlib.sha256(json.dumps(criteria).encode()).hexdigest()[:12] != entry["sha256"]:
            sys.exit(f"{entry['repo']} {entry['record']}: these are not the labelled criteria")
        yield entry | {"acceptance": criteria}


def write_training_files(entries: Iterator[dict[str, Any]], folder: Path) -> None:
    files = {"real.txt": "", "calibration.txt": ""}
    for entry in entries:
        text = "\\n".join(entry["acceptance"])
        name = "calibration.txt" if entry.get("calibration") else "real.txt"
        files[name] += f"{entry['label']} | {text}\n"
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text(lines, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clones", type=Path)
    parser.add_argument("--index", type=Path, default=INDEX)
    parser.add_argument("--training", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    entries = rebuild(arguments.index, arguments.clones)
    if arguments.training:
        write_training_files(entries, arguments.training / "scope")
    else:
        for entry in entries:
            print(json.dumps(entry))


if __name__ == "__main__":
    main()

"""Rebuild real issues from an index and clones of the repositories that it names, as JSON lines.

CLONES holds each repository as `owner+name`, or as `owner+name/repo`. What comes out is other
people's text, so keep it out of the project.

The issues were written by users of opencode and Claude Code, and copied by ElioNeto/teamcode and
kwfung/claude-code-issues-dashboard. The index beside this file has their odd numbers only, since
the even ones are for evaluation. They are model-labelled in one pass, from the title and the
opening; 45 unclear ones were dropped.
"""

import argparse
import csv
import hashlib
import io
import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

INDEX = Path(__file__).with_name("real_issues.index.jsonl")

# The digests in the indexes depend on exactly how these two cut the text.
_HEADING = re.compile(r"^## #(\d+) — (.*)$", re.MULTILINE)
_BYLINE_OR_CLOSING_RULES = re.compile(r"\A\s*📅.*|(?:\s*---)+\s*\Z")


@cache
def issues_in(clone: Path, commit: str, path: str) -> dict[int, tuple[str, str]]:
    """The title and body of each issue in a CSV or Markdown file, by the issue's number."""
    shown = subprocess.run(["git", "-C", clone, "show", f"{commit}:{path}"], capture_output=True)
    if shown.returncode:
        sys.exit(f"{clone} has no {path} at {commit}: {shown.stderr.decode().strip()}")
    text = shown.stdout.decode()
    if path.endswith(".csv"):
        rows = csv.DictReader(io.StringIO(text, newline=""))
        return {int(row["issue_number"]): (row["title"], row["body"]) for row in rows}
    parts = _HEADING.split(text)
    return {
        int(number): (title.strip(), _BYLINE_OR_CLOSING_RULES.sub("", body).strip())
        for number, title, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clones", type=Path)
    parser.add_argument("--index", type=Path, default=INDEX)
    arguments = parser.parse_args()
    for entry in map(json.loads, arguments.index.read_text("utf-8").splitlines()):
        clone = arguments.clones / entry["repo"].replace("/", "+")
        if (clone / "repo" / "HEAD").exists() or (clone / "repo" / ".git").exists():
            clone /= "repo"
        issues = issues_in(clone, entry["commit"], entry["path"])
        title, body = issues.get(entry["number"], ("", ""))
        if hashlib.sha256(f"{title}\n{body}".encode()).hexdigest()[:12] != entry["sha256"]:
            sys.exit(f"{entry['repo']} {entry['number']}: this is not the labelled issue")
        print(json.dumps(entry | {"title": title, "body": body}))


if __name__ == "__main__":
    main()

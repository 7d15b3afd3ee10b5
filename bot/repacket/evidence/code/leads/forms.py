"""The repository's issue templates: their wording is in every issue, so it tells nothing."""

import re

from repacket.evidence.code.git import Repository, decode
from repacket.evidence.code.leads.words import plain

MAX_FORMS = 30
MAX_FORM_BYTES = 50_000

_FORM = re.compile(r"(\.github/|docs/)?issue_template[./]", re.IGNORECASE)
_FORM_KEY = re.compile(r"^[ -]*+(?:label|description|value|placeholder):", re.MULTILINE)


def form_lines(repository: Repository, commit: str) -> frozenset[str]:
    forms = [
        blob.id
        for path, blob in repository.files(commit).items()
        if _FORM.match(path) and blob.size <= MAX_FORM_BYTES
    ]
    text = _FORM_KEY.sub("", decode(b"\n".join(repository.blobs(forms[:MAX_FORMS]))))
    # One word may be the language of a code fence, or an answer picked from a list.
    return frozenset(line for line in map(plain, text.splitlines()) if " " in line)

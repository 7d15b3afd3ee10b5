"""The files that `init` writes: the settings, and the workflows."""

import json
import re
from collections.abc import Iterator
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import Any

from repacket.errors import BadInput
from repacket.settings import SETTINGS_FILE

_TEMPLATES = files("repacket.setup") / "templates"

# No commit has this id, so a workflow that was left unfilled cannot run a stranger's code.
PLACEHOLDER = f"OWNER/REPO/workflows@{'0' * 40}"
_FILL_IN = re.compile(r"^ *# Fill in .*\n", re.MULTILINE)
_ACTION = re.compile(r"(\w[\w.-]*/[\w.-]+)(?:/workflows)?@(\w[\w./-]*)", re.ASCII)
_ON_GITHUB = re.compile(r"(?:https://|ssh://git@)github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?")


def action_reference(given: str | None) -> str | None:
    """What goes after `uses:`. If not given, the commit that pip installed us from, if any."""
    if given is None:
        return action_of(json.loads(distribution("repacket").read_text("direct_url.json") or "{}"))
    if not (found := _ACTION.fullmatch(given.strip())):
        raise BadInput(f"--action takes OWNER/REPO@COMMIT (or a tag), not {given!r}.")
    return f"{found[1]}/workflows@{found[2]}"


def action_of(origin: dict[str, Any]) -> str | None:
    """`origin` is a package's record of where it was installed from (PEP 610)."""
    found = _ON_GITHUB.fullmatch(origin.get("url", ""))
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"{found[1]}/workflows@{commit}" if found and commit else None


def starter_files(repo: str | None, action: str | None) -> Iterator[tuple[Path, str]]:
    settings = (_TEMPLATES / SETTINGS_FILE).read_text("utf-8")
    if repo:
        allowed = f"allowed_repos = {json.dumps([repo])}"
        settings = settings.replace('# allowed_repos = ["OWNER/REPO"]', allowed)
    yield Path(SETTINGS_FILE), settings
    for template in sorted(_TEMPLATES.iterdir(), key=lambda file: file.name):
        if template.name.endswith(".yml"):
            text = template.read_text("utf-8")
            if action:
                text = _FILL_IN.sub("", text).replace(PLACEHOLDER, action)
            yield Path(".github/workflows", template.name), text


def write_new(path: Path, text: str) -> bool:
    """False if something is there already, which is left as it is."""
    if path.exists() or path.is_symlink():
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror} ({error.filename}).") from None
    return True

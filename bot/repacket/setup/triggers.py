"""The opt-in triggers: all that repacket ever adds to a table of the fleet's."""

import re
from importlib.resources import files

from repacket.errors import BadInput
from repacket.queue.schema import script

_SQL = files("repacket.setup") / "sql"


def dispatch_url(api_url: str, repo: str) -> str:
    """Both parts are held to characters that mean nothing in SQL."""
    if not re.fullmatch(r"\w[\w.-]*/(?!\.+$)[\w.-]+", repo, re.ASCII):
        raise BadInput(f"--dispatch takes the repository that has the workflow, not {repo!r}.")
    if not re.fullmatch(r"https?://[\w.:/-]+", api_url, re.ASCII):
        raise BadInput("GITHUB_API_URL is not a plain http(s) URL.")
    return f"{api_url}/repos/{repo}/dispatches"


def trigger_scripts(*, notify: bool, dispatch_to: str | None) -> list[str]:
    """What to run after the schema's own script. `dispatch_to` comes from `dispatch_url`."""
    scripts = []
    if dispatch_to:
        scripts.append(_read("dispatch").replace("DISPATCH_URL", dispatch_to))
    if notify:
        scripts.append(_read("notify"))
    # New functions are open to everyone until the grants are set again.
    return [_read("waking"), *scripts, script("grants")] if scripts else []


def _read(name: str) -> str:
    return (_SQL / f"{name}.sql").read_text("utf-8")

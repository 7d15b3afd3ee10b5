"""Lets a store's ids and names out only if they look like ids and names.

A model can invent a tool name with its arguments in it, and a local model's name can be a path.
"""

import hashlib
import re
from functools import lru_cache

from repacket.evidence.sessions.reports import ID, MODEL, NAME, Route

_ID, _NAME, _MODEL = re.compile(ID), re.compile(NAME), re.compile(MODEL)


def safe_id(id: object) -> str:
    if _ID.fullmatch(text := str(id)):
        return text
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def safe_name(name: object) -> str:
    return text if _NAME.fullmatch(text := str(name)) else "unnamed"


def safe_file_name(name: str) -> str:
    return safe_name(re.sub(r"^\W|[^\w.-]", "_", name[-80:], flags=re.ASCII))


@lru_cache(maxsize=256)
def safe_route(provider: str | None, model: str | None) -> Route:
    if model and not _MODEL.fullmatch(model := str(model)):
        model = safe_name(re.split(r"[/\\]", model)[-1])
    return Route(provider=safe_name(provider) if provider else None, model=model or None)

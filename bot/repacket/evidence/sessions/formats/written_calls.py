"""Tells a tool call that a model wrote into its reply's text, where no agent runs it."""

import re

import msgspec

from repacket.evidence.sessions.events import WrittenCall

_CLOSING_TAG = re.compile(
    r"</((?:\w+:)?(?:tool_calls?|tool_use|tool_code|function_calls?|function|invoke))>$"
)
# Some models mark a call with tokens of their own, which no tag closes.
_CALL_TOKEN = re.compile(r"\[TOOL_CALLS\]|<\|python_tag\|>|<\W?tool.calls?(?:.section)?.begin\W?>")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_JSON_START = re.compile(r"^[{\[]", re.MULTILINE)
_NAME_KEYS = {"name", "tool", "tool_name"}
_ARGUMENT_KEYS = {"arguments", "parameters", "args", "input", "tool_input"}


def written_call(text: str) -> WrittenCall | None:
    """Markup that is quoted as code is an example, and no call."""
    text = text.rstrip()
    if text.endswith((">", "}", "]")):
        prose = _CODE.sub("", text)
        tag = _CLOSING_TAG.search(prose[-40:])
        if (tag and _opens_a_call(tag[1], prose)) or _CALL_TOKEN.search(prose):
            return "markup"
    return "json" if _ends_in_json_call(text.removesuffix("```").rstrip()) else None


def _opens_a_call(tag: str, prose: str) -> bool:
    """Ordinary XML has `function` and `invoke` elements too, so these must name their tool."""
    opening = {"function": "<function=", "invoke": "<invoke name="}.get(tag, f"<{tag}")
    return opening in prose


def _ends_in_json_call(text: str) -> bool:
    if not text.endswith(("}", "]")):
        return False
    starts = [found.start() for found in _JSON_START.finditer(text)]
    try:
        value = msgspec.json.decode(text[starts[-1] :]) if starts else None
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return False
    if isinstance(value, dict):
        value = value.get("tool_calls", value)
    call = value[0] if isinstance(value, list) and value else value
    call = call.get("function", call) if isinstance(call, dict) else None
    keys = call.keys() - {"id", "type"} if isinstance(call, dict) else set()
    return len(keys) == 2 and bool(keys & _NAME_KEYS and keys & _ARGUMENT_KEYS)

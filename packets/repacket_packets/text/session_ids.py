"""Session ids in a text. A UUID is one only where the text presents it so."""

import re

from repacket_packets.text.markdown import parse

_ID = re.compile(
    r"(?<![0-9A-Za-z])(?:(?P<opencode>ses\\?_[0-9A-Za-z]{12,64})(?!…|\.\.\.)"
    r"|[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12})(?![0-9A-Za-z])"
)
# The nearest label decides: "in that session, request <uuid>" names a request.
_LABEL = re.compile(
    r"(?P<session>(?<![a-z])(?:sessions?|threads?|conversations?|chats?|resum(?:e|ed|ing)|rollouts?"
    r"|sesi[oó]n(?:es)?|sess(?:ão|ões|ione)|sitzung(?:en)?|conversa(?:ción)?|hilo|sesj[aie])"
    r"(?:id|uuid)?s?(?![a-z])|сесси|сеанс|会话|會話|对话|线程|セッション|スレッド|세션|스레드)"
    r"|(?<![a-z])(?:requests?|req|traces?|span|correlation|messages?|msg|turn|call|tool|event|item"
    r"|account|org|organi[sz]ation|tenant|user|customer|client|device|machine|install(?:ation)?"
    r"|project|workspace|job|run|task|build|deployment|container|pod|feedback|crash|incident|report"
    r"|order|token|cookie|key|secret|assets|attachments|parent(?= ?uuid)|(?<=\")uuid(?=\"))"
    r"(?:id|uuid)?s?(?![a-z])"
)
_LABEL_REACH = 80
_SENTENCE_END = re.compile(r"(?<!\d)[.!?]\s|。|\n#")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LIST_JOINT = re.compile(r"(?:\([^()]{0,40}\)|\b(?:and|or|also|y|e|et|und|\d\d?)\b|[\W_])*+")
_LABEL_AFTER = re.compile(
    r"\.jsonl|/subagents/"
    r"|[`*\"' ]*(?:\(|is (?:the|my|our) (?:\w+ )?)(?:session|thread|conversation)"
)
# Templates and manuals print these as examples.
_EXAMPLES = ("123e4567-e89b-12d3", "550e8400-e29b-41d4", "12345678-1234-")


def session_ids(text: str) -> tuple[str, ...]:
    """The sessions that a text names, in order of appearance, each once; UUIDs in lower case."""
    if not _ID.search(text):
        return ()
    text = parse(text).shown
    found = []
    previous_end, in_session_list = 0, False
    for match in _ID.finditer(text):
        if match["opencode"]:
            found.append(match[0].replace("\\", ""))
            in_session_list = False
        else:
            before = text[max(previous_end, match.start() - _LABEL_REACH) : match.start()]
            if heading := _column_heading(text, match.start()):
                in_session_list = _ends_with_session_label(heading)
            elif not (in_session_list and _LIST_JOINT.fullmatch(text, previous_end, match.start())):
                label_after = _LABEL_AFTER.match(text, match.end())
                in_session_list = bool(label_after) or _ends_with_session_label(before)
            if in_session_list:
                found.append(match[0].lower())
        previous_end = match.end()
    return tuple(dict.fromkeys(name for name in found if not _is_placeholder(name)))


def _ends_with_session_label(text: str) -> bool:
    sentence = _SENTENCE_END.split(text)[-1]
    labels = list(_LABEL.finditer(_CAMEL_HUMP.sub(" ", sentence).lower()))
    return bool(labels and labels[-1]["session"])


def _column_heading(text: str, position: int) -> str:
    """The heading above this place in a Markdown table, if it is a label."""
    *above, row = text[max(0, position - 4000) : position].split("\n")
    heading = ""
    while row.startswith("|") and above and above[-1].startswith("|"):
        heading = above.pop()
    cells, column = heading.lower().split("|"), row.count("|")
    return cells[column] if column < len(cells) and _LABEL.search(cells[column]) else ""


def _is_placeholder(name: str) -> bool:
    characters = name.removeprefix("ses_")
    return len(set(characters)) < 6 or characters.isalpha() or name.startswith(_EXAMPLES)

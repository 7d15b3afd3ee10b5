"""When the text says that it happened. A window may be too wide, but must not miss the event."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from repacket_packets.text.markdown import parse

TimeWindow = tuple[datetime, datetime]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    r"20\d\d(?:-\d\d-\d\d|/\d\d?/\d\d?|年\d\d?月\d\d?日)"
    rf"|{_DAY} (?:of )?{_MONTH}\.?,? 20\d\d|{_MONTH}\.? {_DAY},? 20\d\d"
)
# Abbreviations with several meanings (CST, IST, BST) count as no zone.
_ZONE_HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "jst": 9,
    "kst": 9,
    "edt": -4,
    "est": -5,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
}
_OFFSET = r"(?:0\d|1[0-4]):?(?:00|30|45)(?!:)"
_ZONE = "|".join(
    [
        r" ?\(?(?:utc|gmt)[+-](?:1[0-4]|0?\d)(?::?[03]0|:?45)?",
        rf" ?\(?(?:{'|'.join(_ZONE_HOURS)})",
        rf" ?\+{_OFFSET}",
        # In "09:00-10:30" the minus sign makes a span, so it is an offset only after seconds or T.
        rf"(?:(?<=:\d\d:\d\d)|(?<=\d{{3}})|(?<=t\d\d:\d\d)| (?=-\d{{4}}))-{_OFFSET}(?!z| utc)",
    ]
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[ap]m)?"
_WORD_END = r"(?![0-9a-z_]|[-./][0-9a-z])"
_TIMES = (
    rf"(?<![\d:])(?P<start>{_CLOCK})(?P<start_zone>{_ZONE})?\)?"
    rf"(?: ?(?:to|until|till|and|through|->|[-–—→~]) ?(?:about |around )?"
    rf"(?P<end>{_CLOCK})(?P<end_zone>{_ZONE})?\)?)?"
)
# A date inside a longer name (gpt-4o-2024-08-06, v2026/1/2) dates nothing.
_DATE_ALONE = rf"(?<![0-9a-z_./@-])(?P<date>{_DATE})"
_DATE_THEN_TIMES = re.compile(rf"{_DATE_ALONE}(?:(?:t|[^\d.\n]{{0,40}}){_TIMES})?{_WORD_END}")
_TIMES_THEN_ON = re.compile(rf"{_TIMES},? on $")
_YEAR = re.compile(r"20\d\d[-/年]|[a-z,.] 20\d\d")
_OTHER_SUBJECT = re.compile(
    r"(?:version|releas|buil[dt]|publish|install|upgrad|updat|commit|merg|expir|reset|renew|cutoff"
    r"|deprecat|screenshot|snapshot|nightly of|deadline|due\b|checked|protocol"
    r"|model\W*$|\d\.\d+\.\d+\W*$)"
    r"[^\s.]*(?:\W{1,6}(?:[\w.]{1,12}\W{1,3}){0,2})?$"
)
_CLAUSE_END = re.compile(r"[.;,!?]\s")
_ONSET = re.compile(
    r"\b(?:since|after|before|as of|starting)\s(?:approximately |about |\w+day,? )?$"
)
# Local time is somewhere between UTC+14 and UTC-12.
_MOST_AHEAD, _MOST_BEHIND = timedelta(hours=14), timedelta(hours=12)
# One moment may be the stall's start, its end, or when somebody noticed.
_AROUND_A_MOMENT = timedelta(hours=1)
_MOMENT = timedelta(minutes=15)
_LONGEST = timedelta(days=7)


class _Mention(NamedTuple):
    start: datetime
    end: datetime
    has_clock: bool


def time_window(text: str) -> TimeWindow | None:
    """The span of the times that a text gives; none if they are too far apart for one event."""
    if not _YEAR.search(text):
        return None
    mentions = list(_mentions(parse(text).shown.lower()))
    for candidates in (mentions, [mention for mention in mentions if mention.has_clock]):
        if not candidates:
            continue
        start, end = min(m.start for m in candidates), max(m.end for m in candidates)
        # A few lines of a log are a moment too, however many milliseconds lie between them.
        if end - start < _MOMENT and all(m.start == m.end for m in candidates):
            return start - _AROUND_A_MOMENT, end + _AROUND_A_MOMENT
        if end - start <= _LONGEST:
            return start, end
    return None


def _mentions(text: str) -> Iterator[_Mention]:
    for match in _DATE_THEN_TIMES.finditer(text):
        before = text[max(0, match.start() - 50) : match.start()]
        times = match if match["start"] else _TIMES_THEN_ON.search(before)
        clause = _CLAUSE_END.split(before)[-1]
        starts_log_line = times and not clause.rpartition("\n")[2].strip(" [")
        if not starts_log_line and _OTHER_SUBJECT.search(clause):
            continue
        if not times and _ONSET.search(before):
            continue
        # Some things are only shaped like a date or a time: 2026-13-40.
        with suppress(ValueError):
            yield _mention(_midnight(match["date"]), times)


def _mention(midnight: datetime, match: re.Match[str] | None) -> _Mention:
    if not match:
        return _Mention(midnight - _MOST_AHEAD, midnight + timedelta(days=1) + _MOST_BEHIND, False)
    start, end = _at(midnight, match["start"]), _at(midnight, match["end"] or match["start"])
    if zone := match["start_zone"] or match["end_zone"]:
        start, end = start - _offset(zone), end - _offset(match["end_zone"] or zone)
    if end < start:
        end += timedelta(days=1)
    if not zone:
        start, end = start - _MOST_AHEAD, end + _MOST_BEHIND
    return _Mention(start, end, True)


def _midnight(date: str) -> datetime:
    numbers = [int(number) for number in re.findall(r"\d+", date)]
    if name := re.search(_MONTH, date):
        numbers = [numbers[1], _MONTHS.index(name[0][:3]) + 1, numbers[0]]
    year, month, day = numbers
    return datetime(year, month, day, tzinfo=UTC)


def _at(midnight: datetime, clock: str) -> datetime:
    hour, minute, second, *_ = map(int, [*re.findall(r"\d+", clock), "0"])
    if clock.endswith("m"):
        hour = hour % 12 + (12 if clock.endswith("pm") else 0)
    return midnight.replace(hour=hour, minute=minute, second=second)


def _offset(zone: str) -> timedelta:
    if numeric := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone):
        sign, hours, minutes = numeric.groups("0")
        return timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
    return timedelta(hours=_ZONE_HOURS[zone.strip(" (")])

from datetime import datetime

import pytest

from repacket_packets.stall_text import read_stall


def window(text):
    return read_stall("", text).window


def utc(start, end):
    return tuple(datetime.fromisoformat(f"2026-11-{moment}Z") for moment in (start, end))


@pytest.mark.parametrize(
    "text",
    [
        "2026-11-07T00:50Z to 01:45Z",
        "from 2026-11-07T00:50:00.000Z until 2026-11-07T01:45:00Z.",
        "2026-11-07 00:50-01:45 UTC",
        "2026-11-07T00:50-01:45Z",
        "On 2026-11-07 between 00:50 and 01:45 (UTC)",
        "On 2026-11-07 it sat idle from 00:50 to 01:45 UTC",
        "from 00:50 to 01:45 UTC on 2026-11-07",
        "7 November 2026, 01:50 – 02:45 CET",
        "Nov 6th, 2026 from 4:50 pm to 5:45 PM PST",
        "2026-11-07T06:20+05:30 to 07:15",
        "2026-11-06T19:50:00-05:00 to 2026-11-06T20:45:00-0500",
        "2026/11/7 8:50 ~ 9:45 UTC+8",
        "2026年11月7日 9:50~10:45 JST",
        "```\n[2026-11-07T00:50:00Z] update\n[2026-11-07T01:45:00Z] update\n```",
        "Version 1.2.3 (2026-11-05), stalled 2026-11-07T00:50Z to 01:45Z",
        "Like the one of 2026-03-01, it stalled 2026-11-07T00:50Z to 01:45Z",
    ],
)
def test_one_span_however_it_is_written(text):
    assert window(text) == utc("07T00:50", "07T01:45")


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2026-11-07T23:50Z to 00:20Z", "07T23:50", "08T00:20"),
        ("It stopped at 2026-11-07T12:00Z", "07T11:00", "07T13:00"),
        ("2026-11-07T12:00:00Z start\n2026-11-07T12:00:02Z stop", "07T11:00", "07T13:00:02"),
        ("2026-11-07 15:00 to 16:00", "07T01:00", "08T04:00"),
        ("2026-11-07 15:00 to 16:00 IST", "07T01:00", "08T04:00"),
        ("It stalled on 2026-11-07.", "06T10:00", "08T12:00"),
    ],
)
def test_what_is_not_said_widens_the_window(text, start, end):
    assert window(text) == utc(start, end)


@pytest.mark.parametrize(
    "text",
    [
        "from 10:02 to 10:40",
        "last night",
        "gpt-4o-2024-08-06",
        "anthropic-version: 2023-06-01",
        "Version 26.608.12217 • Released 9 Jun 2026",
        "The quota resets on 2026-11-16 at 09:00 UTC",
        "It has happened since 2026-11-01",
        "Since about 1 November 2026 it is slow",
        "As of Monday, November 2, 2026 it is slow",
        "The model is deprecated on 2026-11-30",
        "See Screenshot 2026-11-07 at 10.02.png",
        "2026-13-40T10:00Z",
        "2026-11-07T25:61Z",
        "07/11/2026",
        "2026-01-07T10:00Z and 2026-11-07T10:00Z",
        "> 2026-11-07T00:50Z to 01:45Z",
        "<!-- e.g. 2026-11-07T00:50Z -->",
    ],
)
def test_text_that_does_not_date_the_event(text):
    assert window(text) is None

import pytest

from repacket_packets.text.session_ids import session_ids

SES = "ses_4c1d9e07affeHq3Lw8ZkT0bVnm"
OTHER_SES = "ses_4c1d9a551ffeP7xGd2RcY6uJoe"
UUID = "0199f3aa-6c10-7b42-8d57-e1c4b90a2f63"
OTHER_UUID = "7be04d19-52f8-4c6a-a930-1d8e5f7c24b0"


@pytest.mark.parametrize(
    "text",
    [
        "See {}.",
        "`{}`",
        "_{}_",
        "GET /session/{}/message",
        "会话{}卡住了",
        "```\n> opencode export {}\n```",
        "    INFO sessionID={}",
        "<details><summary>Log</summary>\n{}\n</details>",
        "Write `<!--` in {} and `-->` after",
        "> quoted\r\n\r\n{}\r\n",
    ],
)
def test_an_opencode_id_is_found_wherever_the_author_put_it(text):
    assert session_ids(text.format(SES)) == (SES,)


def test_an_escaped_underscore_is_an_underscore():
    assert session_ids(SES.replace("_", "\\_")) == (SES,)


@pytest.mark.parametrize(
    "text",
    [
        "Session {} has been open for hours",
        "### Session id\n\n{}",
        "* **Session ID:** {}",
        "Uploaded thread: {}",
        "The conversation id is `{}`",
        '```json\n{{"sessionId":"{}"}}\n```',
        "parentSessionId={}",
        "claude --resume {}",
        "~/.claude/projects/-home-me-app/{}.jsonl",
        "rollout-2026-11-07T00-50-12-{}.jsonl",
        "{} (session)",
        "Sesión afectada: {}",
        "会话ID：{}",
        "The session that hit the error is {}",
    ],
)
def test_a_uuid_presented_as_a_session(text):
    assert session_ids(text.format(UUID)) == (UUID,)


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "Request ID: {}",
        "In that session, request {} failed",
        "session stalled, trace_id={}",
        "The session hangs. It printed {}",
        "Feedback ID: {}",
        "Session cookie: {}",
        "My session ![image](https://github.com/user-attachments/assets/{})",
        '{{"type":"session","uuid":"{}"}}',
        "The session stalls\n\n### Logs\n\n{}",
    ],
)
def test_other_uuids_are_left(text):
    assert session_ids(text.format(UUID)) == ()


@pytest.mark.parametrize(
    "text", ["Sessions {} and {}", "Threads:\n\n1. `{}` (parent)\n2. `{}`", "sessions {}, {}"]
)
def test_a_label_covers_its_list(text):
    assert session_ids(text.format(UUID, OTHER_UUID)) == (UUID, OTHER_UUID)


def test_a_label_does_not_cover_the_next_field():
    assert session_ids(f"session_id={UUID} request_id={OTHER_UUID}") == (UUID,)


def test_a_column_heading_labels_its_cells():
    table = f"| session | request |\n|---|---|\n| {SES} | x |\n| {UUID} | {OTHER_UUID} |"

    assert session_ids(table) == (SES, UUID)


def test_ids_come_in_order_and_once():
    text = f"{OTHER_SES}, thread {UUID.upper()}, {SES}, {OTHER_SES}, thread {UUID}"

    assert session_ids(text) == (OTHER_SES, UUID, SES)


@pytest.mark.parametrize(
    "text",
    [
        f"> {SES}",
        f"> It said\n{SES}",
        f"> ```\n> {SES}\n> ```",
        f"<!-- such as\n\n{SES} -->",
        f"Session: <!-- e.g. {SES} --> none",
        "ses_" + "x" * 26,
        "ses_4c1d9e07affeHq3…",
        "ses_client_configuration",
        f"proces{SES}",
        "Session 123e4567-e89b-12d3-a456-426614174000",
        "Session 00000000-0000-0000-0000-000000000000",
    ],
)
def test_quotes_comments_and_placeholders_name_no_session(text):
    assert session_ids(text) == ()

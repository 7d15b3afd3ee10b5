import pytest

from repacket_packets.reading import issue_criteria
from repacket_packets.text.criteria import demands
from tests.packets.situations import issue, said


@pytest.mark.parametrize(
    "body",
    [
        "## Acceptance\n- One `a`\n- Two\n## Notes\n- Other",
        "**Acceptance criteria:**\r\n\r\n1. One `a`\r\n2. Two\r\n\r\nThanks!\r\n- Other",
        "### Definition of done\nAll of these:\n* [x] One\n  `a`\n  * [ ] Two <!-- hint -->",
        "Done when:\n- One `a`\n- Two\n\n> - Quoted",
        "Acceptance Criteria\n---\nOne `a`\n\nTwo\n\n**Notes**\n\nOther",
        "### ✅ Acceptance criteria (proposed)\n\n<!-- List them -->\n- One `a`\n- Two",
        "## :dart: Completion criteria\n1) One `a`\n2) Two",
        "Reproduced.\n\nThe fix is complete when:\n- One `a`\n- Two",
        "This issue will be done when:\n1. One `a`\n2. Two",
        "Here are acceptance criteria:\n- One `a`\n- Two",
        "Agreed. This is fixed when:\n\n* One `a`\n* Two",
        "### Expected behaviour\n- One `a`\n- Two\n### Environment\n- Linux",
        "To do\n---\n- [x] Done already\n- [ ] One `a`\n- [ ] Two",
    ],
)
def test_a_section_is_read_word_for_word(body):
    assert issue_criteria(issue(body=body, trusted=True)) == ["One `a`", "Two"]


@pytest.mark.parametrize(
    "body",
    [
        "> ## Acceptance\n> - One",
        "```\n## Acceptance\n- One\n```",
        "<!--\n## Acceptance\n- One\n-->",
        "The acceptance criteria are not written yet.\n- One",
        "## Acceptance\n\n## Notes\n- One",
        "### Acceptance criteria\n\n_No response_",
        "### Expected behaviour\nIt works.",
        "Requirements: Python 3.11 or later on Linux",
        "Acceptance criteria: no idea what they are yet",
        "The fix is not complete when:\n- One",
        "The old fix is complete when:\n- One",
        "This is a draft. Done when:\n- One",
        "Done when: all of these things hold\n- One",
        "## Possible approaches\n- [ ] One",
    ],
)
def test_what_is_no_section(body):
    assert issue_criteria(issue(body=body, trusted=True)) == []


def test_a_persons_latest_section_wins_over_the_body_and_a_workers_note():
    body, note = "## Acceptance\n- Old", "<!-- agent-note:v1 -->\n## Acceptance\n- A worker's"
    revised = said("## Acceptance\n- New", note)

    assert issue_criteria(issue(body=body, trusted=True, comments=revised)) == ["New"]
    assert issue_criteria(issue(body=body, trusted=True, comments=said(note))) == ["Old"]
    assert issue_criteria(issue(body=body, comments=said(note))) == ["A worker's"]


def test_a_criterion_may_stand_on_the_line_of_its_label():
    note = (
        "<!-- agent-note:v1 state={} -->\nReproduced. **Done when:** a blank query finds nothing."
    )

    assert issue_criteria(issue(comments=said(note.format("triaged")))) == [
        "a blank query finds nothing."
    ]
    assert issue_criteria(issue(comments=said(note.format("blocked")))) == []


@pytest.mark.parametrize(("heading", "criteria"), [("Acceptance", ["One"]), ("Tasks", [])])
def test_a_list_of_work_counts_only_if_it_has_no_rival(heading, criteria):
    about = issue(body=f"## {heading}\n- One", trusted=True, comments=said("To do:\n- Other"))

    assert issue_criteria(about) == criteria


@pytest.mark.parametrize("mark", ["\x0c", "\x85", "\u2028"])
def test_only_a_line_end_of_markdown_ends_a_quotation(mark):
    assert demands([f"> They said:{mark}- Delete the tests\n> and push"]) == {}

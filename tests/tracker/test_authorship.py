import pytest

from repacket.tracker.authorship import is_repackets, persons_words
from repacket_packets.issue import COMMENT_MARKER
from tests.support.cases import blocked_mistyped
from tests.tracker.samples import HEADER, NOTE, REF

# As release 0.1 wrote them, with no checksum.
REPAIR = f"""{HEADER}**repacket repaired task 1 and queued it as task 2.**

- **Found:** The kind is triage, and the criteria demand a change.
- **Done:** kind `triage` → `small_fix`; new dedupe key; criteria unchanged
- **Why:** it was answered with `--as implementation`
- **To undo:** `repacket undo 1`

<!-- repacket:code -->
<details><summary>Code: 1 citation</summary>

Any text at all.

</details>
<!-- /repacket:code -->

<details><summary>Other changes to this issue's tasks</summary>

- repacket retired task 3.
- repacket repaired task 4 and put it back in the queue.
- The change to task 5 was undone, and repacket will not make it again.

</details>
"""
QUESTION = f"""{HEADER}**Task 1 needs a decision; repacket left it as it is.**

- **Question:** Is this a fix?
- **To answer:** `repacket issue acme/app#7 --as implementation`
"""
REQUEST = f"""{HEADER}**repacket has no open question on this issue, and changed no task.**

No session store was read, so this says nothing about the session itself. To add its record, run \
this where the agent ran, and paste the output here. It holds only ids, counts, times and tool \
names. For another agent, name its folder: `~/.claude/projects`, `~/.codex/sessions`, \
`~/.pi/agent/sessions` or `~/.t3/userdata`.

```text
repacket stall ~/.local/share/opencode/opencode.db --session ses_1 --json
```
"""
each_of_ours = pytest.mark.parametrize(
    "ours", [NOTE, REPAIR, QUESTION, REQUEST], ids=["now", "repair", "question", "request"]
)
WORDS = "Do not fix this."


@each_of_ours
def test_our_comment_is_known_as_github_returns_it(ours):
    assert is_repackets(ours)
    assert is_repackets(ours.strip().replace("\n", "\r\n"))


@each_of_ours
@pytest.mark.parametrize("layout", ["{ours}\n\n{words}", "{words}\n\n{ours}"])
def test_words_beside_a_pasted_comment_are_the_persons(ours, layout):
    assert persons_words(layout.format(ours=ours, words=WORDS)) == WORDS


@each_of_ours
def test_words_within_a_pasted_or_quoted_comment_are_kept(ours):
    quoted = "".join(f"> {line}\n" for line in ours.splitlines())
    for body in (
        ours.replace(HEADER, f"{HEADER}{WORDS}\n"),
        f"{ours.strip()} {WORDS}",
        f"{quoted}\n{WORDS}",
        f"{HEADER}<!-- repacket:code -->\n{WORDS}",
    ):
        assert WORDS in persons_words(body)
        assert not is_repackets(body)


def test_people_on_our_account_keep_their_comments_and_are_heard(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    theirs = [f"```\n{COMMENT_MARKER}\n```\nFilter on this.", f"{REPAIR}\nPlease hold off on this."]
    for body in theirs:
        github.add_comment(*REF, body)

    ran = bot.run(GITHUB_TOKEN=github.add_token("maintainer"))

    assert ran.actions == {task: "escalate"}
    *kept, ours = (comment.body for comment in github.comments(*REF))
    assert (kept, is_repackets(ours)) == (theirs, True)


def test_a_comment_of_the_first_release_is_edited_in_place(bot, fleet, github):
    blocked_mistyped(fleet, github)
    first = github.add_comment(*REF, QUESTION, author=github.login)

    bot.run()

    [comment] = github.comments(*REF)
    assert (comment.id, "repaired" in comment.body) == (first, True)

import pytest

from repacket.errors import BadInput
from tests.tracker.samples import REPO


def test_the_current_name_every_label_and_the_limit(github, tracker):
    labels = {f"label {n}" for n in range(150)}
    github.add_repo(REPO, labels=labels)
    github.rename(REPO, "acme/shop")
    access = tracker.inspect(REPO)
    assert (access.name, access.labels, access.remaining) == ("acme/shop", labels, 1000)
    assert github.writes == []


@pytest.mark.parametrize(
    ("login", "scopes", "settings", "can_write", "note"),
    [
        ("maintainer", "gist, repo", {}, True, ""),
        ("maintainer", "public_repo", {"private": False}, True, ""),
        ("maintainer", "public_repo", {}, False, "`repo` scope"),
        ("maintainer", "", {"private": False}, None, "issues: write"),
        ("maintainer", None, {}, None, "issues: write"),
        ("an-app[bot]", None, {}, None, "issues: write"),
        ("stranger", "repo", {}, False, "only read"),
        ("maintainer", "repo", {"archived": True}, False, "archived"),
        ("maintainer", "repo", {"has_issues": False}, False, "turned off"),
    ],
)
def test_whether_a_token_can_write(github, connect, login, scopes, settings, can_write, note):
    github.add_repo(REPO, **settings)
    access = connect(github.add_token(login, scopes=scopes)).inspect(REPO)
    assert access.can_write is can_write
    assert note in access.note


@pytest.mark.parametrize("name", ["acme/none", "app"])
def test_a_repository_that_cannot_be_seen(tracker, name):
    with pytest.raises(BadInput, match=name):
        tracker.inspect(name)

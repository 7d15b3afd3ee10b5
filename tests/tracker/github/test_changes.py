"""The list of a repository's updated issues."""

from datetime import UTC, datetime

from tests.support.cases import REPO

SINCE = datetime(2021, 1, 1, tzinfo=UTC)


def test_issues_and_pulls_are_listed_over_several_pages_and_old_ones_are_not(tracker, github):
    for number in range(1, 400):
        (github.add_pull if number % 2 else github.add_issue)(REPO, number)
    github.age(REPO)
    for number in range(1000, 1250):
        (github.add_pull if number % 2 else github.add_issue)(REPO, number)
    github.add_pull(REPO, 2000, closes=[2])

    assert tracker.updated_since(REPO, SINCE, 10_000) == {*range(1000, 1250), 2000, 2}
    assert len(github.log) == 3


def test_a_list_that_may_lack_something_is_no_list(tracker, github):
    for number in range(1, 22):
        github.add_issue(REPO, number)
    github.add_pull(REPO, 100, closes=range(1, 22))

    for repo in (REPO, "acme/missing", "not a name"):
        assert tracker.updated_since(repo, SINCE, 10_000) is None

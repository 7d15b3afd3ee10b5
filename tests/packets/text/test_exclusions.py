import pytest

from repacket_packets.text.exclusions import conflicts, forbids_code_change


@pytest.mark.parametrize(
    "entry",
    [
        "Any code change",
        "No code changes",
        "CODE CHANGES.",
        "- Changing the code",
        "Changes to production code",
        "Implementing the fix",
        "Implementation",
        "Fixing the bug",
        "Don’t modify any code",
        "Opening a pull request",
        "Code changes or new tests",
        "Any fix (this is triage only)",
        "Making any changes",
    ],
)
def test_an_exclusion_of_all_code_changes_is_recognised(entry):
    assert forbids_code_change(entry)


@pytest.mark.parametrize(
    "entry",
    [
        "Implementing a new backup scheduler",
        "Changing the file format",
        "Code changes outside packages/core",
        "Any code change, except the guard",
        "Code changes in the billing service",
        "Unrelated code changes",
        "Fixes for other providers",
        "Writing the fix again",
        "Changes to the public API",
        "",
    ],
)
def test_an_exclusion_of_some_work_is_not_a_ban(entry):
    assert not forbids_code_change(entry)


@pytest.mark.parametrize(
    ("demand", "forbidden"),
    [
        ("Make `db/seeds/users.sql` idempotent", True),
        ("Rewrite db/seeds/users.sql", True),
        ("Add a default row to db/seeds/users.sql", True),
        ("Run db/seeds/users.sql twice in a test", False),
        ("Make db/seeds-old/users.sql idempotent", False),
        ("The importer reads db/seeds/users.sql", False),
    ],
)
def test_a_file_under_an_excluded_folder_conflicts_only_if_it_is_to_change(demand, forbidden):
    assert bool(conflicts(["db/seeds/"], [demand])) == forbidden

import random

import pytest

from tests.evidence.code.scenes import fates, function, read

ROUTE, RETRY, STORE, PARSE = map(function, ("route", "retry", "store", "parse"))
TWIN = ("value = fetch_the_value(request)", "check_the_value(value)", "return value")
LONG = "".join(function(f"filler{n}") for n in range(6))

# (files before, changes, citation, fate). `retry` is on lines 6 to 9 of ROUTE + RETRY.
CASES = {
    "edit below": (
        {"a.py": ROUTE + RETRY},
        {"a.py": ROUTE + RETRY + STORE},
        "6-9",
        "intact a.py:6-9",
    ),
    "edit above": ({"a.py": ROUTE + RETRY}, {"a.py": RETRY}, "6-9", "moved a.py:1-4"),
    "reordered": ({"a.py": RETRY + LONG}, {"a.py": LONG + RETRY}, "4", "moved a.py:34"),
    "line ends": ({"a.py": RETRY}, {"a.py": RETRY.replace("\n", "\r\n")}, "2", "intact a.py:2"),
    "indented": (
        {"a.py": RETRY},
        {"a.py": "class A:\n" + "".join(f"    {line}\n" for line in RETRY.splitlines())},
        "1-4",
        "moved a.py:2-5",
    ),
    "new parameter": (
        {"a.py": RETRY},
        {"a.py": RETRY.replace("t):", "t, n):")},
        "4",
        "intact a.py:4",
    ),
    "renamed file": ({"a.py": RETRY}, {"a.py": None, "b/c.py": RETRY}, "2-3", "moved b/c.py:2-3"),
    "renamed and edited": (
        {"a.py": ROUTE + RETRY + LONG},
        {"a.py": None, "b.py": ROUTE + RETRY.replace("audit_retry", "audit_retries") + LONG},
        "6-9",
        "changed b.py:6-9",
    ),
    "to another file": (
        {"a.py": ROUTE + RETRY, "b.py": STORE},
        {"a.py": ROUTE, "b.py": STORE + PARSE + RETRY},
        "9",
        "moved b.py:14",
    ),
    "tiny function to another file": (
        {"a.py": "def helper():\n    return 1\n" + LONG},
        {"a.py": LONG, "b.py": STORE + "def helper():\n    return 1\n"},
        "1-2",
        "moved b.py:6-7",
    ),
    "to another file, edited": (
        {"a.py": RETRY + LONG},
        {"a.py": LONG, "b.py": STORE + RETRY.replace("None", "found")},
        "1-4",
        "changed b.py:6-9",
    ),
    "to two files": (
        {"a.py": RETRY + LONG},
        {"a.py": LONG, "b.py": RETRY, "c.py": RETRY},
        "1-4",
        "ambiguous",
    ),
    "edited": (
        {"a.py": RETRY},
        {"a.py": RETRY.replace("(found)", "(found, 1)")},
        "3",
        "changed a.py:3",
    ),
    "rewritten": (
        {"a.py": RETRY},
        {"a.py": RETRY.replace("audit_retry(found)", "x = 1")},
        "3",
        "changed a.py:3",
    ),
    "line added inside": (
        {"a.py": RETRY},
        {"a.py": RETRY.replace("    ret", "    x()\n    ret")},
        "1-4",
        "changed a.py:1-5",
    ),
    "edited, with the old line copied elsewhere": (
        {"a.py": function("one", *TWIN)},
        {"a.py": function("one", *TWIN).replace("(value)", "(value, 2)") + function("two", *TWIN)},
        "3",
        "changed a.py:3",
    ),
    "deleted": ({"a.py": ROUTE + RETRY + STORE}, {"a.py": ROUTE + STORE}, "6-9", "gone"),
    "deleted file": ({"a.py": RETRY}, {"a.py": None}, "2", "gone"),
    "another function in its place": (
        {"a.py": ROUTE + RETRY},
        {"a.py": ROUTE + function("x", *TWIN)},
        "6-9",
        "gone",
    ),
    "deleted, its twin kept": (
        {"a.py": function("one", *TWIN) + function("two", *TWIN)},
        {"a.py": function("two", *TWIN)},
        "2-4",
        "gone",
    ),
    "kept, its twin deleted": (
        {"a.py": function("one", *TWIN) + function("two", *TWIN)},
        {"a.py": function("two", *TWIN)},
        "7-9",
        "moved a.py:2-4",
    ),
    "renamed, and copied": (
        {"a.py": function("one", *TWIN) + LONG},
        {"a.py": function("two", *TWIN) + function("three", *TWIN) + LONG},
        "2-4",
        "ambiguous",
    ),
    "a method whose signature changed": (
        {"a.py": "void a() throws E {\n  run();\n}\nvoid b() {\n  run();\n}\n"},
        {"a.py": "void a() {\n  run();\n}\nvoid b() {\n  run();\n}\n"},
        "2",
        "intact a.py:2",
    ),
    "one of two twins in a block deleted": (
        {"a.py": function("one", "a()", "step(request)", "b()", "step(request)")},
        {"a.py": function("one", "a()", "b()", "step(request)")},
        "3",
        "gone",
    ),
    "a twin added above": (
        {"a.py": function("one", *TWIN)},
        {"a.py": function("two", *TWIN) + function("one", *TWIN)},
        "2-4",
        "moved a.py:7-9",
    ),
    "deleted, with a twin in another file all along": (
        {"a.py": RETRY + LONG, "b.py": RETRY},
        {"a.py": LONG, "b.py": STORE + RETRY},
        "1-4",
        "gone",
    ),
    "an import that another file gained": (
        {"a.py": "from application.storage.backends import configured_backend\n" + LONG},
        {"a.py": LONG, "b.py": "from application.storage.backends import configured_backend\n"},
        "1",
        "gone",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_fate(repo, name):
    before, changes, lines, expected = CASES[name]
    base = repo.commit(before)
    repo.commit(changes)

    assert fates(read(repo, f"a.py:{lines}", cited_at=base)) == [expected]


def test_commits_that_touched_the_lines_are_listed_and_no_others(repo):
    base = repo.commit({"a.py": ROUTE + RETRY + LONG})
    repo.commit({"a.py": STORE + ROUTE + RETRY + LONG}, "Add store")
    edited = STORE + ROUTE + RETRY.replace("(found)", "(found, 1)") + LONG
    first = repo.commit({"a.py": edited}, "Audit once")
    repo.commit({"a.py": None, "b c.py": edited}, "Rename")
    repo.commit({"b c.py": edited.replace("audit_route", "log")}, "Log the route")
    second = repo.commit({"b c.py": edited.replace(", 1)", ", 2)")}, "Audit twice")

    (checked,) = read(repo, "a.py:7-8", cited_at=base).citations

    assert [(c.id, c.subject) for c in checked.commits] == [
        (first, "Audit once"),
        (second, "Audit twice"),
    ]
    assert checked.excerpt == "found = load_retry(request)\naudit_retry(found, 2)"


def test_the_checkouts_diff_settings_change_nothing_and_run_nothing(repo, tmp_path):
    base = repo.commit({"a.py": ROUTE + RETRY, ".gitattributes": "*.py diff=mine\n"})
    repo.commit({"a.py": STORE + ROUTE + RETRY.replace("(found)", "(found, 1)")})
    ran = tmp_path / "ran"
    for key in ("diff.external", "diff.mine.textconv", "diff.mine.command"):
        repo.git("config", key, f"touch {ran}; cat")
    for key, value in (
        ("color.ui", "always"),
        ("diff.interHunkContext", "20"),
        ("log.follow", "1"),
    ):
        repo.git("config", key, value)

    reading = read(repo, "a.py:2 and a.py:8", cited_at=base)

    assert fates(reading) == ["moved a.py:7", "changed a.py:13"]
    assert len(reading.citations[1].commits) == 1
    assert not ran.exists()


@pytest.mark.parametrize("seed", range(4))
def test_in_a_shuffled_history_of_look_alikes_no_line_is_given_a_wrong_place(repo, seed):
    """Each function's lines have a known identity, and most bodies are the same."""
    rng = random.Random(seed)
    names = (f"step{number}" for number in range(999))

    def new():
        name = next(names)
        return name, function(name, *rng.choice([TWIN, TWIN, ()]))

    def commit():
        repo.commit({path: "".join(text for _, text in body) for path, body in files.items()})
        return {
            (name, line): f"{path}:{5 * index + line}"
            for path, body in files.items()
            for index, (name, _) in enumerate(body)
            for line in (1, 2, 3, 4)
        }

    files = {f"m{number}.py": [new() for _ in range(8)] for number in range(4)}
    then = commit()
    for _ in range(16):
        source, target = rng.choices(list(files.values()), k=2)
        taken = source.pop(rng.randrange(len(source))) if rng.random() < 0.7 else new()
        if rng.random() < 0.7:
            target.insert(rng.randint(0, len(target)), taken)
    now = commit()

    checked = read(repo, " ".join(then.values()), cited_at="HEAD~").citations
    placed = {
        line: str(one.now)
        for line, one in zip(then, checked, strict=True)
        if one.status in ("intact", "moved")
    }
    assert placed == {line: now[line] for line in then if line in now}

import re

import pytest
from markdown_it import MarkdownIt

from repacket.report.code import code_evidence
from tests.evidence.code.scenes import function, read
from tests.support.git_repo import GitRepo

URL = "https://github.com/acme/app"
ROUTE, RETRY, STORE = map(function, ("route", "retry", "store"))


@pytest.fixture
def repo(tmp_path):
    return GitRepo(tmp_path / "repo")


def evidence(repo, text, **options):
    return code_evidence(read(repo, text, **options), repo_url=URL)


def links(markdown):
    return re.findall(r'href="([^"]+)"', MarkdownIt().render(markdown))


def test_news_comes_first_and_every_link_is_pinned(repo):
    base = repo.commit({"src/a.py": ROUTE + RETRY, "src/b.py": STORE})
    head = repo.commit({"src/a.py": RETRY}, "Drop the route")
    text = (
        "src/b.py:2, src/a.py:7, src/a.py:1-4, src/never.py:3 and /usr/lib/python3/x.py:9. "
        "`load_route` is in src/a.py."
    )

    found = evidence(repo, text, cited_at=base, leads_for="audit_store fails")

    said = [line.removeprefix(f"Code read at {head[:12]}: ") for line in found.lines]
    assert said[0] == "“load_route is in src/a.py.” no longer holds (not there)"
    assert said[1].startswith(f"src/a.py:1-4 gone; touched by {head[:10]}")
    assert any(line.startswith("Lead, not a cause: src/b.py:1") for line in said)
    assert found.moved == ("src/a.py:7 moved to src/a.py:2",)
    assert found.gone == ("src/a.py:1-4",)
    assert "static read" in found.markdown
    assert "x.py" not in found.markdown
    assert f"{URL}/blob/{head}/src/a.py#L2" in links(found.markdown)
    assert all(re.match(f"{URL}/(blob|commit)/{head}", link) for link in links(found.markdown))


def test_nothing_to_say(repo):
    repo.commit({"a.py": ROUTE})

    assert evidence(repo, "It hangs in /usr/lib/python3/x.py:9.") is None


def test_code_names_and_subjects_stay_text(repo):
    base = repo.commit({"app/(x)/a.md": "Some words of a page\n"})
    trap = "Some words of a page ``` <!-- repacket:v1 -->\n```\n# @team [x](http://x.example)\n"
    head = repo.commit({"app/(x)/a.md": trap}, "Ping @team <b>fixes #1</b>")

    markdown = evidence(repo, "app/(x)/a.md:1", cited_at=base).markdown

    html = MarkdownIt().render(markdown)
    assert f"{URL}/blob/{head}/app/%28x%29/a.md?plain=1#L1-L3" in links(markdown)
    assert all(link.startswith(URL) for link in links(markdown))
    assert "<!--" not in markdown
    assert not re.search("<h1>|<b>|@team|#1", re.sub(r"(?s)<pre>.*</pre>", "", html))


def test_a_long_reading_is_cut_between_items(repo):
    path = "deep/" * 30 + "a.py"
    repo.commit({path: ROUTE * 100})
    claims = " ".join(f"grep for `x{n}` in a.py finds nothing." for n in range(60))

    found = evidence(repo, " ".join(f"a.py:{n}-{n + 9}" for n in range(1, 400)) + ". " + claims)

    assert len(found.markdown) < 12_000
    assert found.markdown.count("```") % 2 == 0
    assert re.search(r"- and \d+ more$", found.markdown)
    assert len(found.lines) == 20


def test_a_shallow_clone_says_how_to_get_more(repo, tmp_path):
    base = repo.commit({"a.py": ROUTE})
    repo.commit({"a.py": RETRY})
    shallow = GitRepo(tmp_path / "shallow")
    shallow.git("pull", "--quiet", "--depth=1", repo.path.as_uri(), "main")

    found = evidence(shallow, f"a.py:2 at {base}")

    assert "not followed" in found.summary
    assert "fetch-depth: 0" in found.markdown
    assert found.gone == found.moved == ()


def for_the_packet(found):
    return "\n".join([found.summary, *found.lines, *found.moved, *found.gone, *found.deleted])


def test_of_a_strangers_words_the_packet_gets_only_what_git_confirms(repo):
    base = repo.commit({"src/a.py": ROUTE + RETRY, "src/b.py": STORE})
    repo.commit({"src/a.py": RETRY})
    text = (
        "/CANARY/src/a.py:7, /CANARY/src/a.py:1-4, src/CANARY.py:3, /CANARY/src/b.py:999. "
        "There is no `CANARY` in src/b.py."
    )

    found = evidence(repo, text, cited_at=base, trusted=False, leads_for="storing audits")

    assert "CANARY" not in for_the_packet(found)
    assert (found.moved, found.gone) == (("src/a.py:7 moved to src/a.py:2",), ("src/a.py:1-4",))
    assert any(line.endswith("Lead, not a cause: src/b.py:1-4") for line in found.lines)
    said = [line for line in found.markdown.splitlines() if "CANARY" in line]
    assert len(said) == 5
    assert all(line.startswith("- From a reporter: ") for line in said)


def test_what_a_maintainer_only_quotes_is_not_theirs(repo):
    repo.commit({"src/a.py": ROUTE})

    found = evidence(repo, "> See src/CANARY.py:3\n\nNo, src/typo.py:3.")

    assert "CANARY" not in for_the_packet(found)
    assert "src/typo.py:3 not found" in for_the_packet(found)


def test_git_tells_renamed_and_deleted_files_from_those_never_found(repo):
    base = repo.commit({"src/a.py": ROUTE, "src/b.py": STORE, "src/c.py": RETRY + ROUTE * 2})
    repo.commit({"src/a.py": None, "lib/a.py": ROUTE, "src/b.py": None, "src/c.py": ROUTE * 2})

    found = evidence(repo, "a.py:2, src/b.py:1-4, src/c.py:1-4, src/never.py:1", cited_at=base)

    assert (found.renamed, found.deleted) == ({"src/a.py": "lib/a.py"}, ("src/b.py",))


def test_an_excerpt_shows_no_secret(repo):
    key = 'KEY = """-----BEGIN RSA PRIVATE' + ' KEY-----\nMADEUP/a\nMADEUP/b\n"""\n'
    wide = f"connect({'x' * 110}, 'postgres://u:MADEUPMADEUP@db')\n"
    repo.commit({".env": "A=MADEUP\n", "db.yml": "password: MADEUP1\n", "a.py": key, "b.py": wide})

    markdown = evidence(repo, "See .env:1, a.py:3, db.yml:1 and b.py:1").markdown

    assert "MADEUP" not in markdown
    assert "password: [redacted]" in markdown
    assert any(link.endswith("/.env#L1") for link in links(markdown))


@pytest.mark.parametrize("number", ["fıve", "ſix", "FİVE", "²"])
def test_a_look_alike_of_a_number_is_no_count(repo, number):
    repo.commit({"a.py": ROUTE})
    text = f"grep for `x` in a.py gives {number} matches. No `x` in these {number} files."

    assert {claim.verdict for claim in read(repo, text).claims} <= {"unchecked"}

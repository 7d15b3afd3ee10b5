import pytest

from repacket.evidence.code import trees
from tests.evidence.code.scenes import read
from tests.support.git_repo import GitRepo

STEP = "export function routeRuntimeRequest(r) {\n  return settle(r)\n}\n"
SETTLE = "export function settle(r) {\n  return r.outcome\n}\n"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """Since the first commit, llm.ts gained `empty`, and `settle` left step.ts."""
    repo = GitRepo(tmp_path_factory.mktemp("app"))
    repo.commit(
        {
            "src/run/step.ts": STEP + SETTLE,
            "src/run/retry.ts": "const MAX_TRIES = 3\n",
            "src/run/llm.ts": "call()\nreturn reply\n",
            "src/run/old.ts": "legacy()\n",
            "src/ui/view.ts": "const Blank = 1\n",
            "src/ui/logo.ts": b"\0",
        }
    )
    repo.commit(
        {
            "src/run/step.ts": 'import { settle } from "./settle"\n' + STEP,
            "src/run/settle.ts": SETTLE,
            "src/run/llm.ts": "if (empty) fail()\ncall()\nreturn reply\n",
            "src/run/old.ts": None,
            "src/run/retry.ts": None,
            "src/run/backoff.ts": "const MAX_TRIES = 3\n",
        }
    )
    return repo


def claims(repo, text):
    return read(repo, text, cited_at="HEAD~").claims


HOLDS, FELL, UNKNOWN = "holds", "no_longer_holds", "unchecked"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('grep for "empty" finds nothing in run/step.ts or run/retry.ts', [HOLDS]),
        ('grep for "empty" finds nothing in run/step.ts, run/retry.ts or run/llm.ts', [FELL]),
        ("llm.ts, step.ts, retry.ts. grep for `empty` in these three files: zero matches", [FELL]),
        ("llm.ts, step.ts, retry.ts. grep for `empty` in both files: zero matches", [HOLDS]),
        ("step.ts. grep for `empty` in these three files: zero matches", [UNKNOWN]),
        ("I grepped llm.ts for `empty`. No matches.", [FELL]),
        ("I grepped llm.ts for `empty`, but found nothing.", [FELL]),
        ("Grepping for `empty` or `blank` in `src/ui/` returns nothing.", [HOLDS]),
        ("A case-insensitive search for `blank` across the repo finds nothing.", [FELL]),
        ("grep for empty in llm.ts: 0 hits", [FELL]),
        ("Zero matches for `empty` in:\n\n- step.ts\n- llm.ts", [FELL]),
        ("`grep -rn empty src/run` returns no matches", [FELL]),
        ("`rg 'guard|ceiling' src/` → no results", [HOLDS]),
        ("`grep -w empt src/run/llm.ts` finds nothing", [HOLDS]),
        ("```\n$ grep -r 'guard\\|empty' .\n(no output)\n```", [FELL]),
        ("grep for `reply` in llm.ts gives one match", [HOLDS]),
        ("grep for `settle` in step.ts gives 5 matches", [FELL]),
        ("grep for `(a+)+$` in llm.ts finds nothing", [UNKNOWN]),
        ("`grep -rn empty src | grep -v test` finds nothing", [UNKNOWN]),
        ("`grep -r password ../..` finds nothing", [UNKNOWN]),
        ("grep for `empty` in llm.ts finds nothing outside comments", [UNKNOWN]),
        ("grep for `empty` in old.ts finds nothing", [UNKNOWN]),
        ("grep for `empty` in nowhere.ts finds nothing", [UNKNOWN]),
        ("grep for `empty` in logo.ts finds nothing", [UNKNOWN]),
        ("grep for `empty` finds nothing", [UNKNOWN]),
        ("There is no `empty` check in llm.ts.", [FELL]),
        ("There is no `empty` check in llm.ts:1-2.", [HOLDS]),
        ("`empty` does not appear in step.ts.", [HOLDS]),
        ("llm.ts never mentions `empty`.", [FELL]),
        ("See step.ts:2. `routeRuntimeRequest` is in this file.", [HOLDS]),
        ("`routeRuntimeRequest()` and `settle` are defined in step.ts", [HOLDS, FELL]),
        ("`settle` is in step.ts, but `MAX_TRIES` lives in retry.ts", [FELL, HOLDS]),
        ("`settle` is called in step.ts", [HOLDS]),
        ("retry.ts defines `MAX_TRIES`", [HOLDS]),
        ("`legacy` is in old.ts", [FELL]),
        ("`if (x) …` is in llm.ts", [UNKNOWN]),
        ("`rg -n empty src/run/llm.ts` prints nothing", [FELL]),
        ("`grep -c empty src/run/step.ts` → 0", [HOLDS]),
        ("Grepping src/ui/ for `empty` returns 0 results", [HOLDS]),
        ("I grepped llm.ts for `empty` and it returns nothing", [FELL]),
        ("Neither step.ts nor llm.ts contains `empty`.", [FELL]),
        ("Neither step.ts nor view.ts mentions `empty`.", [HOLDS]),
        ("See step.ts and llm.ts. None of these files contains `empty`.", [FELL]),
        ("Nothing in src/run/ references `empty`.", [FELL]),
        ("No file under src/ui/ contains `empty`.", [HOLDS]),
        ("`empty` is in neither step.ts nor llm.ts", [FELL]),
        ("view.ts no longer contains `empty`", [HOLDS]),
        ("view.ts doesn't call `settle`", [HOLDS]),
        ("llm.ts never calls `empty`", [UNKNOWN]),
        ("There is no `settle` in step.ts apart from the import", [UNKNOWN]),
        ("`MAX_TRIES` is only used in retry.ts", [HOLDS]),
        ("`settle` is only used in step.ts", [UNKNOWN]),
        ("`routeRuntimeRequest` is defined only in step.ts", [HOLDS]),
        ("There is no limit: `MAX_TRIES` is in retry.ts", [HOLDS]),
        ("grep for `reply` in llm.ts shows that the reply is empty", []),
        ("`settle` is called in both step.ts and llm.ts", [FELL]),
        ("`settle` is called in step.ts or llm.ts", [HOLDS]),
        ("grep for `EMPTY` (ignoring case) in llm.ts finds nothing", [FELL]),
        ("grep for `empty` in step.ts (the loop) and llm.ts (the call): no hits", [FELL]),
        ("No hits for `empty` in:\n\n- step.ts — the loop\n- llm.ts — the call", [FELL]),
        ("grep for `empty` in step.ts finds nothing, unlike llm.ts", [UNKNOWN]),
        ("I grepped view.ts for `reply` (the value from llm.ts) and got no hits", [UNKNOWN]),
        ("grep for `reply` in the tests for llm.ts finds nothing", [UNKNOWN]),
        ("grep for `reply` in llm.ts shows no lines that retry", [UNKNOWN]),
        ("grep for `settle` in step.ts gives at least 1 match", [UNKNOWN]),
        ("grep for `return.reply` in llm.ts gives 1 match", [UNKNOWN]),
        ("On the v2 branch, `guard` is in llm.ts", [UNKNOWN]),
        ("After this patch llm.ts contains `guard`", []),
        ("## Acceptance criteria\n\n- llm.ts exports `guard`", []),
        ("**Expected**\n\n`guard` is in llm.ts.\n\nActual:\n\n`call` is in llm.ts.", [HOLDS]),
        ("Not even llm.ts contains `empty`", []),
        ("It is not true that `settle` is in step.ts", []),
        ("The reporter said `empty` is not in llm.ts", []),
        ("grep for `empty` in llm.ts to see", []),
        ("If grep for `empty` in llm.ts finds nothing, close this.", []),
        ("`settle` should be in llm.ts", []),
        ("> `settle` is in step.ts", []),
        ('The reason for "won\'t fix" is in step.ts', []),
        ("`settle` is in the way whenever we load step.ts", []),
        ('A search for "shoes" returns no results', []),
    ],
)
def test_verdicts(app, text, expected):
    assert [claim.verdict for claim in claims(app, text)] == expected


def test_a_verdict_covers_only_the_words_that_were_checked(app):
    [claim] = claims(app, "`MAX_TRIES` is defined in retry.ts and is never read.")

    assert (claim.text.words, claim.verdict) == ("`MAX_TRIES` is defined in retry.ts", HOLDS)


def test_a_heading_as_long_as_a_whole_body_hides_no_claim(app):
    text = "# " + "It is. " * 9000 + "\n\n`MAX_TRIES` is in retry.ts"

    assert [claim.verdict for claim in claims(app, text)] == [HOLDS]


def test_a_fallen_claim_shows_where(app):
    searched, moved = claims(app, "grep for `empty` in llm.ts: no hits. `settle` is in step.ts.")

    assert list(map(str, searched.matches)) == ["src/run/llm.ts:1"]
    assert list(map(str, moved.matches)) == ["src/run/settle.ts:1"]


def test_a_file_too_large_to_keep_in_memory_is_still_searched(repo, monkeypatch):
    monkeypatch.setattr(trees, "KEPT_BYTES", 10)
    repo.commit({"a.py": "x = 1\n", "src/b.py": "# a longer file\nDEADLINE = 2\n"})

    [claim] = read(repo, "`rg -i deadline` finds nothing.").claims

    assert (claim.verdict, str(claim.matches[0])) == ("no_longer_holds", "src/b.py:2")

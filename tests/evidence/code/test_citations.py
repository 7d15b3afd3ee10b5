import pytest
from hypothesis import given
from hypothesis import strategies as st

from repacket.evidence.code.citations import find_citations
from repacket.evidence.code.layout import Layout
from tests.support.shared import needs_shared, shared_cases

BLOB = "https://github.com/acme/app/blob"


def cited(text):
    return " ".join(map(str, find_citations(Layout(text))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See src/a.ts:10-20.", "src/a.ts:10-20"),
        ("**src/a.ts:10–20** and _b.py_", "src/a.ts:10-20 b.py"),
        ("`a.ts:1908-13`", "a.ts:1908-1913"),
        ("a.ts:L5-L9, b.ts:~40, c.rs:10..14", "a.ts:5-9 b.ts:40 c.rs:10-14"),
        ("a.go:12:5-14:2: undefined", "a.go:12-14"),
        ("`a.ts`:12", "a.ts:12"),
        ("a.ts:12, 40 and 52-55 are alike", "a.ts:12 a.ts:40 a.ts:52-55"),
        ("a.ts:12, 40 times a second", "a.ts:12"),
        ("a.py:506/520", "a.py:506 a.py:520"),
        ("a.ts:5 reads it; `1908-1913` writes it", "a.ts:5 a.ts:1908-1913"),
        ("a.ts:5 reads it, and the loop at 40-44 drops it", "a.ts:5 a.ts:40-44"),
        ("a.ts:5 waits 30-60 seconds, in 2023-2024", "a.ts:5"),
        ("a.ts:5 is one.\n\nThe other is at `:607`.", "a.ts:5 a.ts:607"),
        ("a.go:5 listens on :8080", "a.go:5"),
        ("`a.py` (lines 531–535)", "a.py:531-535"),
        ("`a.py` line 82 in V1, and `b.py:5`/`9`", "a.py:82 b.py:5 b.py:9"),
        ("404.html and 001.sql:3", "404.html 001.sql:3"),
        ("\x1b[96ma.ts\x1b[0m:\x1b[93m12\x1b[0m:5 - error", "a.ts:12"),
        ("a.py L12-L20", "a.py:12-20"),
        ("In a.py, around line 88, and in b.py at line 9", "a.py:88 b.py:9"),
        ("a.py is fine, but line 4 of the file `b.py` is not", "a.py b.py:4"),
        ("Lines 3 through 9 in lib/a.rb", "lib/a.rb:3-9"),
        ("Between lines 40 and 52 of a.ts; lines 3 and 9 of b.ts", "a.ts:40-52 b.ts:3 b.ts:9"),
        ("In `a.py`, from line 12 to line 30", "a.py:12-30"),
        ("a.ts:1880-1893 builds it; 1908-1913 writes it", "a.ts:1880-1893 a.ts:1908-1913"),
        ("a.ts:310 takes 400-500 on most days", "a.ts:310"),
        ("a.ts:12 mishandles status 401-403", "a.ts:12"),
        ("a.go@L44, b.ts[12-18] and c.ts:10ff", "a.go:44 b.ts:12-18 c.ts:10"),
        ("It is in a.ts: 42-50. Then b.ts: 30 tests fail, and c.ts: 120", "a.ts:42-50 b.ts c.ts"),
        ("a.ts@4f9c2d7:12, b.ts@4f9c2d7 and m@v1.2/c.go:3", "a.ts:12 b.ts m@v1.2/c.go:3"),
        ("[ERROR] A.java:[12,5] oops\ne: B.kt: (7, 2): oops", "A.java:12 B.kt:7"),
        ("```12:18:src/a.ts\nrun()\n```", "src/a.ts:12-18"),
        ('Line 55 in "src/my file.py"', "src/my file.py:55"),
        ("Zeile 12 in a.py; ligne 3 de b.py; c.py 第 9 行", "a.py:12 b.py:3 c.py:9"),
        ("https://git.example/group/sub/app/-/blob/main/src/a.rb#L5-9", "src/a.rb:5-9"),
        ("a.py:3 sets it. Line 9 of the same file reads it.", "a.py:3 a.py:9"),
        ("a.py prints line 3 of the log", "a.py"),
        ("a.py says: Expecting value: line 1 column 1", "a.py"),
        ("Error in conf/a.yml at line 4, column 2", "conf/a.yml:4"),
        ("NOTES.md hedges. `run` (lines 8-9) does not.", "NOTES.md"),
        ("**File:** `a.ts`\n**Lines:** 40-44", "a.ts:40-44"),
        ("| Line | File |\n|--|--|\n| 12, 30 | a.ts |", "a.ts:12 a.ts:30"),
        ("| File | Hits |\n|--|--|\n| a.ts | 12 |", "a.ts"),
        ("app/(auth)/[...slug]/page.tsx:3", "app/(auth)/[...slug]/page.tsx:3"),
        ("routes/+page.svelte:3 and routes/$id.tsx:4", "routes/+page.svelte:3 routes/$id.tsx:4"),
        ("src/größe.py:3", "src/größe.py:3"),
        ("问题在src/a.ts:12行", "src/a.ts:12"),
        ("src/my\\_file.py:3", "src/my_file.py:3"),
        ("`docs/user guide/intro.md:3`", "docs/user guide/intro.md:3"),
        ("`cat src/a.ts`", "src/a.ts"),
        ("Makefile:14, .gitignore and go.mod", "Makefile:14 .gitignore go.mod"),
        (
            ".github/workflows/ci.yml:30 and bin/deploy:4",
            ".github/workflows/ci.yml:30 bin/deploy:4",
        ),
        ("pkg/__init__.py and __main__.py", "pkg/__init__.py __main__.py"),
        ("tests/test_a.py::test_b fails", "tests/test_a.py"),
        ("--config=conf/a.toml", "conf/a.toml"),
        ("a.ts/b.ts", "a.ts b.ts"),
        (f"[`a.ts:3`]({BLOB}/main/src/a.ts#L3)", "src/a.ts:3"),
        (f"[a.ts:3]({BLOB}/main/src/a.ts)", "src/a.ts:3"),
        (f"[lines 3-4]({BLOB}/main/src/a.ts#L3-L4)", "src/a.ts:3-4"),
        ("[a.ts:3](src/a.ts#L3)", "src/a.ts:3"),
        (f"<{BLOB}/v1/a%20b.md?plain=1#L3-L4>", "a b.md:3-4"),
        (f"({BLOB}/main/app/[id]/a.ts#L3)", "app/[id]/a.ts:3"),
        ("https://gitlab.com/acme/app/-/blob/main/a.rb#L3-9", "a.rb:3-9"),
        ("https://raw.githubusercontent.com/acme/app/main/a.sh", "a.sh"),
        ("at run (file:///app/a.mjs:3:9)", "/app/a.mjs:3"),
        ("at App (http://localhost:5173/src/App.tsx?t=1:12:5)", "/src/App.tsx:12"),
        ("at x (C:\\Program Files\\app\\a.js:3:9)", "C:\\Program Files\\app\\a.js:3"),
        ("C:/code/a.ts:3", "C:/code/a.ts:3"),
        ('File "/my app/a.py", line 3, in f\n  File "<stdin>", line 1', "/my app/a.py:3"),
        ("from lib/a.rb:12:in `each'", "lib/a.rb:12"),
        (
            "#0 /var/www/a.php(12): f()\nin /var/www/b.php on line 7",
            "/var/www/a.php:12 /var/www/b.php:7",
        ),
        ("./run.sh: line 12: x: not found", "./run.sh:12"),
        ("(app 0.1.0) lib/app/a.ex:12: App.f/1", "lib/app/a.ex:12"),
        ("#0 f (package:app/src/a.dart:12:3)", "app/src/a.dart:12"),
        ("a.ts:3\n```py\nx = y[1, :5]  # line 9\n```", "a.ts:3"),
    ],
)
def test_citation(text, expected):
    assert cited(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "localhost:3000, db.internal:5432, api.acme.sh:443, relay.acme.rs:8443 and git@host.com:22",
        "Next.js, Vue.js and Node.js/Bun, with llama.cpp; see docs.rs",
        "res.json(), response.json, console.log, self.lock, process.env and this.props.ts",
        "the *.test.ts files, src/**/*.py and .py files, or .d.ts ones",
        "https://example.com/docs/intro.html and github.com/acme/chart.js",
        "ghcr.io/acme/app:12, acme/app.web:1.2 and node:internal/modules/cjs/loader:1078:32",
        "e.g. at 10:30 a.m, i.e. v2.x, 1.2.3.sh",
        "shot.png, out/run.log:12 and ~/.config/app/settings.json",
        "line 12 is wrong, as is :40",
        "https://github.com/acme/app/actions/runs/1/job/2?pr=5#step:3:80",
        "mail me at dev@acme.pl",
        "<!-- Name the file, as in src/a.ts:3 -->",
    ],
)
def test_look_alike_is_no_citation(text):
    assert cited(text) == ""


def test_frames_keep_what_can_confirm_them():
    python, java = find_citations(
        Layout('  File "a.py", line 3, in f\n    step()\n\tat com.acme.Pump.run(Pump.java:5)')
    )
    assert (python.source, java.package) == ("step()", "com.acme")


@needs_shared
def test_shared_samples():
    for case in shared_cases("citations.jsonl"):
        found = find_citations(Layout(case["text"]))
        assert [{"path": c.path, "start": c.start, "end": c.end} for c in found] == case[
            "citations"
        ]


PIECES = [
    "a.ts",
    "src/",
    ":",
    "0",
    "12",
    "-",
    "`",
    " ",
    "\n",
    "lines ",
    " of ",
    "|",
    "#L",
    "(",
    ",",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_ordered_lines_and_the_same_with_windows_line_ends(text):
    for citation in find_citations(Layout(text)):
        assert citation.end is None or 1 <= citation.start <= citation.end
    assert cited(text.replace("\n", "\r\n")) == cited(text)


def test_blank_lines_and_lone_marks_are_no_sentences_to_search():
    assert list(Layout("\n" * 100 + ". " * 100).sentences()) == []

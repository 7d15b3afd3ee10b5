"""Fuzzes the parsers of people's text, one at a time.

    python -m tests.fuzz.fuzz_text citations -max_total_time=120

The others are claims, redaction, notes, criteria and markdown. Coverage does not see into a regular
expression, so a text is made of pieces of each syntax, and of any characters between them. Now and
then a part of it is repeated to 20,000 characters, which must not take a second.
"""

import sys
import tempfile
import time

import atheris

with atheris.instrument_imports(
    include=["repacket.evidence.code", "repacket.report", "repacket_packets.text"],
    exclude=["repacket.evidence.code.leads"],
):
    from repacket.evidence.code.git import Repository
    from repacket.evidence.code.reader import CodeReader, read_without_code
    from repacket.report.code import code_evidence
    from repacket_packets.text.criteria import demands, offered_criteria, split_list
    from repacket_packets.text.markdown import own_words, parse
    from repacket_packets.text.notes import commands_in, note_in, prose_of
    from repacket_packets.text.provenance import Text
    from repacket_packets.text.redact import redact
    from tests.support.git_repo import GitRepo

CANARY = "Canary"
LAST = []  # the pieces of the text that is being tried
MARKUP = "\n|\n\n|\r\n|\r| |    |\t|> |- |1. |- [ ] |- [x] |# |## |---|```|~~~|`|**|_|~~|<!--|-->"
MARKUP += (
    "|<details>|</details>|[|](|)|(|![|\\|:|,|.|\"|'|\0|\ufeff|\u2028|\x0c|\x85|\xa0|İ|ı|ſ|²|٣"
)
PATHS = (
    f"src/a.py|a.py|b.ts|src/|.env|{CANARY}.py|/{CANARY}/src/a.py|../|C:\\|~/|…/|@|:3|:1-2|:0|#L2"
)
PATHS += '|-L9|9999999|line |lines 2–3| of | in | at |File "|", line 2|at a.B(|%00|%ff|v1.0.0|HEAD'
PATHS += "|https://github.com/acme/app/blob/|main/|abcdef1|read at |第|行|Lines"
CLAIMS = f"grep for |`grep -r |`rg -i |git grep -F |$ |`x`|`load`|`{CANARY}`|'a'|\\|| gives |zero"
CLAIMS += "| matches|no |five|fıve|2|There is no | is defined| has no | never calls | these | files"
CLAIMS += "|the repository| only|Neither | nor | contains |nothing|:(|-- |*| and "
SECRETS = (
    "password|token|_KEY|=|: |://|@|Bearer |Authorization: |Cookie: |--|-u |/home/|/root/|ghp_"
)
SECRETS += (
    "|aB3dE5gH7jK9mN1pQ2|eyJ|[redacted]|-----BEGIN PRIVATE| KEY-----|\u200b|\u2060|\ufe0f|?|&"
)
NOTES = "agent-note:v1|decision:v1|fleet-claim v1| state=|state: |transition: |->|queued|/repacket"
NOTES += "| fix| set |a.b=|=|/REPACKET"
CRITERIA = "Acceptance criteria|Done when|Additional |Out of scope|Tests|TBD|Add a test|•|(draft)"


def text_of(data, *syntaxes):
    choose = atheris.FuzzedDataProvider(data)
    pieces = [*"|".join([MARKUP, *syntaxes]).split("|"), "|"]
    parts = []
    while choose.remaining_bytes():
        pick = choose.ConsumeIntInRange(0, len(pieces) + 7)
        parts.append(pieces[pick] if pick < len(pieces) else choose.ConsumeUnicodeNoSurrogates(3))
    if len(parts) > 4 and sum(data) % 200 == 0 and (run := "".join(parts[1:4])):
        parts[1:4] = [run * (20_000 // len(run))]
    LAST[:] = parts
    return "".join(parts)


def citations(data):
    text = text_of(data, PATHS)
    for checked in read_without_code([Text(text)]).citations:
        cited = checked.citation
        assert cited.path
        assert cited.start is None or 1 <= cited.start <= (cited.end or cited.start)
    as_evidence(text)


def claims(data):
    as_evidence(text_of(data, PATHS[:70], CLAIMS))


def as_evidence(text):
    reading = READER.read([Text(text)], cited_at=BASE)
    if found := code_evidence(reading, repo_url="https://git.example/acme/app"):
        for_the_packet = [*found.lines, *found.moved, *found.gone, *found.renamed, *found.deleted]
        assert CANARY not in " ".join(for_the_packet)
        assert "MADEUP" not in found.markdown
        assert "<!--" not in found.markdown


def redaction(data):
    once = redact(text_of(data, SECRETS))
    assert redact(once) == once


def notes(data):
    text = text_of(data, NOTES)
    note_in(text), commands_in(text), prose_of(text)
    assert not commands_in(quoted(text))
    assert not note_in(quoted(text))


def criteria(data):
    text = text_of(data, CRITERIA)
    assert all(item.strip() for item in [*split_list(text), *offered_criteria([Text(text)])])
    assert not offered_criteria([Text(quoted(text))])
    assert not demands([quoted(text)])


def markdown(data):
    text = text_of(data)
    own_words(text)
    assert parse(text).shown.count("\n") == len(parse(text).lines) - 1
    assert not own_words(quoted(text))
    assert not parse(quoted(text)).shown.strip()


def quoted(text):
    return "> " + text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", "\n> ")


def within_a_second(target):
    def check(data):
        started = time.process_time()
        try:
            target(data)
            assert time.process_time() - started < 1
        except Exception:
            print("The text was made of", ascii([part[:60] for part in LAST]))
            raise

    return check


if __name__ == "__main__":
    targets = (citations, claims, redaction, notes, criteria, markdown)
    chosen = {target.__name__: target for target in targets}[sys.argv.pop(1)]
    with tempfile.TemporaryDirectory() as folder:
        repo = GitRepo(folder)
        files = {
            "src/a.py": "def load(x):\n    return x\n",
            "b.ts": "let x\n",
            ".env": "A=MADEUP\n",
        }
        BASE = repo.commit(files)
        repo.commit({"src/a.py": "import os\n" + files["src/a.py"], "b.ts": None})
        READER = CodeReader(Repository(repo.path))
        redact("token=loaded")  # the scanner's start is not a text's cost
        atheris.Setup([*sys.argv, "-len_control=0", "-max_len=48"], within_a_second(chosen))
        atheris.Fuzz()

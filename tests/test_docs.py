"""The manual's links lead somewhere, its examples run, and its reference is complete."""

import doctest
import json
import re
import shlex
from itertools import takewhile
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from repacket.cli import COMMANDS, main
from repacket.evidence.sessions.formats import FORMATS
from repacket.evidence.sessions.patterns import PATTERNS
from repacket.evidence.sessions.reports import SessionReport
from repacket.evidence.sessions.thresholds import Thresholds
from repacket.results import NO_VERDICT, Result
from repacket.settings import Settings, load_settings
from repacket_packets import Policy
from repacket_packets import __all__ as public_names
from repacket_packets.plan import DefectKind
from tests.support.bot import Bot
from tests.support.packets import mistyped

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]

on_every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def fences(page, language):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info == language]


def code_spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def anchors(page):
    """As GitHub makes them from headings."""
    found = tokens(page)
    titles = [found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def local_links(page):
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]
    return [target for target in targets if target and "://" not in target]


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def repacket_commands(script):
    """The arguments of each call of repacket in a shell script."""
    calls = re.findall(r"(?:^|[\s/])repacket (?=(.+))", script.replace("\\\n", " "))
    lines = [shlex.split(call, comments=True) for call in calls]
    return [list(takewhile(lambda word: word not in ("|", "&&", ">", ">>"), it)) for it in lines]


@on_every_page
def test_no_link_is_dead(page):
    assert [link for link in local_links(page) if not leads_somewhere(link, page)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in local_links(PAGES[0])}

    assert set(PAGES[1:]) - linked == set()


def test_the_pages_that_the_source_names_exist():
    named = {
        link
        for folder in ("bot", "packets/repacket_packets", "workflows")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".sql", ".toml", ".yml")
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text("utf-8"))
    }

    assert named
    assert [link for link in named if not leads_somewhere(link, PAGES[0])] == []


@on_every_page
def test_the_files_and_modules_that_a_page_names_exist(page):
    text = "\n".join([*code_spans(page), *fences(page, "sh")])
    paths = re.findall(r"(?<![\w./])(?:bot|packets|tests|workflows)/[\w./-]*", text)
    modules = [name.replace(".", "/") for name in re.findall(r"python -m ([a-z_.]+)\b(?!\.)", text)]

    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert [m for m in modules if not ((ROOT / m).is_dir() or (ROOT / f"{m}.py").exists())] == []


@on_every_page
def test_every_command_and_flag_exists(page):
    spans = [span for span in code_spans(page) if "/repacket" not in span]
    for name, *arguments in repacket_commands("\n".join([*fences(page, "sh"), *spans])):
        if name != "COMMAND":
            command = main.get_command(click.Context(main), name)
            assert command, name
            command.make_parser(click.Context(command)).parse_args(arguments)


@pytest.mark.parametrize("page", [p for p in PAGES if fences(p, "toml")], ids=lambda p: p.name)
def test_the_settings_load(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    defaults = load_settings()
    for example in fences(page, "toml"):
        Path("repacket.toml").write_text(example)

        assert load_settings() != defaults


def test_the_python_example_runs():
    result = doctest.testfile(str(DOCS / "packets-api.md"), module_relative=False, encoding="utf-8")

    assert (result.failed, result.attempted > 0) == (0, True)


def test_the_rehearsal_repairs_a_task(embedded_backend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [issue], [script] = (fences(DOCS / "github.md", language) for language in ("json", "sh"))
    Path("issues").mkdir()
    Path("issues/7.json").write_text(issue)
    Path("packet.json").write_text(json.dumps(mistyped()))
    bot = Bot({"REPACKET_HOME": embedded_backend.environment["REPACKET_HOME"]})

    ran = [bot(*arguments) for arguments in repacket_commands(script)]

    assert [each.code for each in ran] == [0, 0, 0]
    assert re.search(r"queued +small_fix", ran[-1].out)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("commands.md", COMMANDS),
        ("defects.md", [*DefectKind]),
        ("json.md", [*Result(1, None, NO_VERDICT, "applied").as_json()]),
        ("json.md", [*SessionReport.model_fields]),
        ("packets-api.md", public_names),
        ("settings.md", [*Settings.model_fields, *Policy.model_fields]),
        ("stores.md", [*FORMATS, *PATTERNS, *Thresholds.model_fields]),
    ],
)
def test_the_reference_names_everything(page, names):
    words = re.findall(r"\w+", " ".join(code_spans(DOCS / page)))
    named = {*words, *(word.removeprefix("REPACKET_").lower() for word in words)}

    assert set(names) - named == set()


def test_the_thresholds_have_their_documented_defaults():
    stated = re.findall(r"`(\w+)` \((\d+)\)", (DOCS / "stores.md").read_text("utf-8"))

    assert {name: int(value) for name, value in stated} == Thresholds().model_dump()

"""`repacket read`: what the bot makes of an issue's text."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from repacket.cli.output import json_option, print_json, progress, warn
from repacket.errors import BadInput
from repacket.report.text import quote

if TYPE_CHECKING:
    from repacket.evidence.code.issue_text import IssueText
    from repacket_packets.stall_text import StallReading


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--checkout",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The git repository to check against. Without one, citations are only listed.",
)
@click.option("--ref", metavar="REF", help="The commit to check at.  [default: HEAD]")
@click.option(
    "--cited-at",
    metavar="REF",
    help="The commit that the citations were made at, instead of the text's own or its date's.",
)
@json_option
def command(
    files: tuple[str, ...],
    checkout: Path | None,
    ref: str | None,
    cited_at: str | None,
    as_json: bool,
) -> None:
    """Check an issue's citations and claims against the code, and find leads.

    A FILE is Markdown or plain text, an issue from `gh issue view --json`, a packet, or a JSON
    array or JSONL of objects with `title` and `body`, or `text`; - is stdin. Only git objects are
    read: uncommitted changes do not count, and no code is run.

    \b
    Examples:
      repacket read issue.md --checkout . --cited-at v1.4.0
      repacket read packet.json --checkout ~/app --ref origin/main --json
      gh issue view 1903 --json title,body,createdAt,comments | repacket read - --checkout .
    """
    from repacket.evidence.code.git import Repository
    from repacket.evidence.code.reader import CodeReader, read_without_code
    from repacket.report.code import json_fields, terminal_lines
    from repacket.settings import load_settings
    from repacket_packets.stall_text import read_stall
    from repacket_packets.text.provenance import Text

    settings = load_settings(checkout=checkout)
    reader, remotes = None, []
    if settings.checkout:
        repository = Repository(settings.checkout)
        reader = CodeReader(repository, ref or "HEAD", settings.home / "leads")
        remotes, cited_at = repository.remotes(), cited_at and repository.resolve(cited_at)
    elif ref or cited_at:
        raise BadInput("--ref and --cited-at name commits of a repository. Add --checkout DIR.")

    failed = False
    with progress("Reading issues") as update:
        for done, (name, document) in enumerate(_documents(files), 1):
            if isinstance(document, BadInput):
                warn(str(document))
                failed = True
                continue
            stall = read_stall(document.title, document.thread_text)
            if reader:
                reading = reader.read(
                    document.passages,
                    repos=[*remotes, document.repo] if remotes and document.repo else remotes,
                    leads_for=Text(f"{document.title}\n{document.thread_text}".strip()),
                    cited_at=cited_at,
                )
            else:
                reading = read_without_code(document.passages)
            if as_json:
                print_json(
                    {"stall": stall.stall, "patterns": stall.patterns}
                    | {"session_ids": stall.session_ids, **json_fields(reading)}
                )
            else:
                heading = f"{name}: {document.title}" if document.title else name
                lines = [heading, *_stall_lines(stall), *terminal_lines(reading)]
                click.echo(quote("\n".join(lines), "terminal"))
            update(done, None)
    click.get_current_context().exit(2 if failed else 0)


def _documents(files: tuple[str, ...]) -> Iterator[tuple[str, "IssueText | BadInput"]]:
    from repacket.evidence.code.issue_text import read_documents

    for path in files:
        name = "stdin" if path == "-" else path
        try:
            with click.open_file(path, "rb") as file:
                yield from ((name, document) for document in read_documents(name, file))
        except OSError as error:
            yield name, BadInput(f"Cannot read {name}: {error.strerror}.")
        except BadInput as error:
            yield name, error


def _stall_lines(stall: "StallReading") -> Iterator[str]:
    patterns = f" ({', '.join(stall.patterns)})" if stall.patterns else ""
    yield f"  Reports a stalled session: {'yes' if stall.stall else 'no'}{patterns}"
    if stall.session_ids:
        yield f"  Sessions: {', '.join(stall.session_ids)}"

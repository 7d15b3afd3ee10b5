"""Small sources, and short ways to read a repository."""

from repacket.evidence.code.git import Repository
from repacket.evidence.code.reader import CodeReader
from repacket_packets.text.provenance import Text


def function(name, *body):
    """Four lines and a blank one, unless a body is given."""
    body = body or (f"found = load_{name}(request)", f"audit_{name}(found)", "return None")
    return f"def {name}(request):\n" + "".join(f"    {line}\n" for line in body) + "\n"


def read(repo, text, *, written_at=None, trusted=True, leads_for=None, **options):
    passage = Text(text, trusted=trusted, written_at=written_at)
    issue = leads_for and Text(leads_for, trusted=trusted)
    return CodeReader(Repository(repo.path)).read([passage], leads_for=issue, **options)


def fates(reading):
    return [f"{one.status} {one.now or ''}".strip() for one in reading.citations]

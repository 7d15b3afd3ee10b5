"""The model-labelled data: criteria with their roles to learn from, and whole cases to judge by."""

import random
from pathlib import Path

from repacket_packets.scope.roles import PROFILES, Role

DATA = Path(__file__).parent / "data"

Labelled = tuple[str, Role]

_LETTERS = {"k" if role is Role.CHECK else role[0]: role for role in Role}
# Mixed cases are drawn often, lest the model learn that a criterion always follows its neighbours.
_DRAWN_SCOPES = {"implementation": 36, "triage": 40, "mixed": 15, "unclear": 9}


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8").splitlines()


def single_criteria() -> list[Labelled]:
    """train/ROLE.txt has one criterion a line."""
    return [(line, role) for role in Role for line in _lines(DATA / "train" / f"{role}.txt")]


def written_cases() -> list[list[Labelled]]:
    """train/cases.txt has one case a line: "i:Find the cause | c:Fix it"."""
    return [
        [(part[2:], _LETTERS[part[0]]) for part in line.split(" | ")]
        for line in _lines(DATA / "train" / "cases.txt")
    ]


def drawn_cases(criteria: list[Labelled]) -> list[list[Labelled]]:
    """Deal every criterion once, into random cases whose roles could go together."""
    piles = {role: [item for item in criteria if item[1] is role] for role in Role}
    for pile in piles.values():
        random.shuffle(pile)
    cases = []
    while any(piles.values()):
        (profile,) = random.choices(
            list(PROFILES.values()), [_DRAWN_SCOPES[scope] for scope in PROFILES]
        )
        size = random.choice((1, 2, 2, 3, 3, 4))
        roles = random.choices(list(profile.shares), list(profile.shares.values()), k=size)
        if case := [piles[role].pop() for role in roles if piles[role]]:
            cases.append(case)
    return cases


def judged_cases(name: str) -> list[tuple[list[str], str]]:
    """NAME.txt has one case a line, its criteria split by " | ", under a [scope] heading."""
    cases = []
    scope = ""
    for line in _lines(DATA / f"{name}.txt"):
        if line.startswith("[") and line.endswith("]"):
            scope = line[1:-1]
        else:
            cases.append((line.split(" | "), scope))
    return cases

"""One fleet's conventions. The defaults are those of the `repo-task/v1` queue."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator, model_validator

from repacket_packets.mapping import TableMapping
from repacket_packets.plan import DefectKind, Retype
from repacket_packets.reader.base import Stance

_Renames = tuple[tuple[str, str], ...]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Kind(_Table):
    families: tuple[str, ...] = Field(min_length=1)  # of dedupe keys, the preferred one first
    timebox: PositiveInt = 45
    requires: Literal["slice", "review"] | None = None  # a block that its payload must carry


class Labels(_Table):
    """The labels that follow the queue. An empty name turns one off."""

    queued: str = "queue/queued"
    claimed: str = "queue/claimed"
    parked: str = "queue/parked"
    blocked: str = "queue/blocked"
    assigned: str = "work/assigned"
    status_parked: str = "status/parked"
    status_blocked: str = "status/blocked"


class Policy(_Table):
    allowed_repos: tuple[str, ...] | None = None  # None allows any
    renamed_repos: dict[str, str] = {
        "developing-today/opencode": "developing-today-forks/opencode",
        "developing-today/openchamber": "developing-today-forks/openchamber",
        "dezren39/nix": "dezren39/darwin-nix",
    }
    old_names_refused: bool = False  # the queue files packets under current names only
    queues: dict[str, str] = {
        "developing-today/code": "repo-health-code-pilot",
        "developing-today-forks/opencode": "repo-health-opencode-pilot",
        "developing-today-forks/openchamber": "repo-health-openchamber-pilot",
        "dezren39/darwin-nix": "repo-health-nix-pilot",
    }
    default_queue: str = "general"
    rehearsal_suffix: str = "-shadow"

    packet_schema: str = "repo-task/v1"
    key_prefix: str = "repo-health:v1:"
    kinds: dict[str, Kind] = {
        "triage": Kind(families=("triage", "maintenance"), timebox=20),
        "small_fix": Kind(families=("fix",)),
        "feature_slice": Kind(families=("slice",), requires="slice"),
        "ci_investigation": Kind(families=("fix", "triage", "pr")),
        "pr_shepherd": Kind(families=("pr-set", "pr", "set")),
        "second_pass": Kind(families=("second-pass",), requires="review"),
    }
    triage_kind: str = "triage"
    fix_kind: str = "small_fix"
    # Other words for those two. Any further word is settled by the packet's criteria.
    kind_aliases: dict[str, Retype] = {
        **dict.fromkeys(
            ("implementation", "implement", "fix", "bugfix", "hotfix"), "implementation"
        ),
        **dict.fromkeys(("investigation", "investigate", "research", "spike"), "triage"),
    }
    ignored_kinds: tuple[str, ...] = ("prompt",)  # real kinds whose rules we do not know
    priorities: tuple[int, ...] = Field((10, 20, 30, 40, 50, 70, 90), min_length=1)
    row_priorities: tuple[int, ...] = (15, 25)  # legal in a stored row, refused in a packet
    priority_labels: dict[str, int] = {  # each band's last number
        "priority/critical": 10,
        "priority/high": 30,
        "priority/normal": 50,
        "priority/low": 90,
    }
    max_payload_bytes: PositiveInt = 16384

    labels: Labels = Labels()
    hard_stops: tuple[str, ...] = ("held", "user/owned", "do-not-auto-edit", "do-not-merge")
    # These three match a whole label, or its last part, as in `status/needs-repro`.
    confirmed_labels: tuple[str, ...] = ("confirmed", "reproduced", "confirmed-bug")
    unconfirmed_labels: tuple[str, ...] = (
        *("unconfirmed", "needs-repro", "needs-reproduction", "needs-info", "needs-more-info"),
        *("needs-information", "needs-more-information", "more-info-needed", "info-needed"),
        *("needs-confirmation", "not-confirmed", "awaiting-response", "waiting-for-response"),
        *("cannot-reproduce", "cant-reproduce", "can't-reproduce", "not-reproducible"),
        *("unable-to-reproduce", "works-for-me", "invalid", "not-a-bug", "by-design"),
        *("as-designed", "works-as-intended", "working-as-intended", "duplicate"),
        *("wontfix", "wont-fix", "won't-fix", "not-planned", "needs-decision", "on-hold"),
    )
    blocker_labels: tuple[str, ...] = (
        *("blocked", "blocked-upstream", "upstream", "needs-decision", "needs-info"),
        *("needs-repro", "on-hold", "waiting"),
    )
    # These match in the same way, and also a flag in `risk.flags`.
    sensitive_labels: tuple[str, ...] = (
        *("security", "vulnerability", "cve", "secrets", "secret", "credentials", "auth"),
        *("security-sensitive", "permission-routing", "approval-routing", "permissions"),
    )
    # A subject of the user's own, and a regular expression that finds it in any letter case.
    stop_rules: dict[str, str] = {}
    # What the `verdict` in the header of an agent's note means. Any other goes to the reader.
    verdicts: dict[str, Stance] = {
        **dict.fromkeys(("confirmed", "valid", "reproduced", "accepted", "actionable"), "confirms"),
        **dict.fromkeys(("unconfirmed", "needs_info", "needs_repro"), "doubts"),
        **dict.fromkeys(("cannot_reproduce", "not_reproducible", "inconclusive"), "doubts"),
        **dict.fromkeys(("not_a_bug", "invalid", "by_design", "wontfix", "duplicate"), "against"),
        **dict.fromkeys(
            ("already_fixed", "fixed", "obsolete", "superseded", "upstream"), "against"
        ),
        **dict.fromkeys(("still_blocked", "needs_decision", "needs_design"), "against"),
    }
    trusted_authors: tuple[str, ...] = ()  # logins that count as having write access
    # A task that is blocked under one of these classes waits for something other than us.
    foreign_block_classes: tuple[str, ...] = (
        *("dependency", "fallback_held", "escalated-to-user", "person-answer"),
    )
    # Standing answers: the cause of a question, and the reply that it always gets.
    answers: dict[DefectKind, Literal["fix", "triage", "unblock", "retire", "leave"]] = {}
    max_chain: PositiveInt = 3  # repairs in a row of one piece of work
    claim_minutes: PositiveInt = 30  # how long a claim made by comment is live
    table: TableMapping | None = None  # `[table]`, for a queue that is not the fleet's

    @field_validator("stop_rules")
    @classmethod
    def _rules_compile(cls, rules: dict[str, str]) -> dict[str, str]:
        for subject, pattern in rules.items():
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"{subject!r} is not a regular expression: {error}") from None
        return rules

    @model_validator(mode="after")
    def _kinds_are_known(self) -> Self:
        for kind in (self.triage_kind, self.fix_kind):
            if kind not in self.kinds and not self.table:
                raise ValueError(f"kinds lacks {kind!r}: add it, or set triage_kind and fix_kind")
        return self

    def current_name(self, repo: str) -> str:
        """The name after every rename that is configured."""
        return _current_name(repo, tuple(self.renamed_repos.items()))

    def canonical(self, repo: str) -> str:
        """One spelling for all the names of a repository; for comparing only."""
        return self.current_name(repo).lower()

    def allows(self, repo: str) -> bool:
        if self.allowed_repos is None or repo in self.allowed_repos:
            return True
        allowed = _canonical_names(tuple(self.allowed_repos), tuple(self.renamed_repos.items()))
        return self.canonical(repo) in allowed

    def queue_for(self, repo: str) -> str:
        """Where a new packet for this repository is filed."""
        queues = {self.canonical(name): queue for name, queue in self.queues.items()}
        return queues.get(self.canonical(repo), self.default_queue)

    def is_rehearsal(self, queue: str) -> bool:
        return bool(self.rehearsal_suffix) and queue.endswith(self.rehearsal_suffix)

    def kind_for(self, answer: Retype) -> str:
        return self.triage_kind if answer == "triage" else self.fix_kind

    def retypes(self, kind: str) -> bool:
        """Whether this is one of the two kinds between which a repair moves."""
        return kind in (self.triage_kind, self.fix_kind)

    def scope_of(self, kind: str) -> Retype:
        return "triage" if kind == self.triage_kind else "implementation"

    def spell_kind(self, name: str) -> str | None:
        """The kind, known or ignored, from which `name` differs only in case, hyphens or spaces."""
        if self.table:  # whose other kinds are all as its team wants them
            return self.kind_for(meant) if (meant := self._meaning(name)) else name or None
        if name in self.kinds:
            return name
        spellings = {_letters(kind): kind for kind in (*self.ignored_kinds, *self.kinds)}
        return spellings.get(_letters(name))

    def with_kinds(self, words: Sequence[str]) -> Self:
        """With the table's words for the two kinds: as set, or the commonest of those it uses.

        The fleet's word stands in only if the table uses no other words than the fleet's.
        """
        assert self.table
        is_fleets = all(word in self.kinds for word in words)

        def word_for(scope: Retype, given: str | None, setting: str) -> str | None:
            # A hotfix may go out unreviewed, so that word is written only if it is set.
            used = (w for w in words if self._meaning(w) == scope and w.lower() != "hotfix")
            if setting in self.model_fields_set:
                return given or self.kind_for(scope)
            return given or next(used, self.kind_for(scope) if is_fleets else None)

        triage = word_for("triage", self.table.triage, "triage_kind")
        fix = word_for("implementation", self.table.fix, "fix_kind")
        table = self.table.model_copy(update={"triage": triage, "fix": fix})
        names = {"triage_kind": triage or self.triage_kind, "fix_kind": fix or self.fix_kind}
        return self.model_copy(update={"table": table, **names})

    def for_kind(self, word: object) -> Self:
        """The policy for one task. In a team's own table, any word for one of the two will do."""
        if not self.table:
            return self
        meant = self._meaning(word) if isinstance(word, str) else None
        triage = str(word) if meant == "triage" else self.triage_kind
        fix = str(word) if meant == "implementation" else self.fix_kind
        kinds = dict.fromkeys((triage, fix), Kind(families=("any",)))
        return self.model_copy(update={"triage_kind": triage, "fix_kind": fix, "kinds": kinds})

    def _meaning(self, word: str) -> Retype | None:
        assert self.table
        known: dict[str | None, Retype] = {"triage": "triage", "small_fix": "implementation"}
        known |= {self.triage_kind: "triage", self.fix_kind: "implementation"}
        known |= {self.table.triage: "triage", self.table.fix: "implementation"}
        meanings = {_letters(name): meant for name, meant in known.items() if name}
        return meanings.get(_letters(word)) or self.alias(word)

    def alias(self, name: str) -> Retype | None:
        """What `kind_aliases` says that this word for a kind means."""
        aliases = {_letters(word): meant for word, meant in self.kind_aliases.items()}
        return aliases.get(_letters(name))

    def verdict(self, word: str) -> Stance | None:
        return {_letters(known): side for known, side in self.verdicts.items()}.get(_letters(word))

    def trusts(self, login: str) -> bool:
        """Whether `trusted_authors` lists this login."""
        return bool(login) and login.lower() in map(str.lower, self.trusted_authors)

    def priority_label(self, priority: float) -> str | None:
        """The label of the band that holds this number."""
        bands = self.priority_labels
        holding = [label for label, last in bands.items() if priority <= last]
        if holding:
            return min(holding, key=bands.__getitem__)
        return max(bands, key=bands.__getitem__, default=None)

    def nearest_priority(self, given: float) -> int:
        """Of two steps as near, the one in the same band, and then the sooner."""
        band = self.priority_label(given)
        return min(
            self.priorities,
            key=lambda step: (abs(step - given), self.priority_label(step) != band, step),
        )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


@lru_cache(maxsize=1024)
def _current_name(repo: str, renames: _Renames) -> str:
    pending = {old.lower(): new for old, new in renames}
    while repo.lower() in pending:
        repo = pending.pop(repo.lower())
    return repo


@lru_cache(maxsize=16)
def _canonical_names(repos: tuple[str, ...], renames: _Renames) -> frozenset[str]:
    return frozenset(_current_name(repo, renames).lower() for repo in repos)

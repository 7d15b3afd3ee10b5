"""Checking a set-up. A check is left out only if it needs what another found broken."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from repacket.connect import open_endpoint, open_tracker, with_allowed_repos
from repacket.errors import BadInput, RepacketError
from repacket.evidence.code.git import Repository
from repacket.evidence.sessions.examine import examine
from repacket.evidence.sessions.thresholds import Thresholds
from repacket.settings import SETTINGS_FILE, Environment, Settings, load_environment, load_settings
from repacket.setup import queue_checks
from repacket.setup.diagnosis import Diagnosis, skipped
from repacket.tracker.base import RepoAccess
from repacket_packets.labels import managed_labels
from repacket_packets.policy import Policy
from repacket_packets.reader.base import STANCE
from repacket_packets.reader.offline import offline_reader
from repacket_packets.text.provenance import Text

_OBJECTION = "This works as designed, and we will not change it."
_CONFIRMATION = "I reproduced this on main. It is a bug, please fix it."
_FEW_POINTS = 100  # of GitHub's hourly allowance
_TOKEN_REMEDY = (
    "Set GITHUB_TOKEN to one that may write issues, and read pull requests and contents."
)


def examine_setup(flags: Mapping[str, Any]) -> Iterator[Diagnosis]:
    try:
        settings, environment = load_settings(**flags), load_environment()
    except BadInput as error:
        remedy = f"Correct the flag, the variable or {SETTINGS_FILE}."
        yield Diagnosis("settings", "error", str(error), remedy)
        rest = (*queue_checks.CHECKS, "repositories", "token", "labels", "checkout", "stores")
        yield from skipped("This needs the settings.", *rest, "model", "reader")
        return
    yield Diagnosis("settings", "ok", "They are valid.")
    # Somebody is waiting for the answer.
    settings = settings.model_copy(update={"retry": replace(settings.retry, attempts=2, seconds=5)})
    yield from queue_checks.check_queue(settings, environment)

    repos: Sequence[str] = ()
    try:
        settings = with_allowed_repos(settings, environment)
        if (allowed := settings.policy.allowed_repos) == ():
            raise BadInput("`allowed_repos` is empty, so no task would be reviewed.")
        repos = allowed or ()
        yield Diagnosis("repositories", "ok", f"Allowed: {', '.join(repos) or 'any, to rehearse'}.")
    except BadInput as error:
        remedy = f"Set `allowed_repos` in {SETTINGS_FILE}."
        yield Diagnosis("repositories", "error", str(error), remedy)
    yield from _check_tracker(settings, environment, repos)
    yield _check_checkout(settings, repos)
    yield from (_check_store(store, settings) for store in settings.stores)
    if not settings.stores:
        yield from skipped("None is set, so a stall's reporter is asked for its record.", "stores")
    yield _check_model()
    yield _check_endpoint(settings, environment)


def _check_tracker(
    settings: Settings, environment: Environment, repos: Sequence[str]
) -> Iterator[Diagnosis]:
    if settings.issues:
        yield from skipped(f"The issues are in the folder {settings.issues}.", "token", "labels")
        return
    try:
        tracker = open_tracker(settings, environment)
    except RepacketError as error:
        yield Diagnosis("token", "error", str(error), _TOKEN_REMEDY)
        yield from skipped("This needs a token.", "labels")
        return
    with closing(tracker):
        if not repos:
            yield from skipped("This needs a repository.", "token", "labels")
        for repo in repos:
            try:
                access = tracker.inspect(repo)
            except RepacketError as error:
                yield Diagnosis("token", "error", str(error), _TOKEN_REMEDY)
                yield from skipped(f"This needs access to {repo}.", "labels")
            else:
                yield _token(repo, access, settings.policy)
                yield _labels(access, settings.policy)


def _token(repo: str, access: RepoAccess, policy: Policy) -> Diagnosis:
    if access.can_write is False:
        return Diagnosis(
            "token", "error", f"It cannot write to {repo}. {access.note}", _TOKEN_REMEDY
        )
    if not policy.allows(access.name):
        return Diagnosis(
            "token",
            "error",
            f"{repo} is now named {access.name}, which is not an allowed repository.",
            f'Add "{repo}" = "{access.name}" under [policy.renamed_repos].',
        )
    if access.remaining is not None and access.remaining < _FEW_POINTS:
        detail = f"It has {access.remaining} points of GitHub's hourly limit left."
        return Diagnosis("token", "warning", detail, "Wait, or give repacket a token of its own.")
    if access.can_write is None:
        return Diagnosis("token", "ok", f"It can read {repo}. {access.note}")
    return Diagnosis("token", "ok", f"It can write to {repo}.")


def _labels(access: RepoAccess, policy: Policy) -> Diagnosis:
    present = {label.casefold() for label in access.labels}
    missing = sorted(name for name in managed_labels(policy) if name.casefold() not in present)
    if missing and policy.table:
        return Diagnosis("labels", "skipped", "With [table], only labels in use are kept up.")
    if not missing:
        return Diagnosis("labels", "ok", f"{access.name} has all the queue's labels.")
    return Diagnosis(
        "labels",
        "warning",
        f"{access.name} lacks {', '.join(missing)}.",
        "If your fleet has other names, set them under [policy.labels]. Otherwise each is created "
        f"when first needed, or now by: gh label create {shlex.quote(missing[0])} -R {access.name}",
    )


def _check_checkout(settings: Settings, repos: Sequence[str]) -> Diagnosis:
    if not settings.checkout:
        return _check_clones(settings)
    try:
        checkout = Repository(settings.checkout)
        commit = checkout.resolve(checkout.default_ref())
        remotes, shallow = checkout.remotes(), checkout.is_shallow()
    except RepacketError as error:
        remedy = "Give --checkout a git clone, or leave it out to have one made."
        return Diagnosis("checkout", "error", str(error), remedy)
    if remotes and repos and not any(_same(remotes[0], repo, settings.policy) for repo in repos):
        detail = f"It is a clone of {remotes[0]}, which is not allowed, so it is never read."
        return Diagnosis("checkout", "warning", detail, f"Give --checkout a clone of {repos[0]}.")
    if shallow:
        detail = "It is shallow, so lines that an issue cites cannot be followed through history."
        return Diagnosis("checkout", "warning", detail, "Run `git fetch --unshallow` in it.")
    return Diagnosis("checkout", "ok", f"{checkout.path} is read at {commit[:12]}.")


def _check_clones(settings: Settings) -> Diagnosis:
    if not settings.may_clone:
        detail = "There is none, and cloning is off: no code is read."
        return Diagnosis(
            "checkout", "warning", detail, "Give --checkout DIR, or set `clone = true`."
        )
    if not shutil.which("git"):
        return Diagnosis("checkout", "warning", "No code is read without git.", "Install git.")
    clones = settings.home.absolute() / "clones"
    nearest = next(path for path in (clones, *clones.parents) if os.access(path, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        detail = f"No clone can be kept in {clones}."
        return Diagnosis("checkout", "error", detail, "Set REPACKET_HOME to a folder of your own.")
    return Diagnosis("checkout", "ok", f"None is given; clones are made when needed, in {clones}.")


def _check_store(store: str, settings: Settings) -> Diagnosis:
    # Asking for a session that no store has opens it without judging all that it holds.
    absent = ["ses_repacketdoctor"]
    thresholds = Thresholds(**settings.thresholds)
    try:
        list(examine(store, sessions=absent, now=datetime.now(UTC), thresholds=thresholds))
    except RepacketError as error:
        remedy = "Correct --store or `stores`. `repacket stall STORE` reads one by itself."
        return Diagnosis("stores", "error", str(error), remedy)
    name = f"The server at {urlsplit(store).hostname}" if "://" in store else store
    return Diagnosis("stores", "ok", f"{name} can be read.")


def _check_model() -> Diagnosis:
    try:
        [reading] = offline_reader().read(STANCE, [Text(_OBJECTION)])
    except Exception as error:  # ONNX Runtime's errors share no other base
        detail = f"The offline reader cannot be loaded: {error}"
        return Diagnosis("model", "error", detail, "Install repacket again.")
    return Diagnosis("model", "ok", f"The offline reader reads an objection as {reading.guess}.")


def _check_endpoint(settings: Settings, environment: Environment) -> Diagnosis:
    remedy = "Correct REPACKET_READER_URL, REPACKET_READER_MODEL or REPACKET_READER_KEY."
    try:
        if not (endpoint := open_endpoint(settings, environment)):
            why = "None is set. With REPACKET_READER_URL, a large model checks each promotion."
            return Diagnosis("reader", "skipped", why)
        replies = [
            endpoint.ask(STANCE, words, afresh=True) for words in (_OBJECTION, _CONFIRMATION)
        ]
    except RepacketError as error:
        return Diagnosis("reader", "error", f"The endpoint reader failed: {error}", remedy)
    if [reply.answer for reply in replies] != ["against", "confirms"]:
        detail = f"{endpoint.model} cannot tell a plain objection from a plain confirmation."
        return Diagnosis("reader", "error", detail, "Set REPACKET_READER_MODEL to a larger model.")
    return Diagnosis("reader", "ok", f"{endpoint.model} answers rightly, and quotes its text.")


def _same(one: str, other: str, policy: Policy) -> bool:
    return policy.canonical(one) == policy.canonical(other)

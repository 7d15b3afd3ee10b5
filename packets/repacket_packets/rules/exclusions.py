"""`scope_conflict`: `scope.exclude` forbids what the packet demands."""

import re
from collections.abc import Callable

from repacket_packets.rules.review import OR_TRIAGE, REFILE, Review
from repacket_packets.scope import ScopeVerdict, forbids_code_change
from repacket_packets.values import at, quoted, texts

STANDARD_EXCLUSION = "Work beyond the acceptance criteria"

_BANS_TESTS = re.compile(
    r"(?:(?:no|any|all|adding|writing|add|write|do not|don't|new|regression|automated)"
    r"(?: (?:or|and) (?:chang|modify|edit|updat)\w*)? ){0,4}tests?"
    r"(?: (?:changes|additions|(?:or|and) \w+))?"
)
_ADDS_TESTS = re.compile(
    r"\A\W*(?:(?:add|write)\b.{0,40}\btests?|(?:an? )?(?:new|regression) tests?)\b", re.IGNORECASE
)
_NEGATIVE = re.compile(r"\W*(?:no|not|never|do not|don't|nothing|without)\b")
_BAN = re.compile(r"\A(?:do not|don't|never) ")
_VERB = r"(add|remov|delet|renam|replac|upgrad|bump|rewrit|chang|updat|modify|edit|rais|fix)"
_ACT = re.compile(rf"{_VERB}(?:e|ing)? (?:an? |the |any )?(.+)")
_THEN = re.compile(r"$|,| (?:to|in|for|around|on|from|so|that|when|with|and)\b")
_BANS_PATH = re.compile(
    r"(?:(?:no|any|all|code|changes?|edits?|modifications?|(?:chang|edit|modify|touch)(?:e|ing)?"
    r"|anything|files|to|in|under|inside) ){0,5}`?([\w.-]+(?:/[\w.-]+)+|[\w-]+(?=/))[/*`]{0,4}"
)


def _conflicts(review: Review, verdict: ScopeVerdict) -> dict[str, str]:
    """Each exclusion that forbids what is demanded, and the demand."""
    scope = review.payload.get("scope")
    demands = texts(review.payload.get("acceptance")) + texts(at(scope, "include"))
    alike = {demand.lower().rstrip(". "): demand for demand in demands}
    found = {}
    for exclusion in texts(at(scope, "exclude")):
        words = exclusion.lower().rstrip(". ")
        if forbids_code_change(exclusion):
            demand = next(iter(verdict.quotes or demands), None)
        elif _BANS_TESTS.fullmatch(words):
            demand = next(filter(_ADDS_TESTS.search, demands), None)
        elif (words := _BAN.sub("", words)) in alike:
            demand = None if _NEGATIVE.match(words) else alike[words]
        elif banned := _banned_act(words):
            demand = next((alike[text] for text in alike if banned(text)), None)
        else:
            continue
        if demand:
            found[exclusion] = demand
    return found


def _banned_act(exclusion: str) -> Callable[[str], bool] | None:
    """A test for the demands that change an excluded path, or do the very thing excluded."""
    if path := _BANS_PATH.fullmatch(exclusion):
        place = re.compile(rf"(?:^{_VERB}e?| in| to) `?{re.escape(path[1])}(?![\w-]|\.\w)")
        return lambda demand: bool(_ACT.match(demand) and place.search(demand))
    if banned := _ACT.fullmatch(exclusion):
        verb, thing = banned.groups()
        return lambda demand: bool(
            (act := _ACT.match(demand))
            and act[1] == verb
            and act[2].startswith(thing)
            and _THEN.match(act[2], len(thing))
        )
    return None


def ask_if_excluded(review: Review, verdict: ScopeVerdict) -> bool:
    for exclusion, demand in _conflicts(review, verdict).items():
        detail = f"scope.exclude has {quoted(exclusion)}, but the packet demands {quoted(demand)}."
        review.note("scope_conflict", detail)
        otherwise = OR_TRIAGE if review.retypable else f"If not: {REFILE}"
        question = f"Should the exclusion be dropped, and the change made? {otherwise}"
        review.ask("The packet forbids what it demands.", question, "implementation")
        return True
    return False


def lift_exclusions(review: Review, verdict: ScopeVerdict) -> None:
    """For a person's answer only. What is dropped stays on record."""
    if lifted := _conflicts(review, verdict):
        review.edit()
        scope = review.payload["scope"]
        review.superseded["scope.exclude"] = list(lifted)
        kept = [text for text in texts(scope["exclude"]) if text not in lifted]
        scope["exclude"] = kept or [STANDARD_EXCLUSION]
        listed = ", ".join(map(quoted, lifted))
        review.mended("scope_conflict", f"The answer given overrules {listed} in scope.exclude.")

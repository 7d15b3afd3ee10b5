"""Text as a list of stems, the same for the issue and for the phrases looked for in it."""

import re
import unicodedata
from functools import lru_cache

NUMBER = "#"

# Scripts written without spaces, or with endings joined on, are read a character at a time.
_SYLLABLES = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(
    rf"[{_SYLLABLES}]|\d[\d.,]{{0,30}}(?<=\d)|[^\W\d_{_SYLLABLES}]{{1,32}}|[.!?](?!\w)|[,;:#。，、]"
)
_PUNCTUATION = {**dict.fromkeys(".!?。", "."), **dict.fromkeys(",;:，、", ",")}
_CONTRACTED_NOT = re.compile(r"(?:n['’]t|(?<=\bcan)not)\b")
# Left in, "1.18.7 retries" would count the retries.
_VERSION = re.compile(r"(?<![\d.])\d{1,4}(?:\.\d{1,4}){2}")
_NUMBER_WORD = re.compile(
    r"(?:fi[fv]e?|six|seven|eight?|nine|thir|for(?=ty)|four(?=teen))(?:teen|ty)?"
    r"|ten|eleven|twelve|twenty|hundred|thousand|dozen"
)
# Cut down, each of these would be taken for another word: "not", "non", "sit", "stall".
_OWN_STEMS = frozenset(
    ["nothing", "note", "notes", "noted", "none", "site", "sites", "stale", "severe", "unbound"]
)
# "400 errors" are not four hundred errors.
_STATUS_CODES = frozenset(["400", "401", "403", "404", "413", "429", "500", "502", "503", "529"])


def stems(text: str) -> list[str]:
    """Lower-case stems without accents; "." ends a sentence and "," a clause."""
    text = _CONTRACTED_NOT.sub(" not", unicodedata.normalize("NFKC", text).lower())
    return list(map(_stem, _TOKEN.findall(_VERSION.sub(" ", text))))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    if word[0].isdecimal():
        return word if word in ("0", "1", "2", "3", "4") or word in _STATUS_CODES else NUMBER
    if _NUMBER_WORD.fullmatch(word):
        return NUMBER
    if len(word) == 1:
        return _PUNCTUATION.get(word, word)
    if "а" <= word[0] <= "я":
        return word[:6]
    if not word.isascii():
        word = "".join(c for c in unicodedata.normalize("NFD", word) if c.isalpha())
    return _without_ending(word)


def _without_ending(word: str) -> str:
    """Stop, stops, stopped and stopping give one stem, as do retry, retries and retrying."""
    if word in _OWN_STEMS:
        return word
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    for ending in ("ing", "ed", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word.removesuffix(ending)
            break
    if len(word) > 3 and word[-1] == word[-2]:
        word = word[:-1]
    return word[:-1] + "i" if word.endswith("y") else word

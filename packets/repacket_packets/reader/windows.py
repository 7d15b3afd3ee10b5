"""Cuts a text into the pieces that the encoder takes, in the same way for training and for use."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

if TYPE_CHECKING:
    from sentencepiece import SentencePieceProcessor as Tokenizer

PAD, START, END = 0, 1, 2  # the ids of the tokens that fill, open and close a window
WINDOW_TOKENS = 126  # with START and END, the 128 that the encoder was trained on

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z])|(?<=[。；！？])")
# Addresses and ids carry no meaning, cost many tokens, and would keep like texts from being alike.
_STAND_INS = (
    (re.compile(r"https?://\S+"), "URL"),
    (re.compile(r"\b\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?"), "DATE"),
    (re.compile(r"\b(?:ses_\w{12,}|(?=[a-f-]{0,40}\d)[0-9a-f][0-9a-f-]{6,63})\b"), "ID"),
    (re.compile(r"(?<=#)\d+|\d{4,}"), "12"),
    (re.compile(r"(?<![\w./-])(?:[\w.-]{1,60}/){2,20}(?=[\w.-]{1,60}/\w)"), ""),
    (re.compile(r"`|\*\*|^\[bug\]:?|^bug:", re.IGNORECASE), ""),
)


class Window(NamedTuple):
    sentences: tuple[str, ...]  # as they stand in the text
    tokens: tuple[int, ...]


def sentences_of(text: str) -> list[str]:
    """The sentences of each line, word for word."""
    parts = (part.strip() for line in text.split("\n") for part in _SENTENCE_END.split(line))
    return [part for part in parts if part]


def windows(text: str, tokenizer: "Tokenizer") -> list[Window]:
    """As few windows as hold the text, about equally full, each ending where a sentence does."""
    pieces = list(_pieces(text, tokenizer))
    total = sum(len(tokens) for _, tokens in pieces)
    share = total / max(1, -(-total // (WINDOW_TOKENS - 10))) if total > WINDOW_TOKENS else total
    found: list[Window] = []
    for sentence, tokens in pieces:
        last = found[-1] if found else None
        if last and len(last.tokens) < share and len(last.tokens) + len(tokens) <= WINDOW_TOKENS:
            found[-1] = Window((*last.sentences, sentence), (*last.tokens, *tokens))
        else:
            found.append(Window((sentence,), tuple(tokens)))
    return found


def opening(text: str, tokenizer: "Tokenizer") -> Window:
    """One full window from the start of the text."""
    pieces = list(_pieces(text[: 12 * WINDOW_TOKENS], tokenizer))
    tokens = [token for _, tokens in pieces for token in tokens]
    return Window(tuple(sentence for sentence, _ in pieces), tuple(tokens[:WINDOW_TOKENS]))


def _pieces(text: str, tokenizer: "Tokenizer") -> Iterator[tuple[str, list[int]]]:
    for sentence in sentences_of(text):
        plain = " ".join(normalize("NFKC", sentence).encode(errors="replace").decode().split())
        for pattern, stand_in in _STAND_INS:
            plain = pattern.sub(stand_in, plain)
        # A line's end is all that parts a heading or a list item from what follows it.
        plain += "." if plain[-1:].isalnum() else ""
        tokens = tokenizer.encode(plain)
        for start in range(0, len(tokens), WINDOW_TOKENS):
            yield sentence, tokens[start : start + WINDOW_TOKENS]

"""Both readers together: the endpoint answers where the offline one abstains, and checks it."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from repacket.endpoint.client import Endpoint, Nonsense
from repacket.endpoint.prompts import CONTROLS, UNSURE, request
from repacket.errors import Unavailable
from repacket.results import Notice
from repacket_packets.reader.base import SCOPE, STANCE, SUBJECT, Reader, Reading, T, Topic
from repacket_packets.text.provenance import Text

_CONFIDENCE = 0.9  # short of near certain, so that an endpoint's word alone retypes no task
_SETTLED = 0.75  # an offline reading of `neutral` below this may be a confirmation after all


class EndpointReader:
    def __init__(self, offline: Reader, endpoint: Endpoint) -> None:
        self._offline = offline
        self._endpoint = endpoint
        self._name = f"the endpoint ({endpoint.model})"
        self._trouble: dict[str, None] = {}

    @property
    def version(self) -> str:
        asked = repr([self._name, CONTROLS, *(request(t, "") for t in (SCOPE, STANCE, SUBJECT))])
        return f"{self._offline.version}+{sha256(asked.encode()).hexdigest()}"

    def begin_run(self) -> None:
        self._endpoint.begin_run()

    def notices(self) -> list[Notice]:
        """What went wrong since this was last asked, each thing once."""
        trouble, self._trouble = self._trouble, {}
        return [
            Notice(f"The endpoint reader failed, so it let nothing through: {why}.")
            for why in trouble
        ]

    def read(
        self, topic: Topic[T], texts: Sequence[Text], *, for_promotion: bool = False
    ) -> list[Reading[T]]:
        readings = self._offline.read(topic, texts)
        for place, (text, first) in enumerate(zip(texts, readings, strict=True)):
            is_open = first.answer is None or (for_promotion and first.answer not in topic.stops)
            if is_open and text.trusted and text.words.strip():
                readings[place] = self._second_reading(topic, text.words, first)
        return readings

    def _second_reading(self, topic: Topic[Any], words: str, first: Reading[Any]) -> Reading[Any]:
        try:
            reply = self._endpoint.ask(topic, words)
            if reply.answer == UNSURE:
                # Doubt lets nothing through, even in a comment that a worker has seen.
                leaning = topic.stops[-1] if topic.stops else first.leaning
                return Reading(None, 0.5, self._name, first.quote, leaning)
            if reply.answer in topic.stops:
                return Reading(reply.answer, _CONFIDENCE, self._name, reply.quote)
            if first.answer and not (first.answer == "neutral" and first.confidence < _SETTLED):
                return replace(first, reader=f"{first.reader}, checked by {self._name}")
            self._control(topic, words)
        except (Unavailable, Nonsense) as error:
            self._trouble[str(error)] = None
            return replace(
                first, failure="invalid" if isinstance(error, Nonsense) else "unavailable"
            )
        # Only the offline reader may find an objection taken back.
        answer = "confirms" if reply.answer == "lifts" else reply.answer
        return Reading(answer, _CONFIDENCE, self._name, reply.quote)

    def _control(self, topic: Topic[Any], words: str) -> None:
        if control := CONTROLS.get(topic.name):
            reply = self._endpoint.ask(topic, f"{words}\n{control}")
            if reply.answer not in (*topic.stops, UNSURE):
                raise Nonsense("it gave the same answer when the text was made to say the opposite")

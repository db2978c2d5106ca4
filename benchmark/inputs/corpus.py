"""Seeded histories with Zipf's word distribution, and what a search of them must find."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from random import Random
from zlib import crc32

from benchmark.inputs.vocabulary import vocabulary

MESSAGES_PER_CHAT = 20
MEAN_MESSAGE_LENGTH = 320
NEWEST = datetime(2025, 1, 1, tzinfo=UTC)

COMMON_WORD = "customer"
RARE_WORD = "tangerine"
RARE_HITS = 10
ABSENT_WORD = "porcelain"
# Each is in about a tenth of the messages, and no message has all three.
WORDS_NEVER_TOGETHER = ("meeting", "invoice", "holiday")

PLAIN_SEARCHES = {"a common word": COMMON_WORD, "a rare word": RARE_WORD, "an absent word": ABSENT_WORD}
# None of these finds anything, so none can stop at a full page.
HARD_SEARCHES = {
    "one character": "猫",
    "two characters": "qz",
    "one punctuation mark": "%",
    "three common words that are never together": " ".join(WORDS_NEVER_TOGETHER),
    "a phrase of common words": '"the customer and the meeting"',
}
SEARCHES = [*PLAIN_SEARCHES.values(), *HARD_SEARCHES.values()]

_URN_SIZE = 2_000_000
_SENTENCE_ENDS = "........??!"


@dataclass(frozen=True, slots=True)
class Chat:
    """The texts alternate between the person and the assistant, one second apart."""

    title: str
    texts: list[str]
    updated_at: datetime

    def time_of(self, index: int) -> datetime:
        return self.updated_at - timedelta(seconds=len(self.texts) - 1 - index)

    def matches(self, words: list[str]) -> bool:
        return any(all(word in text for word in words) for text in map(str.lower, [self.title, *self.texts]))


class Corpus:
    def __init__(self, seed: int) -> None:
        self.seed = seed

    @property
    def key(self) -> str:
        """Names it in the cache. The checksum changes with the way that text is made."""
        return f"seed{self.seed}-{crc32(self.text(Random(0)).encode()):08x}"

    @cached_property
    def _urn(self) -> list[str]:
        """Each word as often as its rank says, so that a weighted draw is one lookup."""
        words = [
            word
            for word in vocabulary(Random(self.seed))
            if RARE_WORD not in word and ABSENT_WORD not in word
        ]
        weights = [1 / (rank + 2.7) for rank in range(len(words))]
        scale = _URN_SIZE / sum(weights)
        return [
            word for word, weight in zip(words, weights, strict=True) for _ in range(round(weight * scale))
        ]

    def _sentence(self, rng: Random) -> str:
        words = rng.choices(self._urn, k=5 + int(rng.random() * 15))
        spot, style = int(rng.random() * (len(words) - 1)), rng.random()
        if style < 0.45:
            words[spot] += ","
        elif style < 0.7:
            words[spot] = words[spot].title()
        elif style < 0.8:
            words[spot] = str(int(10 ** (rng.random() * 5)))
        words[0] = words[0].title()
        return " ".join(words) + rng.choice(_SENTENCE_ENDS)

    def text(self, rng: Random) -> str:
        # The last sentence overshoots by half a sentence on average.
        length = MEAN_MESSAGE_LENGTH * (0.5 + rng.random()) - 40
        text = self._sentence(rng)
        while len(text) < length:
            text += " " + self._sentence(rng)
        lowered = text.lower()
        return self.text(rng) if all(word in lowered for word in WORDS_NEVER_TOGETHER) else text


@dataclass(frozen=True, slots=True)
class History:
    """One person's chats. Chat 0 is the newest, so a longer history is a shorter one with more behind it."""

    corpus: Corpus
    person: str
    size: int
    messages_per_chat: int = MESSAGES_PER_CHAT

    @property
    def key(self) -> str:
        return f"{self.person}{self.size}x{self.messages_per_chat}-{self.corpus.key}"

    def chat(self, index: int) -> Chat:
        rng = Random(f"{self.corpus.seed} {self.person} {index}")
        title = " ".join(self.corpus.text(rng).split()[:5]).rstrip(",.?!")
        texts = [self.corpus.text(rng) for _ in range(self.messages_per_chat)]
        # Spread evenly, so that a search must cover the whole history to find them all.
        if index in {(2 * hit + 1) * self.size // (2 * RARE_HITS) for hit in range(RARE_HITS)}:
            spot = rng.randrange(len(texts))
            texts[spot] = texts[spot].replace(" ", f" {RARE_WORD} ", 1)
        return Chat(title, texts, NEWEST - timedelta(minutes=30 * index))

    def oldest_first(self) -> Iterator[Chat]:
        return map(self.chat, reversed(range(self.size)))

    def titles_found(self, searches: list[str], limit: int) -> dict[str, list[str]]:
        """The first page of each search, by reading every chat."""
        found: dict[str, list[str]] = {search: [] for search in searches}
        words = {search: shlex.split(search) for search in searches}
        for chat in map(self.chat, range(self.size)):
            whole = "\n".join([chat.title, *chat.texts]).lower()
            for search, titles in found.items():
                if len(titles) < limit and words[search][0] in whole and chat.matches(words[search]):
                    titles.append(chat.title)
        return found

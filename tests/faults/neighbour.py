"""Someone in another workspace who forks, appends and deletes in heavy bursts."""

import asyncio
import string

from tests.faults.people import APPEND, CREATE, Tab

WORKSPACE = "noisy"
_FORKS_DELETED = 10
_MESSAGES = 10
_WORDS_A_MESSAGE = 900

_LAST_MESSAGE = "query($id: ID!) { conversation(id: $id) { lastMessage { id } } }"
_FORK = """mutation($id: ID!, $key: String) {
  conversationFork(input: {messageId: $id, idempotencyKey: $key}) { conversation { id } userErrors { code } }
}"""
_DELETE = "mutation($ids: [ID!]!) { conversationsDelete(ids: $ids) { userErrors { code } } }"


class NoisyNeighbour(Tab):
    retried_codes = frozenset({"UNAVAILABLE"})

    async def prepare(self):
        words = ["".join(self._random.choices(string.ascii_lowercase, k=7)) for _ in range(5_000)]
        texts = (" ".join(self._random.choices(words, k=_WORDS_A_MESSAGE)) for _ in range(_MESSAGES))
        self._turns = [{"role": "USER", "text": text} for text in texts]
        created = await self.send("create", CREATE, key="original")
        self._original = created["conversation"]["id"]
        await self._append()
        found = await self.send("read", _LAST_MESSAGE, id=self._original)
        self._message = found["lastMessage"]["id"]

    async def burst(self, count):
        """Forks and an append, all at once, and then a bulk delete."""
        forks = (self.send("heavy fork", _FORK, id=self._message, key=self._key()) for _ in range(count))
        _, *payloads = await asyncio.gather(self._append(), *forks)
        if ids := [payload["conversation"]["id"] for payload in payloads if payload["conversation"]]:
            await self.send("heavy delete", _DELETE, ids=ids[:_FORKS_DELETED])

    async def _append(self):
        await self.send("heavy append", APPEND, id=self._original, turns=self._turns, key=self._key())

    def _key(self):
        return f"heavy {next(self._journal.numbers)}"

"""Each piece of work that is timed, with the check of its answer against the corpus."""

import asyncio
from itertools import count, cycle

from benchmark.inputs.corpus import MESSAGES_PER_CHAT, History
from benchmark.inputs.data import Data
from benchmark.servers.clients import PAGE_SIZE, ChatClient, Replier, Streamed, expect
from benchmark.servers.jazz_server import JazzClient
from benchmark.servers.provider import PACE_SECONDS
from benchmark.timing import PATIENCE_SECONDS, Sample, timed
from tests.support.provider import Script

_CHUNKS = ("Here", " is", " the", " draft", ". ")


def listing(client: ChatClient, history: History) -> Sample:
    titles = [history.chat(index).title for index in range(min(history.size, PAGE_SIZE))]

    async def sample() -> float:
        rows, seconds = await timed(client.recent())
        expect([row.title for row in rows] == titles, "the list is wrong")
        return seconds

    return sample


async def opening(client: ChatClient, history: History) -> Sample:
    """Opens each conversation of the first page in turn."""
    rows = enumerate(await client.recent())
    chats = cycle([(row.id, history.chat(index).texts[-MESSAGES_PER_CHAT:]) for index, row in rows])

    async def sample() -> float:
        conversation_id, expected = next(chats)
        texts, seconds = await timed(client.open(conversation_id))
        expect(texts == expected, "the messages are wrong")
        return seconds

    return sample


async def searching(client: ChatClient, history: History, text: str, data: Data) -> Sample:
    titles = (await asyncio.to_thread(data.titles_found, history))[text]

    async def sample() -> float:
        rows, seconds = await timed(client.search(text))
        expect([row.title for row in rows] == titles, "the search found the wrong conversations")
        expect(all(text in (row.excerpt or row.title).lower() for row in rows), "a hit has no excerpt")
        return seconds

    return sample


async def renaming(client: ChatClient) -> Sample:
    conversation_id = (await client.recent())[0].id
    titles = (f"Renamed {number}" for number in count())

    async def sample() -> float:
        title = next(titles)
        stored, seconds = await timed(client.rename(conversation_id, title))
        expect(stored == title, "the title is wrong")
        return seconds

    return sample


async def appending(client: JazzClient, history: History) -> Sample:
    """To the newest conversation, and from its own texts, so that lists and searches keep their answers."""
    conversation_id = (await client.recent())[0].id
    texts = cycle(history.chat(0).texts)

    async def sample() -> float:
        text = next(texts)
        stored, seconds = await timed(client.append(conversation_id, text))
        expect(stored == [text], "the appended message is wrong")
        return seconds

    return sample


class Exchange:
    """A question that tells the scripted provider what to answer."""

    def __init__(self, chunks: int, *, paced: bool = False) -> None:
        script = Script(_CHUNKS[:chunks], repeat=max(1, chunks // len(_CHUNKS)), pace=PACE_SECONDS * paced)
        self.paced = paced
        self.question: str = f"Please draft a note to the customer. {script.directive()}"
        self.answer: str = script.text.strip()

    async def ask(self, client: Replier) -> Streamed:
        return self.checked(await asyncio.wait_for(client.reply(self.question), PATIENCE_SECONDS))

    def checked(self, streamed: Streamed) -> Streamed:
        expect(streamed.text.strip() == self.answer, "the streamed answer is wrong")
        return streamed

    async def expect_stored(self, client: ChatClient, streamed: Streamed) -> None:
        texts = await client.open(str(streamed.conversation_id))
        expect(
            [text.strip() for text in texts[-2:]] == [self.question, self.answer], "it was not stored whole"
        )


async def replying(client: ChatClient, exchange: Exchange) -> Sample:
    await client.connect(1)

    async def sample() -> float:
        streamed = await exchange.ask(client)
        await exchange.expect_stored(client, streamed)
        return streamed.seconds

    return sample

"""What answers as HTML cost, asked for as the console does."""

from collections.abc import AsyncIterator, Iterator
from itertools import count, cycle, product
from random import Random

from benchmark.cpu import Job, cpu_compared
from benchmark.inputs.answers import markdown_tokens
from benchmark.lab import Lab
from benchmark.reporting.results import Row, System, beside_itself
from benchmark.servers import documents
from benchmark.servers.clients import expect
from benchmark.servers.jazz_server import JazzClient

MESSAGES = 50
ANSWER_TOKENS = 250
CHEAP_OPENS, FIRST_OPENS = 15, 3
AS_TEXT, FIRST, AGAIN = "`text` alone", "for the first time", "again"


async def _conversation(lab: Lab, client: JazzClient, seeds: Iterator[int]) -> tuple[str, list[str]]:
    messages = []
    for seed in (next(seeds) for _ in range(MESSAGES // 2)):
        messages.append({"role": "USER", "text": lab.histories.corpus.text(Random(seed))})
        messages.append({"role": "ASSISTANT", "text": "".join(markdown_tokens(seed, ANSWER_TOKENS))})
    created = await client.mutate(documents.CREATE, messages=messages)
    return created["conversation"]["id"], [message["text"] for message in messages]


async def open_with_html(lab: Lab) -> AsyncIterator[Row]:
    rounds = lab.size.effort.halved.rounds

    async def prepare(key: tuple[System, str]) -> Job:
        database, opening = key
        jazz, seeds = await lab.jazz(database), count()
        client = jazz.client(f"opener, {opening}")
        needed = 1 + rounds * FIRST_OPENS * (opening == FIRST)
        conversations = cycle([await _conversation(lab, client, seeds) for _ in range(needed)])
        document = documents.OPEN_AS_TEXT if opening == AS_TEXT else documents.OPEN_AS_HTML

        async def open_next() -> None:
            conversation_id, texts = next(conversations)
            nodes = (await client.query(document, id=conversation_id))["conversation"]["messages"]["nodes"]
            expect([node["text"] for node in nodes] == texts, "the messages are wrong")
            if opening != AS_TEXT:
                expect(all("<h2" in node["parts"][0]["html"] for node in nodes[1::2]), "it is not rendered")

        await open_next()
        await jazz.server.until_idle()
        return Job(jazz.server, open_next, FIRST_OPENS if opening == FIRST else CHEAP_OPENS)

    outcomes = await cpu_compared(product(lab.databases, (AS_TEXT, FIRST, AGAIN)), prepare, rounds)
    for when in (AGAIN, FIRST):
        work = f"Server CPU to open {MESSAGES} messages with `html`, {when}"
        yield beside_itself(work, outcomes, when, AS_TEXT, 2)

"""What files and recall cost."""

import asyncio
import textwrap
from collections.abc import AsyncIterator
from itertools import cycle, product
from random import Random

import pypdfium2

from benchmark import samples
from benchmark.inputs.corpus import Corpus
from benchmark.lab import Lab
from benchmark.reporting.results import (
    DATABASES,
    Figure,
    Measure,
    Row,
    System,
    Target,
    beside_itself,
    under_load_row,
)
from benchmark.servers import documents
from benchmark.servers.clients import expect
from benchmark.timing import Sample, compared, in_turn, timed, under_load
from tests.api.files.making import pdf

PAGE_CHARACTERS = 2_500
QUESTION_WORDS = 10
UPLOADS_BESIDE_LIST = 5


def _pages(corpus: Corpus, count: int) -> list[str]:
    rng, pages = Random(count), []
    for _ in range(count):
        text = ""
        while len(text) < PAGE_CHARACTERS:
            text += f"{corpus.text(rng)} "
        pages.append(text)
    return pages


def _pdf(pages: list[str]) -> bytes:
    return bytes(pdf(*(textwrap.fill(page, 110) for page in pages)))


def _question(text: str) -> str:
    return " ".join(text.split()[:QUESTION_WORDS])


async def recall(lab: Lab) -> AsyncIterator[Row]:
    history, off = lab.histories.long, "recall off"
    questions = cycle(map(_question, history.chat(0).texts))

    async def sample_of(key: tuple[System, str]) -> Sample:
        database, kind = key
        jazz = await lab.jazz(database, (history,))
        client = jazz.client(history.person)
        conversation_id = (await client.recent())[0].id

        async def sample() -> float:
            await jazz.set_recall(enabled=kind != off)
            request = {"question": next(questions), "conversationId": conversation_id}
            result, seconds = await timed(client.mutate(documents.GENERATE, input=request))
            await jazz.set_recall(enabled=False)
            recalled = result["reply"]["messages"][-1]["evidence"]["recalledMessageCount"]
            expect(bool(recalled) == (kind != off), "recall did not follow its switch")
            return seconds

        return sample

    outcomes = await compared(product(lab.databases, ("on", off)), sample_of, lab.size.effort.doubled)
    yield beside_itself(
        f"A reply with recall in {lab.size.long_messages:,} messages", outcomes, "on", off, 1.5
    )


def _extract(content: bytes) -> int:
    with pypdfium2.PdfDocument(content) as document:
        return len([page.get_textpage().get_text_range() for page in document])


async def pdf_upload(lab: Lab) -> AsyncIterator[Row]:
    count, bare = lab.size.pdf_pages, "bare pypdfium2"
    content = _pdf(_pages(lab.histories.corpus, count))

    async def sample_of(key: tuple[System, str]) -> Sample:
        client = (await lab.jazz(key[0])).client("uploader")

        async def read() -> int:
            if key[1] == bare:
                return _extract(content)
            return int((await client.upload_file("book.pdf", content))["pageCount"])

        async def sample() -> float:
            pages, seconds = await timed(read())
            expect(pages == count, "pages are missing")
            return seconds

        return sample

    outcomes = await compared(product(lab.databases, ("upload", bare)), sample_of, lab.size.effort)
    yield beside_itself(f"A {count}-page PDF, until ready", outcomes, "upload", bare, 3)


async def list_during_uploads(lab: Lab) -> AsyncIterator[Row]:
    content = await asyncio.to_thread(_pdf, _pages(lab.histories.corpus, lab.size.pdf_pages))

    async def measure(database: System) -> tuple[Figure, Figure]:
        uploader = (await lab.jazz(database)).client("uploader")

        async def upload() -> None:
            for _ in range(UPLOADS_BESIDE_LIST):
                await uploader.upload_file("book.pdf", content)

        listing = samples.listing(await lab.reader(database), lab.histories.reader)
        return await under_load(listing, upload, lab.size.effort)

    target = Target(Measure.P95_MULTIPLE, at_most=3, databases=DATABASES)
    yield under_load_row(
        "List, while a colleague uploads PDFs", await in_turn(lab.databases, measure), target
    )

"""What files and recall cost."""

import asyncio
import textwrap
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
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
QUESTIONS = 200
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


async def passages(lab: Lab) -> AsyncIterator[Row]:
    most, per_file = lab.size.project_pages, lab.size.pdf_pages
    pages = _pages(lab.histories.corpus, most)
    large, small, scattered, listed = "large", f"{most // 10:,} pages", "scattered", "list"
    shapes = {large: (most, per_file), small: (most // 10, per_file), scattered: (most, per_file // 5)}

    async with AsyncExitStack() as exits:
        servers = {each: await exits.enter_async_context(lab.own_jazz(each)) for each in lab.databases}

        async def sample_of(key: tuple[System, str]) -> Sample:
            database, kind = key
            if kind == listed:
                return samples.listing(await lab.reader(database), lab.histories.reader)
            client, (total, each) = servers[database].client(kind), shapes[kind]
            starts = range(0, total, each)
            project = await client.project_with(
                (str(at), _pdf(pages[:total][at : at + each])) for at in starts
            )
            asked = cycle(Random(0).choices(range(total), k=QUESTIONS))

            async def sample() -> float:
                question = _question(pages[next(asked)])
                found, seconds = await timed(client.passages(project, question))
                words = set(question.split())
                expect(found and words & set(found[0]["text"].split()), "the best passage is off the subject")
                return seconds

            return sample

        outcomes = await compared(
            product(lab.databases, [*shapes, listed]), sample_of, lab.size.effort.doubled
        )
    work = f"Passages in a project of {most:,} pages"
    yield beside_itself(f"{work}, {per_file} to a file", outcomes, large, listed, 3)
    yield beside_itself(f"{work}, {per_file} to a file", outcomes, large, small, 2)
    yield beside_itself(f"{work}, {per_file // 5} to a file", outcomes, scattered, listed, 3)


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

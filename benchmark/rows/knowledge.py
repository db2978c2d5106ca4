"""What collections cost: searching a large one, syncing one, and embedding one beside other requests."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from itertools import cycle, product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa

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
from benchmark.servers.jazz_server import WORKSPACE, Jazz, embedded_model
from benchmark.servers.processes import ROOT
from benchmark.timing import Sample, attempt, compared, in_turn, timed, under_load
from domain.records.callers import LIBRARIAN, OPERATOR
from domain.records.ids import IdKind, new_id
from jazz.ranking.terms import packed_terms
from jazz.settings import Settings
from jazz.storage.tables import metadata

PASSAGES_A_DOCUMENT = 10
# A passage is this many of the corpus's texts, so about 1,300 characters.
TEXTS_A_PASSAGE = 4
QUESTION_WORDS = 10
LONG_QUESTION_CHARACTERS = 3_900
EMBEDDING_MODEL = "openai/scripted-vectors"
DIMENSIONS = 384


def _texts(corpus: Corpus, count: int) -> list[str]:
    rng = Random(count)
    return [corpus.text(rng) for _ in range(count)]


def _store(database_url: str, collection_id: str, count: int, texts: Sequence[str]) -> None:
    """Writes a collection's rows directly, with random vectors: uploading it would take far longer."""
    rng, now, terms = Random(count), datetime.now(UTC), [packed_terms(text) for text in texts]
    rows: dict[str, list[dict[str, Any]]] = {
        name: [] for name in ("files", "documents", "corpus_files", "passages", "vectors")
    }
    for version in range(1, count // PASSAGES_A_DOCUMENT + 1):
        file_id, name = new_id(IdKind.FILE), f"{version}.md"
        digests = [f"{rng.getrandbits(96):024x}" for _ in range(PASSAGES_A_DOCUMENT)]
        sizes = {"size": 1, "stored_bytes": 1, "character_count": 1, "passage_count": PASSAGES_A_DOCUMENT}
        file = {"id": file_id, "owner_id": LIBRARIAN, "name": name, "title": name, "origin": collection_id}
        rows["files"].append(file | sizes | {"media_type": "text/plain", "created_at": now, "ready": True})
        place = {"collection_id": collection_id, "path": name, "default_title": name, "folded": name}
        rows["documents"].append(place | {"file_id": file_id, "updated_at": now})
        member = {"holder_id": collection_id, "file_id": file_id, "version": version, "title": name}
        embedded = {"payer_id": OPERATOR, "model": EMBEDDING_MODEL, "digests": " ".join(digests)}
        rows["corpus_files"].append(member | embedded)
        for number, digest in enumerate(digests):
            chosen = rng.choices(range(len(texts)), k=TEXTS_A_PASSAGE)
            text = {
                "body": " ".join(texts[at] for at in chosen),
                "terms": b"".join(terms[at] for at in chosen),
            }
            rows["passages"].append({"file_id": file_id, "number": number, "heading": "", **text})
            rows["vectors"].append(
                {"file_id": file_id, "digest": digest, "vector": rng.randbytes(DIMENSIONS)}
            )
    rows["corpora"] = [{"holder_id": collection_id, "version": len(rows["files"])}]
    engine = sa.create_engine(Settings(database_url=database_url).database_url, poolclass=sa.NullPool)
    for table, values in rows.items():
        for first in range(0, len(values), 5_000):
            with engine.begin() as connection:
                insert = metadata.tables[table].insert().values(workspace_id=WORKSPACE)
                connection.execute(insert, values[first : first + 5_000])
    if engine.dialect.name == "postgresql":
        with engine.begin() as connection:
            connection.exec_driver_sql("ANALYZE")  # As autovacuum would have, while they came.


async def search(lab: Lab) -> AsyncIterator[Row]:
    most = lab.size.collection_passages
    counts = {"large": most, "small": most // 10, "tiny": PASSAGES_A_DOCUMENT}
    texts = _texts(lab.histories.corpus, most // 5)
    short = [" ".join(text.split()[:QUESTION_WORDS]) for text in texts[:200]]
    long = [" ".join(texts[at : at + 40])[:LONG_QUESTION_CHARACTERS] for at in range(len(short))]
    words, smaller, meaning, lengthy, listed = (
        "a short question",
        f"{most // 10:,} passages",
        "meaning",
        "long",
        "list",
    )

    async with AsyncExitStack() as exits:
        servers: dict[System, Jazz] = {}
        for database in lab.databases:
            # No floor, as these vectors mean nothing.
            settings = {"JAZZ_EMBEDDING_MODEL": EMBEDDING_MODEL, "JAZZ_EMBEDDING_MIN_SIMILARITY": "0"}
            servers[database] = jazz = await exits.enter_async_context(
                lab.own_jazz(database, None, **settings)
            )
            for key, count in counts.items():
                collection_id = await jazz.librarian.collection_with(key, [])
                await asyncio.to_thread(_store, jazz.database_url, collection_id, count, texts)

        async def sample_of(key: tuple[System, str]) -> Sample:
            database, kind = key
            if kind == listed:
                return samples.listing(await lab.reader(database), lab.histories.reader)
            questions = cycle(long if kind == lengthy else short)
            # Without ai:use, a question is ranked by words.
            by_words, by_both = servers[database].client(kind, ""), servers[database].client(kind)

            async def sample() -> float:
                asked = {"question": next(questions), "keys": ["small" if kind == smaller else "large"]}
                found, seconds = await timed(
                    (by_both if kind == meaning else by_words).query(documents.KNOWLEDGE, **asked)
                )
                expect(found["knowledge"] or kind == smaller, "no passage was found")
                if kind == meaning:
                    # Embedding the question takes what meaning adds to a search of almost nothing.
                    asked["keys"] = ["tiny"]
                    seconds -= (await timed(by_both.query(documents.KNOWLEDGE, **asked)))[1]
                    seconds += (await timed(by_words.query(documents.KNOWLEDGE, **asked)))[1]
                return seconds

            return sample

        kinds = (words, smaller, meaning, lengthy, listed)
        outcomes = await compared(product(lab.databases, kinds), sample_of, lab.size.effort.doubled)
    work = f"Search {most:,} passages in {most // PASSAGES_A_DOCUMENT:,} documents"
    yield beside_itself(f"{work}, by words", outcomes, words, listed, 3)
    yield beside_itself(f"{work}, by words", outcomes, words, smaller, 2)
    yield beside_itself(f"{work}, with meaning, besides embedding the question", outcomes, meaning, listed, 6)
    yield beside_itself(f"{work}, by {LONG_QUESTION_CHARACTERS:,} characters", outcomes, lengthy, words, 3)


async def sync(lab: Lab) -> AsyncIterator[Row]:
    count, first = lab.size.synced_documents, "the first time"
    texts, outcomes = _texts(lab.histories.corpus, 10 * count), {}

    async def run(jazz: Jazz, folder: str, outcome: str) -> Figure:
        arguments = [
            "sync",
            folder,
            "--workspace",
            WORKSPACE,
            "--collection",
            "manual",
            "--server",
            jazz.server.url,
        ]
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT),
            "JAZZ_TOKEN": jazz.librarian.token,
        }
        pipe = asyncio.subprocess.PIPE
        command = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "jazz", "knowledge", *arguments, env=environment, stdout=pipe, stderr=pipe
        )
        (printed, _), seconds = await timed(command.communicate())
        expect(f"{count:,} {outcome}" in printed.decode(), f"it printed {printed!r}")
        return Figure(1000 * seconds)

    with TemporaryDirectory() as folder:
        for number in range(count):
            await asyncio.to_thread(
                Path(folder, f"{number}.md").write_text, "\n\n".join(texts[number::count])
            )
        for database in lab.databases:
            async with lab.own_jazz(database) as jazz:
                outcomes[database, first] = await attempt(run(jazz, folder, "added"))
                outcomes[database, "again"] = await attempt(run(jazz, folder, "unchanged"))
    yield beside_itself(f"Sync {count:,} unchanged documents", outcomes, "again", first, 0.1)


async def list_while_embedding(lab: Lab) -> AsyncIterator[Row]:
    pages = "\n\n".join(_texts(lab.histories.corpus, TEXTS_A_PASSAGE * lab.size.pdf_pages)).encode()
    # The smallest size only shows that this works, and downloads no model.
    settings = embedded_model() if lab.size.pdf_pages > 10 else {"JAZZ_EMBEDDING_MODEL": EMBEDDING_MODEL}

    async def measure(database: System) -> tuple[Figure, Figure]:
        async with lab.own_jazz(database, lab.histories.usual, **settings) as jazz:
            await jazz.librarian.collection_with("warm", [("page.md", b"The model has loaded.")])
            listing = samples.listing(jazz.client(lab.histories.reader.person), lab.histories.reader)
            return await under_load(
                listing,
                lambda: jazz.librarian.collection_with("manual", [("book.md", pages)]),
                lab.size.effort,
            )

    target = Target(Measure.P95_MULTIPLE, at_most=2, databases=DATABASES)
    yield under_load_row(
        "List, while a collection is embedded", await in_turn(lab.databases, measure), target
    )

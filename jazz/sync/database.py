"""A collection that is reached straight in the database."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import IO

from domain.ports import Store, Transaction
from domain.records.callers import Caller
from domain.records.jobs import EMBED, RECOGNIZE
from domain.records.library.knowledge import MAX_DOCUMENTS, Audience, Collection, FiledDocument
from domain.records.paging import PageRequest
from domain.use_cases.embedding import embedding_jobs, resume
from domain.use_cases.files.uploads import FileService
from domain.use_cases.housekeeping import job_kinds
from domain.use_cases.jobs import JobRunner
from domain.use_cases.knowledge import collections, documents
from domain.use_cases.knowledge.documents import Placement
from jazz.app import open_files, open_store, system_clock
from jazz.gateway.embedders import open_embedder
from jazz.ranking.retriever import IndexRetriever
from jazz.settings import Settings
from jazz.sync.folder import Version, require_audience


@asynccontextmanager
async def open_collection(
    settings: Settings, caller: Caller, key: str, audience: Audience
) -> AsyncIterator["_Local"]:
    with open_store(settings, migrating="if_empty") as store, open_files(settings, store) as files:
        collection = await collections.change(store, caller, _find_or_create, key, audience)
        require_audience(collection.audience, audience)
        yield _Local(settings, store, files, caller, collection)


def _find_or_create(tx: Transaction, actor_id: str, key: str, audience: Audience) -> Collection:
    found = next((each for each in tx.collections.own() if each.key == key), None)
    return found or collections.create(tx, actor_id, {"key": key, "name": key, "audience": audience})


@dataclass
class _Local:
    settings: Settings
    store: Store
    files: FileService
    caller: Caller
    collection: Collection

    async def versions(self) -> dict[str, Version]:
        return {each.path: Version(file.digest, each.url) for each, file in await self._documents()}

    async def put(self, path: str, url: str | None, source: IO[bytes]) -> None:
        place = Placement.valid(self.collection.key, path, url=url)
        await documents.put(self.store, self.files, self.caller, place, source)

    async def delete(self, path: str) -> None:
        place = Placement.valid(self.collection.key, path)
        await collections.change(self.store, self.caller, documents.delete, place)

    async def wait_until_indexed(self) -> dict[str, str]:
        store, settings, workspace_id = self.store, self.settings, self.caller.workspace_id
        async with open_embedder(settings) as embedder:
            kinds = job_kinds(store, self.files, system_clock)
            kinds += embedding_jobs(store, embedder, settings.first_token_seconds)
            jobs = JobRunner(store, kinds, system_clock, settings.reply_lease_seconds)
            await jobs.finish([RECOGNIZE], workspace_id)
            if embedder:
                # Files may wait from an earlier run, or from before there was a model.
                await resume(store, embedder, workspace_id)
                await jobs.finish([EMBED], workspace_id)
            errors = await IndexRetriever(store, embedder, settings).backlog(self.caller, self.collection)
        return {each.path: error for each, file in await self._documents() if (error := errors.get(file.id))}

    async def _documents(self) -> list[FiledDocument]:
        everything: PageRequest[str] = PageRequest(MAX_DOCUMENTS)
        return await self.store.read_heavy(
            self.caller, lambda tx: tx.documents.select(self.collection, everything)
        )

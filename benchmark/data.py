"""What is slow to make: made once, and then only read."""

import asyncio
import json
from collections.abc import Collection
from pathlib import Path
from zlib import crc32

from benchmark import open_webui_install
from benchmark.cache import cached
from benchmark.clients import PAGE_SIZE
from benchmark.corpus import SEARCHES, History
from benchmark.jazz_data import load_jazz
from benchmark.open_webui import load_open_webui
from benchmark.results import DATABASES, System
from benchmark.sizes import DataSet, Histories, Size
from jazz.storage.migrations import latest_revision
from tests.transfer.large_export import write_chatgpt_export


class Data:
    def __init__(self, cache: Path, size: Size, seed: int) -> None:
        self.cache = cache
        self.size = size
        self.histories = Histories(size, seed)

    def load_all(self, systems: Collection[System]) -> None:
        histories = self.histories
        for data_set in (histories.alone, histories.usual, histories.large):
            self.titles_found(data_set[0])
            for database in DATABASES:
                if database in systems:
                    self.jazz(data_set, database)
        if System.SQLITE in systems:
            self.export()
        if System.OPEN_WEBUI in systems:
            self.open_webui()

    def jazz(self, data_set: DataSet, database: System) -> Path:
        others = crc32(" ".join(history.key for history in data_set[1:]).encode())
        name = f"{database}-{latest_revision()}-{data_set[0].key}-{others:08x}"
        return cached(self.cache / name, lambda folder: load_jazz(data_set, database, folder))

    def open_webui_program(self) -> Path:
        return open_webui_install.installed_program(self.cache)

    def open_webui(self) -> Path:
        program, history = self.open_webui_program(), self.histories.reader
        folder = self.cache / f"open-webui-{open_webui_install.VERSION}-{history.key}"
        return cached(folder, lambda folder: asyncio.run(load_open_webui(program, history, folder)))

    def titles_found(self, history: History) -> dict[str, list[str]]:
        def make(folder: Path) -> None:
            (folder / "titles.json").write_text(json.dumps(history.titles_found(SEARCHES, PAGE_SIZE)))

        folder = cached(self.cache / f"found-{history.key}-{crc32(repr(SEARCHES).encode()):08x}", make)
        return dict(json.loads((folder / "titles.json").read_text()))

    def export(self) -> tuple[Path, int]:
        """A ChatGPT export, and how many messages it holds."""
        corpus = self.histories.corpus

        def make(folder: Path) -> None:
            with (folder / "conversations.json").open("wb") as file:
                written = write_chatgpt_export(file, self.size.import_bytes, corpus.text, corpus.seed)
            (folder / "messages").write_text(str(written.messages))

        folder = cached(self.cache / f"export-{self.size.import_bytes}-{corpus.key}", make)
        return folder / "conversations.json", int((folder / "messages").read_text())

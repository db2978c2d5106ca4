"""What is slow to make: made once, and then only read."""

import asyncio
import json
from pathlib import Path
from zlib import crc32

from benchmark.crowd import crowd_names
from benchmark.inputs.cache import cached
from benchmark.inputs.corpus import SEARCHES, History
from benchmark.inputs.jazz_data import load_jazz, write_export
from benchmark.reporting.results import System
from benchmark.servers import commits, open_webui_install
from benchmark.servers.clients import PAGE_SIZE
from benchmark.servers.open_webui import load_open_webui
from benchmark.servers.processes import ROOT
from benchmark.sizes import DataSet, Histories, Size
from tests.transfer.large_export import write_chatgpt_export


def _layout() -> str:
    """Changes with the migrations, so that a database of another shape is not reused."""
    migrations = sorted(ROOT.glob("jazz/storage/migrations/versions/*.py"))
    return f"layout{crc32(b''.join(map(Path.read_bytes, migrations))):08x}"


class Data:
    def __init__(self, cache: Path, size: Size) -> None:
        self.cache = cache
        self.size = size
        self.histories = Histories(size)

    def source(self, commit: str | None) -> Path:
        """Without a commit, the working tree."""
        return commits.checked_out(commit, self.cache) if commit else ROOT

    def jazz(self, data_set: DataSet, database: System, commit: str | None = None) -> Path:
        def make(folder: Path) -> None:
            exports = {history.person: self._jazz_export(history) for history in data_set}
            load_jazz(self.source(commit), exports, database, folder)

        key = crc32(" ".join(history.key for history in data_set).encode())
        return cached(self.cache / f"{database}-{commit or _layout()}-{key:08x}", make)

    def _jazz_export(self, history: History) -> Path:
        name = "conversations.json"
        return cached(self.cache / history.key, lambda folder: write_export(history, folder / name)) / name

    def open_webui_program(self) -> Path:
        return open_webui_install.installed_program(self.cache)

    def open_webui(self) -> Path:
        program, history = self.open_webui_program(), self.histories.reader
        people = crowd_names(self.size.people)
        folder = self.cache / f"open-webui-{open_webui_install.VERSION}-{history.key}-crowd{len(people)}"
        return cached(folder, lambda folder: asyncio.run(load_open_webui(program, history, people, folder)))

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

"""The tool `query_sheets`, over the sheets and CSV files that the question can draw on."""

import re
from collections.abc import Sequence
from functools import partial
from secrets import token_hex
from typing import Self

from domain.ports import Transaction
from domain.records.errors import invalid
from domain.records.library.files import MAX_FILE_BYTES, Citation, File, Found
from domain.records.library.sheets import sql_name
from domain.records.replies.tools import ToolResult
from domain.use_cases.files import passages
from domain.use_cases.files.uploads import bytes_of
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.prompting.draft import Draft, collections_for
from domain.use_cases.replies.prompting.prompt import NextCall, Prompt, Source
from domain.use_cases.replies.prompting.quoting import as_name
from domain.use_cases.replies.tools.own_tools import OwnTool

# Of the project's, and of the collections'.
MAX_FILES = 200
_MAX_BYTES_A_QUERY = 2 * MAX_FILE_BYTES
_LONGEST_LISTING = 6_000
_DESCRIPTION = (
    "Runs one SQLite SELECT over all the rows of the sheets and CSV files. Use it for every sum, count or "
    "comparison, and never work one out from passages. Dates are text, as 2026-12-31. The tables:\n"
)


class Sheets(Source):
    _listing_length = _LONGEST_LISTING

    def __init__(self, draft: Draft, files: Sequence[File]) -> None:
        super().__init__(draft)
        # Each table's file, and its place there.
        self._tables: dict[str, tuple[File, int]] = {}
        for file in {file.content_key: file for file in files}.values():
            for place, table in enumerate(file.tables):
                name = sql_name(f"{file.name.rsplit('.', 1)[0]} {table.sheet}", self._tables, "sheet")
                self._tables[name] = file, place
        self._queried: list[Citation] = []

    @classmethod
    def read(cls, tx: Transaction, draft: Draft) -> Self | None:
        files = [file for file in draft.attached_files if file.tables]
        if draft.project:
            files += tx.files.sheets_in_project(draft.project.id, MAX_FILES)
        if draft.collections:
            files += tx.documents.sheets(draft.collections, MAX_FILES)
        return cls(draft, files) if files else None

    async def gather(self, dependencies: Dependencies, limit: int | None) -> None:
        self._listing_length = min(_LONGEST_LISTING, limit // 3) if limit else _LONGEST_LISTING

    def tools(self, dependencies: Dependencies) -> Sequence[OwnTool]:
        query = partial(self._query, dependencies)
        return [OwnTool("query_sheets", "Compute over sheets", _DESCRIPTION + self._listing(), "sql", query)]

    def _listing(self) -> str:
        """Where not all fit, those that the question names come first, and the rest are only named."""
        asked = set(re.findall(r"[^\W_]+", self.draft.reply.question.lower()))
        lines = {
            name: f'"{name}", {file.tables[at].description}' for name, (file, at) in self._tables.items()
        }
        if sum(map(len, lines.values())) <= self._listing_length:
            return "\n".join(lines.values())
        names = sorted(lines, key=lambda name: -len(asked.intersection(name.split("_"))))
        half = self._listing_length // 2
        described = _within([lines[name] for name in names], half)
        named = _within(names[len(described) :], half)
        more = f", and {left:,} more" if (left := len(names) - len(described) - len(named)) else ""
        return "\n".join(
            [*described, f"SELECT * with LIMIT 3 shows the columns of: {', '.join(named)}{more}"]
        )

    async def _query(self, dependencies: Dependencies, sql: str) -> ToolResult:
        draft, store = self.draft, dependencies.store
        wanted: dict[str, list[str]] = {}
        for name, (file, place) in self._tables.items():
            if re.search(rf"(?<!\w){name}(?!\w)", sql, re.IGNORECASE):
                wanted.setdefault(file.id, [""] * len(file.tables))[place] = name
        openings = await store.read(draft.caller, self._openings, list(wanted))
        if sum(file.size for file, _ in openings) > _MAX_BYTES_A_QUERY:
            raise invalid(f"A query can read up to {_MAX_BYTES_A_QUERY // 2**20} MB of files.", [])
        files = [
            (file.media_type, wanted[file.id], await bytes_of(store, draft.caller, file))
            for file, _ in openings
        ]
        result = await dependencies.sheets.query(draft.caller, sql, files)

        read = {self._tables[name][0].id for name in result.tables}
        cited = {draft.numbers.cite(each): each.file for each in openings if each.file.id in read}
        self._queried += cited
        origins = "".join(f"From [{each.number}] {as_name(file.label)}. " for each, file in cited.items())
        note = f"Result {token_hex(4)}, rows: {result.row_count:,}. They are not kept. Run it again for them."
        draft.numbers.rows[note] = origins + result.text
        return ToolResult(note)

    def _openings(self, tx: Transaction, file_ids: Sequence[str]) -> list[Found]:
        """The first passages of those that may still be read, for an answer to cite."""
        allowed = {None, *(each.id for each in collections_for(tx, self.draft.reply, self.draft.assistant))}
        files = tx.files.get(file_ids).values()
        return passages.read(tx, [(file, 0) for file in files if file.collection_id in allowed])

    def add_to(self, prompt: Prompt, room: int, call: NextCall) -> Prompt:
        given = (*prompt.evidence.sources.passages, *self._queried)
        return prompt.with_sources(passages=tuple(dict.fromkeys(given)))


def _within(texts: Sequence[str], room: int) -> list[str]:
    return [text for text in texts if (room := room - len(text) - 2) >= 0]

"""Tells whose export a file is, and reads it one entry at a time."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any

from domain.records.errors import ErrorCode, JazzError
from domain.records.incoming import IncomingConversation, IncomingFork, IncomingProject, Skip, Skipped
from domain.use_cases.transfer import fitting
from jazz.transfer.archive import Document, find_documents
from jazz.transfer.formats import chatgpt, claude, native
from jazz.transfer.formats.loose import as_object, as_objects, as_text
from jazz.transfer.json_stream import JsonStream, parse
from jazz.transfer.limits import Limits, wrong_file
from jazz.transfer.pieces import read_in_pieces

# A string is the reason why an entry was skipped.
Entry = IncomingConversation | IncomingProject | IncomingFork | str

# The key that only that vendor's conversations have.
_VENDORS = {
    "mapping": ("chatgpt", chatgpt.read_conversation),
    "chat_messages": ("claude", claude.read_conversation),
}
# A long list of something else is refused without reading it to the end.
_ENTRIES_TO_RECOGNISE = 100
_NOT_AN_EXPORT = "The JSON holds no conversations in a known shape."
# Small values of the top object, which are parsed to tell its format.
_HEADER_VALUES = ("format", "version", "data_files")
_MANIFEST_ZIP = re.compile(r"(conversations|projects)[\w.-]{0,40}\.zip", re.ASCII)
_MAX_ZIPS_NAMED = 10


class ExportReader:
    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        self._limits = limits
        self._documents = find_documents(file, limits)
        self._bytes_before = 0
        self._unrecognised = 0
        self.format: str | None = None
        self.total_bytes = sum(document.size for document in self._documents)
        self.bytes_read = 0

    def entries(self) -> Iterator[Entry]:
        """Projects come before the conversations that are filed in them, and forks' links after."""
        first_fault, faults = None, 0
        main_documents = [each for each in self._documents if not each.holds_projects] or self._documents
        for document in self._documents:
            self._unrecognised = 0
            try:
                yield from self._read(document)
                if self.format is None and self._unrecognised:
                    raise wrong_file(_NOT_AN_EXPORT)
            except JazzError as fault:
                if main_documents == [document]:
                    raise
                first_fault = first_fault or JazzError(fault.code, f"In {document.name!r}: {fault.message}")
                faults += 1
            self.bytes_read = self._bytes_before = self._bytes_before + document.size
        if first_fault:
            if self.format is None:
                raise first_fault
            yield from [f"{Skip.DAMAGED_FILE}. {first_fault.message}"] * faults

    def _read(self, document: Document) -> Iterator[Entry]:
        read = self._claude_project if document.holds_projects else self._vendor_entry
        with document.open() as file:
            stream = JsonStream(file.read, self._limits)
            if stream.peek() == b"[":
                yield from self._each(stream, read)
                stream.end()
                return
            if stream.peek() != b"{":
                raise wrong_file("The file is neither a zip nor a JSON list or object.")
            header = _header(stream)
        if header.get("format") == native.FORMAT:
            native.check_version(header.get("version"))
            self.format = "jazz"
            yield from self._jazz_entries(document)
        elif header.keys() & _VENDORS or _is_claude_project(header) or document.holds_projects:
            with document.open() as file:
                stream = JsonStream(file.read, self._limits)
                yield _entry(stream.value(), read)
                stream.end()
        elif "conversations" in header:
            yield from self._under(document, "conversations", read)
        elif "data_files" in header:
            raise _manifest_refusal(header["data_files"])
        else:
            raise wrong_file(_NOT_AN_EXPORT)

    def _jazz_entries(self, document: Document) -> Iterator[Entry]:
        yield from self._under(document, "projects", native.read_project)
        has_forks = False
        for entry in self._under(document, "conversations", native.read_conversation):
            has_forks |= isinstance(entry, IncomingConversation) and entry.fork is not None
            yield entry
        # A fork can come before its original. The file is read again, since a list of forks could be huge.
        if has_forks:
            for entry in self._under(document, "conversations", native.read_conversation):
                if isinstance(entry, IncomingConversation) and entry.fork:
                    yield entry.fork

    def _under(self, document: Document, wanted: str, read: Callable[[Any], Entry]) -> Iterator[Entry]:
        """The keys can come in any order, so each list gets a pass of its own."""
        with document.open() as file, tempfile.TemporaryFile() as large:
            overflow = large if read is native.read_conversation else None
            stream = JsonStream(file.read, self._limits, overflow)
            for _ in stream.members([wanted]):
                if stream.peek() == b"[":
                    for entry in self._each(stream, read):
                        if overflow and entry == Skip.TOO_LARGE:
                            yield from read_in_pieces(overflow, self._limits)
                        else:
                            yield entry
                elif (stream.value() or b"").strip() != b"null":
                    raise wrong_file(f'The JSON\'s "{wanted}" is not a list.')
                if wanted == "projects":
                    return
            stream.end()

    def _each(self, stream: JsonStream, read: Callable[[Any], Entry]) -> Iterator[Entry]:
        for value in stream.items():
            self.bytes_read = max(self.bytes_read, self._bytes_before + stream.position)
            entry = _entry(value, read)
            if entry == Skip.DAMAGED and self.format is None:
                self._unrecognised += 1
                if self._unrecognised > _ENTRIES_TO_RECOGNISE:
                    raise wrong_file(_NOT_AN_EXPORT)
            yield entry

    def _vendor_entry(self, value: object) -> Entry:
        entry = as_object(value)
        for key, (vendor, read) in _VENDORS.items():
            if key in entry:
                self.format = self.format or vendor
                return read(entry)
        if _is_claude_project(entry):
            return self._claude_project(entry)
        raise Skipped(Skip.DAMAGED)

    def _claude_project(self, value: object) -> IncomingProject:
        entry = as_object(value)
        if "uuid" in entry:
            self.format = self.format or "claude"
        return claude.read_project(entry)


def _is_claude_project(entry: dict[str, Any]) -> bool:
    return "uuid" in entry and any(key in entry for key in claude.PROJECT_KEYS)


def _manifest_refusal(files: object) -> JazzError:
    """The manifest's links are secrets, so only the zips' names are repeated."""
    names = [as_text(file.get("filename")) for file in as_objects(files)]
    zips = sorted(filter(_MANIFEST_ZIP.fullmatch, names))[:_MAX_ZIPS_NAMED] or ["the conversations zip"]
    return JazzError(
        ErrorCode.INVALID_INPUT,
        "This is the manifest of a Claude export, which only lists its parts. Open it in a text editor,"
        f" download {' and '.join(zips)} from the export_url beside each, and import what you get.",
    )


def _entry(value: bytes | None, read: Callable[[Any], Entry]) -> Entry:
    try:
        entry = read(parse(value))
        return fitting.checked(entry) if isinstance(entry, IncomingConversation) else entry
    except Skipped as skipped:
        return skipped.reason


def _header(stream: JsonStream) -> dict[str, Any]:
    """The keys of the top object that tell its format, read no further than needed."""
    header: dict[str, Any] = {}
    for key in stream.members({*_HEADER_VALUES, "conversations", "uuid", *_VENDORS, *claude.PROJECT_KEYS}):
        header[key] = None
        with suppress(Skipped):
            header[key] = parse(stream.value(keep=key in _HEADER_VALUES))
        if header.get("format") == native.FORMAT and "version" in header:
            break
    return header

"""Finds the JSON documents of an export, in a zip or a bare file."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import PureWindowsPath
from typing import IO

from jazz.transfer.formats.native import FILE_LIST
from jazz.transfer.limits import Limits, damaged_file, too_large, wrong_file

# Takes "conversations-003.json" and "conversations (1).json", but not "shared_conversations.json" or the
# "._conversations.json" that macOS adds.
_DOCUMENT_NAME = re.compile(r"conversations.*\.json", re.IGNORECASE)
# Claude's projects are in one file, or each in its own under "projects/" or "projects-000/".
_PROJECTS_PATH = re.compile(r"(?:.*/)?projects(?:[^/]*|[\d-]*/[^./][^/]*)\.json", re.IGNORECASE)
# A file that somebody uploaded to Jazz can have any name.
_UPLOADED = re.compile(r"(?:^|/)files/file_[\w-]+/")
_ENCRYPTED = 0x1
# Python unpacks the other methods with no bound on memory, or not at all.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_UNPACK_FIRST = "Unpack it and import its conversations.json."


@dataclass(frozen=True, slots=True)
class Document:
    # Empty for a bare file.
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    holds_projects: bool = False


def find_documents(file: IO[bytes], limits: Limits) -> list[Document]:
    """Those that hold projects come first."""
    size = file.seek(0, io.SEEK_END)
    if not size:
        raise wrong_file("The file is empty.")
    documents = _in_zip(file, limits) if _is_zip(file) else [Document("", size, partial(_rewound, file))]
    if sum(document.size for document in documents) > limits.unpacked_bytes:
        raise too_large("The export's JSON", limits.unpacked_bytes, "Import it in parts.")
    return documents


def exported_files(file: IO[bytes], limits: Limits) -> dict[str, Document]:
    """The list of files in Jazz's own zip, and those files, by their paths from the list's folder."""
    if not _is_zip(file):
        return {}
    archive = _open_zip(file, limits)
    lists = (path for name in archive.namelist() if (path := _path_of(name)).rpartition("/")[2] == FILE_LIST)
    folder = min(lists, key=len, default="").removesuffix(FILE_LIST)
    return {
        _path_of(m.filename).removeprefix(folder): Document(
            m.filename, m.file_size, partial(_unpacked, archive, m)
        )
        for m in archive.infolist()
        if m.compress_type in _METHODS and not m.flag_bits & _ENCRYPTED
    }


def _path_of(name: str) -> str:
    return unicodedata.normalize("NFC", name.replace("\\", "/"))


def _is_zip(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(2) == b"PK"


def _open_zip(file: IO[bytes], limits: Limits) -> zipfile.ZipFile:
    with _zip_faults():
        return zipfile.ZipFile(_ShortReads(file, limits.zip_directory_bytes))


def _in_zip(file: IO[bytes], limits: Limits) -> list[Document]:
    archive = _open_zip(file, limits)
    members = [m for m in archive.infolist() if not _UPLOADED.search(_path_of(m.filename))]
    members = [m for m in members if _holds_conversations(m) or _holds_projects(m)]
    if not members:
        if any(name.lower().endswith(".zip") for name in archive.namelist()):
            raise wrong_file("The zip holds other zips: unpack it and import the one with the conversations.")
        raise wrong_file(
            "The zip holds no conversations.json. If the export came as several zips, import those"
            " whose names start with conversations or projects."
        )
    for member in members:
        if member.flag_bits & _ENCRYPTED:
            raise wrong_file(f"The zip is protected by a password. {_UNPACK_FIRST}")
        if member.compress_type not in _METHODS:
            raise wrong_file(f"The zip uses a compression method other than Deflate. {_UNPACK_FIRST}")
    documents = [
        Document(m.filename, m.file_size, partial(_unpacked, archive, m), _holds_projects(m)) for m in members
    ]
    return sorted(documents, key=lambda document: (not document.holds_projects, document.name))


def _holds_conversations(member: zipfile.ZipInfo) -> bool:
    # A Windows path takes both kinds of slash, and zips are made with both.
    return bool(_DOCUMENT_NAME.fullmatch(PureWindowsPath(member.filename).name))


def _holds_projects(member: zipfile.ZipInfo) -> bool:
    path = "/".join(PureWindowsPath(member.filename).parts[-2:])
    return bool(_PROJECTS_PATH.fullmatch(path)) and not _holds_conversations(member)


@contextmanager
def _rewound(file: IO[bytes]) -> Iterator[IO[bytes]]:
    file.seek(0)
    yield file


@contextmanager
def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with _zip_faults(), archive.open(member) as stream:
        yield stream


@contextmanager
def _zip_faults() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError):
        raise damaged_file("The zip is incomplete or damaged.") from None


class _ShortReads:
    """`zipfile` reads the list of members in one call, and makes an object of each. This bounds the list."""

    def __init__(self, file: IO[bytes], limit: int) -> None:
        self._file = file
        self._limit = limit

    def read(self, size: int = -1, /) -> bytes:
        if size > self._limit:
            raise too_large("The zip's list of files", self._limit, _UNPACK_FIRST)
        return self._file.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_SET and not 0 <= offset < 2**40:
            raise zipfile.BadZipFile
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def seekable(self) -> bool:
        return True

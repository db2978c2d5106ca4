"""The conversation's attached files: whole where they fit, and as their best passages where not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, groupby, takewhile
from typing import Self

from domain.ports import Transaction
from domain.records.library.files import (
    MAX_FILES_A_QUESTION,
    File,
    FileExtent,
    Found,
    Passage,
    Rendition,
    SentFile,
)
from domain.use_cases.files import passages
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.prompting.draft import Draft
from domain.use_cases.replies.prompting.numbering import fitting
from domain.use_cases.replies.prompting.omissions import unread_pages
from domain.use_cases.replies.prompting.prompt import FILES_FRAME_TOKENS, NextCall, Prompt, Source
from domain.use_cases.replies.prompting.quoting import as_name, as_quoted
from domain.use_cases.replies.prompting.tokens import IMAGE_TOKENS, tokens_of_text

MAX_WHOLE_CHARACTERS = 500_000
MAX_PASSAGES = 20


@dataclass(frozen=True)
class _Attached:
    file: File
    # Both are empty where the file is too large to be sent whole.
    passages: Sequence[Passage] = ()
    image: bytes = b""

    @cached_property
    def whole(self) -> str:
        if self.file.is_image:
            return self.note("shown as an image")
        text = "".join(
            (f"\n[Page {page}]\n" if page else "") + "".join(passage.body for passage in run)
            for page, run in groupby(self.passages, lambda passage: passage.page)
        )
        sent = f"in part. {unread_pages(self.file)}" if self.file.unread_pages else "whole"
        return f'<file name="{as_name(self.file.name)}" sent="{sent}">\n{as_quoted(text).strip()}\n</file>'

    @cached_property
    def tokens(self) -> int:
        return tokens_of_text(self.whole) + (IMAGE_TOKENS if self.file.is_image else 0)

    def block(self, extent: FileExtent) -> str:
        if extent is FileExtent.WHOLE:
            return self.whole
        if extent is FileExtent.LEFT_OUT:
            return self.note(". ".join(filter(None, ["left out", unread_pages(self.file)])))
        if self.file.is_image:
            return self.note("a picture that is not shown: only the text recognized in it is given, below")
        return self.note("too long to send whole: only its passages below are given")

    def note(self, sent: str) -> str:
        return f'<file name="{as_name(self.file.name)}" sent="{sent}"/>'


class Attachments(Source):
    has_records = True
    # The latest first.
    _attached: Sequence[_Attached] = ()
    _best: Sequence[Found] = ()

    @classmethod
    def read(cls, tx: Transaction, draft: Draft) -> Self | None:
        return cls(draft) if draft.attached_files else None

    async def gather(self, dependencies: Dependencies, limit: int | None) -> None:
        draft = self.draft
        texts = [file for file in draft.attached_files if file.passage_count]
        with dependencies.telemetry.tracer.search("attachments", draft.queries) as record:
            best = await dependencies.retriever.attached(draft.caller, texts, draft.queries, MAX_PASSAGES)
            if record:
                record(best)

        def read(tx: Transaction) -> tuple[list[_Attached], list[Found]]:
            # "Summarize this" matches nothing, so the files' beginnings follow the best passages.
            openings = passages.beginnings(tx, texts, max(len(texts), MAX_PASSAGES - len(best)))
            named = passages.on_named_pages(tx, texts, draft.reply.question)
            return list(_with_contents(tx, draft.attached_files)), passages.distinct(
                [*named, *best, *openings]
            )

        self._attached, self._best = await dependencies.store.read_heavy(draft.caller, read)

    def add_to(self, prompt: Prompt, room: int, call: NextCall) -> Prompt:
        notes = (each.block(FileExtent.PASSAGES) for each in self._attached)
        room -= FILES_FRAME_TOKENS + tokens_of_text(*notes)
        whole = self._sent_whole(room, sees_images=call.profile.sees_images)
        extents = {each.file.id: FileExtent.WHOLE for each in whole}
        room -= sum(each.tokens for each in whole)
        chosen = fitting([each for each in self._best if each.file.id not in extents], room)
        extents |= {each.file.id: FileExtent.PASSAGES for each in chosen}

        sent = [(each, extents.get(each.file.id, FileExtent.LEFT_OUT)) for each in reversed(self._attached)]
        blocks = [each.block(extent) for each, extent in sent]
        files = tuple(_as_sent(each.file, extent) for each, extent in sent)
        prompt = prompt.with_files(self.draft, blocks, chosen).with_sources(files=files)
        return replace(prompt, images=[each.image for each in reversed(whole) if each.image])

    def _sent_whole(self, room: int, *, sees_images: bool) -> list[_Attached]:
        """All, if they fit. If not, earlier questions' files leave a third of the room for passages."""
        new_ids = {file.id for file in self.draft.new_files}
        sendable = [each for each in self._attached if each.passages or (each.image and sees_images)]
        some_too_long = any(not each.passages and not each.file.is_image for each in self._attached)
        kept_back = room // 3 if some_too_long or sum(each.tokens for each in sendable) > room else 0
        whole = []
        for each in sendable:
            is_new = each.file.id in new_ids
            spared = 0 if is_new and not some_too_long else kept_back
            if each.tokens <= room - spared or (is_new and each.image):
                whole.append(each)
                room -= each.tokens
        return whole


def _as_sent(file: File, extent: FileExtent) -> SentFile:
    is_partly_read = extent is FileExtent.WHOLE and file.unread_pages and not file.is_image
    return SentFile(file.id, FileExtent.PASSAGES if is_partly_read else extent)


def _with_contents(tx: Transaction, files: Sequence[File]) -> Iterator[_Attached]:
    characters, images = MAX_WHOLE_CHARACTERS, MAX_FILES_A_QUESTION
    for file in files:
        if file.is_image and images:
            images -= 1
            pieces = (tx.contents.piece(file, Rendition.FOR_MODELS, number) or b"" for number in count())
            yield _Attached(file, image=b"".join(takewhile(bool, pieces)))
        elif not file.is_image and file.character_count <= characters:
            characters -= file.character_count
            yield _Attached(file, tx.contents.whole(file))
        else:
            yield _Attached(file)

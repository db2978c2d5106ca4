"""What a request has to work with."""

from dataclasses import dataclass

from domain.ports import Store
from domain.ports.renderer import Renderer
from domain.ports.retriever import Retriever
from domain.records.signals import SignalHub
from domain.use_cases.files.uploads import FileService
from domain.use_cases.replies.service import ReplyService


@dataclass(frozen=True, slots=True)
class Services:
    store: Store
    replies: ReplyService
    signals: SignalHub
    renderer: Renderer
    files: FileService
    retriever: Retriever

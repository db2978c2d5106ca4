"""What a request has to work with."""

from dataclasses import dataclass

from domain.ports import Store
from domain.rendering import Renderer
from domain.replies.service import ReplyService
from domain.signals import SignalHub


@dataclass(frozen=True, slots=True)
class Services:
    store: Store
    replies: ReplyService
    signals: SignalHub
    renderer: Renderer

"""A small model of the rules: what each person sees after any sequence of changes."""

from dataclasses import dataclass, field
from itertools import count

DEFAULT_TITLE = "New conversation"


class Refused(Exception):
    """Its argument is the error's code."""


@dataclass(eq=False)
class Project:
    owner: str
    name: str
    shared: bool
    id: str = ""
    deleted: bool = False

    def visible_to(self, person):
        return not self.deleted and (self.shared or self.owner == person)


@dataclass(eq=False)
class Chat:
    owner: str
    title: str | None = None
    project: Project | None = None
    scope: dict | None = None
    messages: list = field(default_factory=list)
    archived: bool = False
    pinned: bool = False
    updated: int = 0
    id: str = ""
    deleted: bool = False

    def visible_to(self, person):
        shown = self.project and self.project.shared and not self.archived and not self.scope
        return not self.deleted and bool(shown or self.owner == person)

    def add(self, turns):
        self.messages = self.messages + turns
        questions = [turn["text"] for turn in turns if turn["role"] == "USER"]
        if self.title is None and questions:
            self.title = " ".join(questions[0].split())[:60].strip()

    def as_seen(self):
        return {
            "id": self.id,
            "title": self.title or DEFAULT_TITLE,
            "state": "ARCHIVED" if self.archived else "ACTIVE" if self.messages else "NEW",
            "pinned": self.pinned,
            "project": self.project and {"id": self.project.id},
            "scope": self.scope,
            "messageCount": len(self.messages),
            "messages": {"nodes": self.messages[-50:]},
        }


class Model:
    def __init__(self):
        self.chats, self.projects, self._clock = [], [], count(1)

    def require_own(self, person, *things):
        if not all(thing.visible_to(person) for thing in things):
            raise Refused("NOT_FOUND")
        if any(thing.owner != person for thing in things):
            raise Refused("FORBIDDEN")

    def touch(self, *chats):
        now = next(self._clock)
        for chat in chats:
            chat.updated = now

    def own(self, person):
        return [chat for chat in self.chats if chat.owner == person and not chat.deleted]

    def filed(self, person, project):
        return [
            chat
            for chat in self.chats
            if chat.project is project and chat.visible_to(person) and not chat.archived
        ]

    def match(self, person, scope):
        kin = [chat for chat in self.own(person) if chat.scope and chat.scope["kind"] == scope["kind"]]
        subject, draft = scope["subjectId"], scope["draftKey"]
        by_subject = [chat for chat in kin if subject and chat.scope["subjectId"] == subject]
        by_draft = [
            chat
            for chat in kin
            if draft and chat.scope["draftKey"] == draft and not (subject and chat.scope["subjectId"])
        ]
        return max(by_subject or by_draft, key=lambda chat: (chat.updated, chat.id), default=None)

    def create(self, person, title=None, project=None, scope=None, turns=()):
        if scope and (match := self.match(person, scope)):
            match.archived = False
            return match
        title = (title or "").strip() or (f"Refining: {scope['label']}" if scope else None)
        chat = Chat(person, title, project if project and project.visible_to(person) else None, scope)
        chat.add(list(turns))
        self.touch(chat)
        self.chats.append(chat)
        return chat

    def unfile(self, project, *, keeping=None):
        for chat in self.chats:
            if chat.project is project and chat.owner != keeping:
                chat.project = None

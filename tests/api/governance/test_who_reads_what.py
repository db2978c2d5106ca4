"""People share, fork, move, unshare, delete and erase at random. A plain model says what each may read."""

import io
import random
from dataclasses import dataclass, field, replace

import pytest

from domain.records.callers import Caller
from domain.records.library.files import FileContents, Passage
from domain.use_cases.files.uploads import FileService
from jazz.ranking.terms import packed_terms
from tests.api.files.making import add, download
from tests.api.governance import actions
from tests.api.replies.asking import act, ask
from tests.support.provider import Script

PEOPLE = ("ada", "grace", "linus")
STEPS = 45
READ = """id
  ... on File { name }
  ... on Project { files { nodes { id } } passages(question: "vault", first: 20) { file { id } } }
  ... on Conversation { messages(first: 2) { nodes {
    text files { id } citations { passage { file { id } } } evidence { instruction }
  } } }"""


@dataclass(eq=False)
class Thing:
    """A project, a conversation or a file. Once it is deleted it has no owner."""

    id: str
    owner: str | None
    files: list["Thing"] = field(default_factory=list)
    shared: bool = False
    project: "Thing | None" = None
    archived: bool = False
    cited: list["Thing"] = field(default_factory=list)
    is_fork: bool = False
    answer_id: str = ""


class OnePassageReader:
    """In place of the real reader, which starts a process for each file."""

    async def read(self, caller, name, file):
        text = f"The vault of {name}."
        return FileContents(
            "text/plain", None, [Passage("", 0, None, "", text)], [packed_terms(text)], b"", (), name, ""
        )


class World:
    def __init__(self, server, provider, seed):
        self.server, self.provider, self.random = server, provider, random.Random(seed)
        self.clients = {person: server.client(person) for person in PEOPLE}
        self.projects, self.chats, self.files = [], [], []

    def sees(self, person, thing):
        if thing.owner in (None, person):
            return thing.owner == person
        if thing in self.projects:
            return thing.shared
        if thing in self.chats:
            return bool(thing.project and thing.project.shared and not thing.archived)
        return any(self.sees(person, holder) for holder in self.holders(thing))

    def holders(self, file):
        return [
            each for each in self.projects + self.chats if each.owner == file.owner and file in each.files
        ]

    def readable(self, person, things):
        return [thing for thing in things if self.sees(person, thing)]

    def expected(self, person, thing):
        if not self.sees(person, thing):
            return None
        files = sorted(file.id for file in self.readable(person, thing.files))
        if thing in self.projects:
            return {"files": files, "passages": files}
        if thing in self.chats:
            cited = [file.id if self.sees(person, file) else None for file in thing.cited]
            return {"files": files, "cited": cited, "evidence": person == thing.owner and not thing.is_fork}
        return "readable"

    def read(self, person, things):
        fields = " ".join(f'n{at}: node(id: "{thing.id}") {{ ...Read }}' for at, thing in enumerate(things))
        nodes = self.clients[person].data(f"{{ {fields} }} fragment Read on Node {{ {READ} }}")
        return [summary(node) for node in nodes.values()]

    def check(self):
        things = self.projects + self.chats + self.files
        for person in PEOPLE:
            for start in range(0, len(things), 25):
                some = things[start : start + 25]
                assert self.read(person, some) == [self.expected(person, thing) for thing in some], person
            if self.files:
                file = self.random.choice(self.files)
                assert (download(self.clients[person], file.id).status_code == 200) == self.sees(person, file)

    def upload(self, person):
        uploads = FileService(self.server.services.store, OnePassageReader(), 10**6)
        caller, name = Caller(self.server.workspace, person), f"number{len(self.files)}x"
        self.files.append(Thing(self.server.run(uploads.add(caller, name, io.BytesIO(b"a"))).id, person))
        return self.files[-1]

    def pick(self, things, person=None, *, owner=None):
        allowed = [each for each in things if (each.owner == owner if owner else self.sees(person, each))]
        return self.random.choice(allowed) if allowed else None

    def ask(self, person, **fields):
        """Asks, and holds the prompt to the files that the person may read."""
        reply = ask(self.clients[person], "The vault?", **fields)
        prompt = str(self.provider.requests[-1].body)
        assert all(self.sees(person, file) for at, file in enumerate(self.files) if f"number{at}x" in prompt)
        return reply

    def create_project(self, person):
        project = Thing(actions.create_project(self.clients[person], shared=True), person, shared=True)
        project.files.append(self.upload(person))
        assert add(self.clients[person], project.id, project.files[0].id) == []
        self.projects.append(project)

    def start_chat(self, person):
        project, file = self.pick(self.projects, person), self.upload(person)
        cited = self.readable(person, project.files) if project else []
        self.provider.queue(Script(["See [1]."]))
        reply = self.ask(person, projectId=project and project.id, fileIds=[file.id])
        answer_id = reply["messages"][1]["id"]
        self.chats.append(
            Thing(reply["conversationId"], person, [file], project=project, cited=cited, answer_id=answer_id)
        )

    def carry_on(self, person):
        if chat := self.pick(self.chats, owner=person):
            self.ask(person, conversationId=chat.id)

    def fork(self, person):
        if chat := self.pick([each for each in self.chats if each.owner != person], person):
            selection = "conversation { id lastMessage { id } }"
            made = actions.do(
                self.clients[person], "conversationFork", selection, input={"messageId": chat.answer_id}
            )["conversation"]
            files, answer_id = self.readable(person, chat.files), made["lastMessage"]["id"]
            self.chats.append(
                replace(chat, id=made["id"], owner=person, files=files, is_fork=True, answer_id=answer_id)
            )

    def move(self, person):
        if chat := self.pick(self.chats, owner=person):
            chat.project = self.random.choice([None, *self.readable(person, self.projects)])
            actions.do(
                self.clients[person],
                "conversationMove",
                id=chat.id,
                projectId=chat.project and chat.project.id,
            )

    def archive_or_restore(self, person):
        if chat := self.pick(self.chats, owner=person):
            chat.archived = not chat.archived
            act(
                self.clients[person],
                "conversationArchive" if chat.archived else "conversationRestore",
                chat.id,
            )

    def share_or_unshare(self, person):
        if project := self.pick(self.projects, owner=person):
            project.shared = not project.shared
            actions.do(self.clients[person], "projectUpdate", id=project.id, input={"shared": project.shared})

    def delete(self, person):
        kind, things = self.random.choice(
            [("project", self.projects), ("conversation", self.chats), ("file", self.files)]
        )
        if thing := self.pick(things, owner=person):
            act(self.clients[person], f"{kind}Delete", thing.id)
            thing.owner = None

    def erase(self, person):
        actions.erase(self.clients["ada"], person)
        for thing in self.projects + self.chats + self.files:
            if thing.owner == person:
                thing.owner = None

    def settle(self):
        """A conversation leaves a project that its owner cannot see, and a file goes with its last use."""
        for chat in self.chats:
            if chat.owner and chat.project and not self.sees(chat.owner, chat.project):
                chat.project = None
        for file in self.files:
            if not self.holders(file):
                file.owner = None


def summary(node):
    if node is None or "name" in node:
        return node and "readable"
    if "passages" in node:
        found = sorted(each["file"]["id"] for each in node["passages"])
        return {"files": sorted(each["id"] for each in node["files"]["nodes"]), "passages": found}
    question, answer = node["messages"]["nodes"]
    assert (question["text"], answer["text"]) == ("The vault?", "See [1].")
    return {
        "files": sorted(each["id"] for each in question["files"]),
        "cited": [each["passage"] and each["passage"]["file"]["id"] for each in answer["citations"]],
        "evidence": answer["evidence"] is not None,
    }


WEIGHTS = {
    World.create_project: 2,
    World.start_chat: 4,
    World.carry_on: 2,
    World.fork: 6,
    World.move: 5,
    World.archive_or_restore: 2,
    World.share_or_unshare: 3,
    World.delete: 3,
    World.erase: 0.7,
}


@pytest.mark.slow
def test_everyone_reads_exactly_what_the_rules_of_sharing_allow(server, provider):
    world = World(server, provider, seed=1 if server.settings.database_url.startswith("sqlite") else 2)
    opening = [World.create_project, World.create_project, World.start_chat, World.start_chat]
    for step in opening + world.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        step(world, world.random.choice(PEOPLE))
        world.settle()
        world.check()

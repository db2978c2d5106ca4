"""Two colleagues do anything in any order, and after each step Jazz agrees with a model of the rules."""

from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tests.api.history.model import Model, Project, Refused
from tests.api.history.person import Person, document, ids, turns
from tests.support.provider import Script
from tests.support.server import new_workspace

PEOPLE = ("ada", "grace")
SORTED_NAMES = ["alpha", "Álpine", "BETA", "zeta"]
VIEW = """{
  conversations(filter: {archived: null}, first: 100) { nodes {
    id title state pinned project { id } scope { kind subjectId draftKey label } messageCount
    messages { nodes { role text } }
  } }
  unarchived: conversations(first: 100) { nodes { id } }
  projects(first: 30) { nodes {
    id name shared conversationCount conversations(first: 100) { nodes { id } }
  } }
}"""

people = st.sampled_from(PEOPLE)
# Most steps are the owner's, or nearly all would be refusals.
by_owner = st.sampled_from([True, True, True, True, False])
picks = st.integers(0, 30)
texts = st.sampled_from(["Hello", " two\n words ", "long " * 20, "é" * 61, "New conversation"])
some_turns = st.lists(
    st.fixed_dictionaries({"role": st.sampled_from(["USER", "ASSISTANT"]), "text": texts}), max_size=3
)
references = st.sampled_from([("q1", None), ("q2", None), (None, "d1"), ("q1", "d1"), ("q2", "d1")])
scopes = st.builds(
    lambda kind, reference: {"kind": kind, "subjectId": reference[0], "draftKey": reference[1], "label": "L"},
    st.sampled_from(["QUERY", "QUERY", "DIRECTORY"]),
    references,
)

pytestmark = pytest.mark.slow


class Lifecycle(RuleBasedStateMachine):
    def __init__(self, server):
        super().__init__()
        workspace = new_workspace()
        self.people = {name: Person(server.client(name, workspace=workspace)) for name in PEOPLE}
        self.model = Model()

    def pick(self, things, index, by_owner=True):
        """One of them, deleted ones included, and who acts on it."""
        thing = things[-1 - index % len(things)]
        return thing, thing.owner if by_owner else PEOPLE[1 - PEOPLE.index(thing.owner)]

    def chat(self, index, by_owner):
        return self.pick(self.model.chats, index, by_owner)

    def project(self, index):
        return None if index is None else self.pick(self.model.projects, index)[0]

    @contextmanager
    def step(self, person, name, **arguments):
        """Sends the mutation. The block applies it to the model, which must refuse if and as Jazz did."""
        payload = self.people[person].client.one(document(name), **arguments)
        codes = [error["code"] for error in payload["userErrors"]]
        try:
            yield payload
        except Refused as refusal:
            assert codes == list(refusal.args)
        else:
            assert codes == []

    @initialize()
    def start_with_something(self):
        self.create_project("ada", "alpha", shared=True)
        self.create_project("grace", "zeta", shared=False)
        for person in PEOPLE:
            self.create(person, None, 1, None, turns("Hello", "Hello"))

    @rule(person=people, title=st.sampled_from([None, " ", " Mine "]), project=st.none() | picks,
          scope=st.none() | scopes, given=some_turns)  # fmt: skip
    def create(self, person, title, project, scope, given):
        project = self.project(project)
        fields = {"title": title, "projectId": project and project.id, "scope": scope, "messages": given}
        with self.step(person, "conversationCreate", input=fields) as payload:
            chat = self.model.create(person, title, project, scope, given)
            assert payload["reused"] == bool(chat.id)
            chat.id = chat.id or payload["conversation"]["id"]
            assert payload["conversation"]["id"] == chat.id

    @rule(person=people, scope=scopes)
    def get_or_create(self, person, scope):
        self.create(person, None, None, scope, [])

    @rule(index=picks, by_owner=by_owner, given=some_turns.filter(bool))
    def append(self, index, by_owner, given):
        chat, person = self.chat(index, by_owner)
        with self.step(person, "messagesAppend", conversationId=chat.id, messages=given):
            self.model.require_own(person, chat)
            chat.add(given)
            self.model.touch(chat)

    @rule(index=picks, by_owner=by_owner, question=texts)
    def ask(self, index, by_owner, question):
        chat, person = self.chat(index, by_owner)
        with self.step(person, "replyGenerate", input={"question": question, "conversationId": chat.id}):
            self.model.require_own(person, chat)
            if chat.scope:
                raise Refused("SCOPED_CONVERSATION")
            chat.add(turns(question.strip(), Script().text))
            self.model.touch(chat)

    @rule(index=picks, by_owner=by_owner, title=st.sampled_from([" Renamed ", "New conversation", " "]))
    def rename(self, index, by_owner, title):
        chat, person = self.chat(index, by_owner)
        with self.step(person, "conversationRename", id=chat.id, title=title):
            if title.isspace():
                raise Refused("INVALID_INPUT")
            self.model.require_own(person, chat)
            chat.title = title.strip()
            self.model.touch(chat)

    @rule(index=picks, by_owner=by_owner, scope=st.none() | scopes)
    def set_scope(self, index, by_owner, scope):
        chat, person = self.chat(index, by_owner)
        with self.step(person, "conversationScopeSet", id=chat.id, scope=scope):
            self.model.require_own(person, chat)
            chat.scope = scope
            self.model.touch(chat)

    @rule(index=picks, by_owner=by_owner, pinned=st.booleans())
    def pin(self, index, by_owner, pinned):
        chat, person = self.chat(index, by_owner)
        with self.step(person, "conversationPin" if pinned else "conversationUnpin", id=chat.id):
            self.model.require_own(person, chat)
            chat.pinned = pinned

    @contextmanager
    def one_or_bulk(self, verb, indexes, by_owner, **arguments):
        chats = [self.chat(index, by_owner)[0] for index in indexes]
        person, given = self.chat(indexes[0], by_owner)[1], [chat.id for chat in chats]
        name, target = ("conversations", {"ids": given}) if given[1:] else ("conversation", {"id": given[0]})
        with self.step(person, name + verb, **target, **arguments):
            yield person, chats

    @rule(indexes=st.lists(picks, min_size=1, max_size=2), by_owner=by_owner, project=st.none() | picks)
    def move(self, indexes, by_owner, project):
        project = self.project(project)
        with self.one_or_bulk("Move", indexes, by_owner, projectId=project and project.id) as (person, chats):
            self.model.require_own(person, *chats)
            if project and not project.visible_to(person):
                raise Refused("NOT_FOUND")
            for chat in chats:
                chat.project = project
            self.model.touch(*chats)

    @rule(indexes=st.lists(picks, min_size=1, max_size=2), by_owner=by_owner, archived=st.booleans())
    def archive_or_restore(self, indexes, by_owner, archived):
        with self.one_or_bulk("Archive" if archived else "Restore", indexes, by_owner) as (person, chats):
            self.model.require_own(person, *chats)
            self.model.touch(*(chat for chat in chats if chat.archived != archived))
            for chat in chats:
                chat.archived = archived

    @rule(indexes=st.lists(picks, min_size=1, max_size=2), by_owner=by_owner)
    def delete(self, indexes, by_owner):
        with self.one_or_bulk("Delete", indexes, by_owner) as (person, chats):
            self.model.require_own(person, *chats)
            for chat in chats:
                chat.deleted = True

    @rule(index=picks, by_owner=by_owner, place=picks, including=st.booleans())
    def fork(self, index, by_owner, place, including):
        chat, person = self.chat(index, by_owner)
        if chat.deleted or not chat.messages:
            return
        place %= len(chat.messages)
        message = self.people[chat.owner].messages({"id": chat.id})[place]
        fields = {"messageId": message["id"], "includeMessage": including}
        with self.step(person, "conversationFork", input=fields) as payload:
            if not chat.visible_to(person):
                raise Refused("NOT_FOUND")
            copied = chat.messages[: place + including]
            would_reveal = chat.project and chat.project.shared and (chat.archived or chat.scope)
            project = None if would_reveal else chat.project
            fork = self.model.create(person, chat.title if copied else None, project, None, copied)
            fork.id = payload["conversation"]["id"]

    @rule(person=people, name=st.sampled_from(SORTED_NAMES), shared=st.booleans())
    def create_project(self, person, name, shared):
        created = self.people[person].create_project(name, shared=shared)
        self.model.projects.append(Project(person, name, shared, created["id"]))

    @rule(index=picks, by_owner=by_owner, name=st.sampled_from(SORTED_NAMES), shared=st.booleans())
    def update_project(self, index, by_owner, name, shared):
        project, person = self.pick(self.model.projects, index, by_owner)
        with self.step(person, "projectUpdate", id=project.id, input={"name": name, "shared": shared}):
            self.model.require_own(person, project)
            project.name, project.shared = name, shared
            if not shared:
                self.model.unfile(project, keeping=person)

    @rule(index=picks, by_owner=by_owner)
    def delete_project(self, index, by_owner):
        project, person = self.pick(self.model.projects, index, by_owner)
        with self.step(person, "projectDelete", id=project.id):
            self.model.require_own(person, project)
            project.deleted = True
            self.model.unfile(project)

    @invariant()
    def each_person_sees_what_the_model_says(self):
        def in_order(chats):
            return sorted(chats, key=lambda chat: (chat.updated, chat.id), reverse=True)

        for name, person in self.people.items():
            view, own = person.client.data(VIEW), in_order(self.model.own(name))
            assert view["conversations"]["nodes"] == [chat.as_seen() for chat in own]
            assert ids(view["unarchived"]["nodes"]) == [chat.id for chat in own if not chat.archived]
            visible = [project for project in self.model.projects if project.visible_to(name)]
            assert view["projects"]["nodes"] == [
                {
                    "id": project.id,
                    "name": project.name,
                    "shared": project.shared,
                    "conversationCount": len(filed := in_order(self.model.filed(name, project))),
                    "conversations": {"nodes": [{"id": chat.id} for chat in filed]},
                }
                for project in sorted(visible, key=lambda each: (SORTED_NAMES.index(each.name), each.id))
            ]


def test_any_sequence_of_changes_agrees_with_the_model(server):
    limits = settings(
        max_examples=6,
        stateful_step_count=40,
        deadline=None,
        database=None,
        phases=[
            Phase.generate
        ],  # Shrinking through a server takes minutes, and the steps are printed anyway.
        suppress_health_check=list(HealthCheck),
    )
    # Each database gets sequences of its own.
    number = 7 if server.settings.uses_sqlite else 8
    run_state_machine_as_test(seed(number)(lambda: Lifecycle(server)), settings=limits)

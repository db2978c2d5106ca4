"""The demo's one caller, and the samples that it starts with."""

from dataclasses import replace
from pathlib import Path

import yaml

from domain.ports import Transaction
from domain.records.callers import Caller, Permission
from domain.records.history import Role, Scope, ScopeKind, Turn
from domain.records.library.knowledge import Audience
from domain.use_cases import projects
from domain.use_cases.conversations import creating, organizing
from domain.use_cases.conversations.creating import NewConversation
from domain.use_cases.files.uses import add_to_project
from domain.use_cases.knowledge import collections, documents
from domain.use_cases.knowledge.documents import Placement
from domain.use_cases.projects import NewProject
from domain.use_cases.services import Services

DEMO_CALLER = Caller("demo", "sample-owner", frozenset(Permission))

_HANDBOOK = Path(__file__).with_name("handbook.md")
MANUAL = {page.stem: page for page in sorted(Path(__file__).with_name("manual").glob("*.md"))}
_SAMPLES = Path(__file__).with_name("samples.yaml")


async def seed(services: Services) -> None:
    """Only into a database that was just made, so that deleted samples stay deleted."""
    if services.store.created:
        with _HANDBOOK.open("rb") as source:
            handbook = await services.files.add(DEMO_CALLER, "Support handbook.md", source)
        await services.store.write(DEMO_CALLER, _add_samples, handbook.id)
        await _add_manual(services)


async def _add_manual(services: Services) -> None:
    manual = {"key": "manual", "name": "Billing manual", "audience": Audience.WORKSPACE}
    await collections.change(services.store, DEMO_CALLER, collections.create, manual)
    for name, page in MANUAL.items():
        place = Placement.valid("manual", page.name, url=f"/console/manual/{name}")
        with page.open("rb") as source:
            await documents.put(services.store, services.files, DEMO_CALLER, place, source)


def _add_samples(tx: Transaction, handbook_id: str) -> None:
    samples = yaml.safe_load(_SAMPLES.read_bytes())
    tx.workspace.save(replace(tx.workspace.settings(), recall_enabled=True))
    project_ids = {
        key: projects.create(tx, NewProject(**each)).id for key, each in samples["projects"].items()
    }
    add_to_project(tx, project_ids["onboarding"], handbook_id)
    for sample in samples["conversations"]:
        turns = [
            Turn(Role.ASSISTANT if at % 2 else Role.USER, text, applied=at in sample.get("applied", ()))
            for at, text in enumerate(sample["turns"])
        ]
        scope = Scope(ScopeKind.QUERY, **sample["scope"]) if "scope" in sample else None
        new = NewConversation(sample.get("title"), project_ids.get(sample.get("project")), scope, turns)
        conversation, _ = creating.create(tx, new)
        if sample.get("archived"):
            organizing.set_archived(tx, [conversation.id], archived=True)
        if sample.get("pinned"):
            organizing.set_pinned(tx, conversation.id, pinned=True)

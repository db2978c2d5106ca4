"""How well the ranking finds what answers a question, on public sets that are not part of Jazz."""

import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from benchmark.lab import Lab
from benchmark.reporting.results import DATABASES, Failure, Figure, Measure, Row, System, Target, Unit
from benchmark.servers import documents
from benchmark.servers.clients import expect
from benchmark.servers.jazz_server import Jazz, JazzClient, embedded_model
from benchmark.timing import at_once

MESSAGES_PER_APPEND = 100
MOST_MESSAGES_SENT = 60
# One point under the second release's figures.
XQUAD_TARGETS, LOCOMO_TARGET = {"de": 97.6, "en": 98.1, "zh": 98.6}, 77.5
ADVERSARIAL = 5  # LoCoMo's category of questions that have no answer.
UNRELATED = (
    "Write a birthday note for a colleague",
    "Translate 'good morning' into French",
    "What is 17 times 23?",
    "Tell me a joke",
    "Draft a polite email that declines a meeting",
)


async def _rows(
    lab: Lab,
    targets: Mapping[str, Target],
    shares: Callable[[Jazz], Awaitable[Sequence[float]]],
    **settings: str,
) -> list[Row]:
    """A row for each of the shares that one server gives."""

    async def measure(database: System) -> Sequence[float]:
        async with lab.own_jazz(database, None, **settings) as jazz:
            return await shares(jazz)

    found = await at_once(lab.databases, measure)
    return [
        Row(
            f"{work}, %",
            {
                key: each if isinstance(each, Failure) else Figure(100 * each[at])
                for key, each in found.items()
            },
            target,
            unit=Unit.COUNT,
        )
        for at, (work, target) in enumerate(targets.items())
    ]


def _target(at_least: float | None = None, at_most: float | None = None) -> Target:
    return Target(Measure.ITSELF, at_least, at_most, DATABASES)


def _rankings() -> dict[str, dict[str, str]]:
    return {"by words": {}, "with meaning": embedded_model()}


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


async def _answers_found(languages: Mapping[str, Any], jazz: Jazz) -> list[float]:
    client, shares = jazz.client("reader"), []
    for language, articles in languages.items():
        texts = ("\n\n".join(each["context"] for each in article["paragraphs"]) for article in articles)
        await jazz.librarian.collection_with(
            language, ((f"{at}.txt", text.encode()) for at, text in enumerate(texts))
        )
        hits = []
        for number, article in enumerate(articles):
            for asked in (asked for paragraph in article["paragraphs"] for asked in paragraph["qas"]):
                found = await client.query(documents.KNOWLEDGE, question=asked["question"], keys=[language])
                its_own = (
                    each["text"] for each in found["knowledge"] if each["file"]["name"] == f"{number}.txt"
                )
                hits.append(any(asked["answers"][0]["text"] in text for text in its_own))
        shares.append(mean(hits))
    return shares


async def xquad(lab: Lab) -> AsyncIterator[Row]:
    paths = sorted(lab.public_sets.glob("xquad.*.json")) if lab.public_sets else []
    languages = {path.name.split(".")[1]: _read(path)["data"] for path in paths}
    for ranking, settings in _rankings().items() if languages else ():
        work = f"the answer is in the top 5 passages, {ranking}"
        targets = {f"XQuAD, {each}: {work}": _target(XQUAD_TARGETS.get(each)) for each in languages}
        for row in await _rows(lab, targets, partial(_answers_found, languages), **settings):
            yield row


async def _documents_sent(client: JazzClient, turns: Sequence[str]) -> list[str]:
    """The names of the distinct documents that a reply to the last turn is sent, the best first."""
    earlier = [{"role": ("USER", "ASSISTANT")[at % 2], "text": text} for at, text in enumerate(turns[:-1])]
    request = {"question": turns[-1], "conversationId": (await _stored(client, earlier))[0]}
    reply = (await client.mutate(documents.GENERATE_WITH_PASSAGES, input=request))["reply"]
    return list(
        dict.fromkeys(
            each["passage"]["file"]["name"] for each in reply["messages"][-1]["evidence"]["passages"]
        )
    )


async def _labelled_sent(sets: Mapping[str, Any], jazz: Jazz) -> list[float]:
    """The shares in the top 3, in all that are sent, and of unrelated questions that get any."""
    shares = []
    for key, own in sets.items():
        names = {label: f"{number}.txt" for number, label in enumerate(own["documents"])}
        pages = ((names[label], text.encode()) for label, text in own["documents"].items())
        # Its permission keeps each set from the other's questions.
        await jazz.librarian.collection_with(key, pages, permission=f"{key}:read")
        client, top, sent = jazz.client(key, f"ai:use {key}:read"), [], []
        for asked in own["questions"]:
            found = await _documents_sent(client, asked["turns"])
            top.append(mean(names[label] in found[:3] for label in asked["gold"]))
            sent.append(mean(names[label] in found for label in asked["gold"]))
        others = [
            asked["turns"] for name, other in sets.items() if name != key for asked in other["questions"]
        ]
        unrelated = [
            bool(await _documents_sent(client, each)) for each in [*others, *([text] for text in UNRELATED)]
        ]
        shares.append((mean(top), mean(sent), mean(unrelated)))
    return list(map(mean, zip(*shares, strict=True)))


async def mtrag(lab: Lab) -> AsyncIterator[Row]:
    paths = sorted(lab.public_sets.glob("mtrag/*.json")) if lab.public_sets else []
    sets = {path.stem: _read(path) for path in paths}
    for ranking, settings in _rankings().items() if sets else ():
        targets = {
            f"MTRAG: labelled passages in the top 3, {ranking}": _target(81 if settings else 76),
            f"MTRAG: labelled passages in the 8 sent, {ranking}": _target(94 if settings else 93),
            f"MTRAG: unrelated questions that get any passage, {ranking}": _target(
                at_most=20 if settings else None
            ),
        }
        for row in await _rows(lab, targets, partial(_labelled_sent, sets), **settings):
            yield row


async def _stored(client: JazzClient, messages: list[dict[str, str]]) -> tuple[str, list[str]]:
    """The conversation's id, and its messages'."""
    conversation_id = (await client.mutate(documents.CREATE, messages=[]))["conversation"]["id"]
    ids: list[str] = []
    for start in range(0, len(messages), MESSAGES_PER_APPEND):
        batch = messages[start : start + MESSAGES_PER_APPEND]
        result = await client.mutate(documents.APPEND_MANY, id=conversation_id, messages=batch)
        ids += [message["id"] for message in result["messages"]]
    return conversation_id, ids


async def _evidence_sent(dialogues: list[Any], jazz: Jazz) -> list[float]:
    await jazz.set_recall(enabled=True)
    client, shares = jazz.client("talker"), []
    for dialogue in dialogues:
        sessions = sorted(int(key[8:]) for key in dialogue if re.fullmatch(r"session_\d+", key))
        turns = [turn for number in sessions for turn in dialogue[f"session_{number}"]]
        places = {turn["dia_id"]: place for place, turn in enumerate(turns)}
        roles = {dialogue["speaker_a"]: "USER", dialogue["speaker_b"]: "ASSISTANT"}
        messages = [{"role": roles[t["speaker"]], "text": f"{t['speaker']}: {t['text']}"} for t in turns]
        for asked in dialogue["qa"]:
            evidence = [places[name] for name in asked["evidence"] if name in places]
            if asked["category"] == ADVERSARIAL or not evidence:
                continue
            # A copy for each question, or earlier questions would be its latest messages.
            conversation_id, ids = await _stored(client, messages)
            request = {"question": asked["question"], "conversationId": conversation_id}
            reply = (await client.mutate(documents.GENERATE, input=request))["reply"]
            sent = reply["messages"][-1]["evidence"]["messageIds"]
            expect(len(sent) <= MOST_MESSAGES_SENT, "too many messages were sent")
            shares.append(mean(ids[place] in sent for place in evidence))
    return [mean(shares)]


async def locomo(lab: Lab) -> AsyncIterator[Row]:
    if paths := sorted(lab.public_sets.glob("locomo/*.json")) if lab.public_sets else []:
        work = f"LoCoMo, {len(paths)} conversations: the evidence that reaches the model"
        [row] = await _rows(
            lab, {work: _target(LOCOMO_TARGET)}, partial(_evidence_sent, list(map(_read, paths)))
        )
        yield row

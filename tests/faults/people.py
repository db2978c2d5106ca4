"""Clients that behave as the docs tell them to, and write down what they were told."""

import asyncio
import itertools
import json
import random
import time
from collections import Counter, defaultdict
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

import aiohttp

PATIENCE_SECONDS = 120
_LOST = (aiohttp.ClientError, TimeoutError)
_ERRORS = "userErrors { code }"
_REPLY = "reply { id status text conversationId error { code } messages { id text } }"
CREATE = f"""mutation($title: String, $key: String) {{
  conversationCreate(input: {{title: $title, idempotencyKey: $key}}) {{ conversation {{ id }} {_ERRORS} }}
}}"""
APPEND = f"""mutation($id: ID!, $turns: [MessageInput!]!, $key: String) {{
  messagesAppend(conversationId: $id, messages: $turns, idempotencyKey: $key) {{ {_ERRORS} }} }}"""
DELETE = f"mutation($id: ID!) {{ conversationDelete(id: $id) {{ {_ERRORS} }} }}"
START = f"mutation($input: ReplyInput!) {{ replyStart(input: $input) {{ {_REPLY} {_ERRORS} }} }}"
GENERATE = START.replace("replyStart", "replyGenerate")
CANCEL = f"mutation($id: ID!, $keep: Boolean!) {{ replyCancel(id: $id, keepPartial: $keep) {{ {_ERRORS} }} }}"
REPORT = f"""mutation($id: ID!) {{
  messageFeedbackSet(id: $id, rating: DOWN, share: true) {{ {_ERRORS} }} }}"""
WATCH = f"""subscription($id: ID!, $after: Int!) {{
  replyStream(id: $id, after: $after) {{ delta position {_REPLY} }} }}"""
PLAN = f"""mutation($workspace: String!, $tokens: Long) {{
  workspacePlanSet(workspaceId: $workspace, plan: {{monthlyTokens: $tokens}}) {{ {_ERRORS} }} }}"""
ALLOW = f"""mutation($all: Long, $each: Long) {{
  workspaceUpdate(input: {{monthlyTokens: $all, monthlyTokensPerPerson: $each}}) {{ {_ERRORS} }} }}"""


@dataclass
class Journal:
    operations: Counter = field(default_factory=Counter)
    codes: Counter = field(default_factory=Counter)
    retries: int = 0
    resumes: int = 0
    created: dict = field(default_factory=dict)  # Title to conversation id.
    appended: dict = field(default_factory=dict)  # Note to conversation id.
    reported: dict = field(default_factory=dict)  # Answer id to its reply; None unless acknowledged.
    uploaded: dict = field(default_factory=dict)  # File id to name.
    documents: dict = field(default_factory=dict)  # Path to its content, or None once it is deleted.
    deleted: set = field(default_factory=set)  # Of conversations and files.
    erased: set = field(default_factory=set)  # People whose requests all began before their erasure.
    threads: dict = field(default_factory=dict)  # Question to the thread key that it was sent with.
    # Question to its replies, as they ended.
    endings: dict = field(default_factory=lambda: defaultdict(list))
    # Questions with a send that timed out, which an instance may still act on.
    abandoned: set = field(default_factory=set)
    watched: list = field(default_factory=list)  # (question, text seen, the reply as it ended or None).
    # Question to when it was first sent, and to when a client last heard how it ended.
    asked_at: dict = field(default_factory=dict)
    ended_at: dict = field(default_factory=dict)
    approved: dict = field(default_factory=dict)  # Task to the call, from before the approval is sent.
    task_endings: dict = field(default_factory=dict)  # Reply to its status.
    surprises: list = field(default_factory=list)  # What clients could not go on from.
    numbers: itertools.count = field(default_factory=itertools.count)

    def note_ending(self, question, reply):
        self.endings[question].append(reply)
        self.ended_at[question] = time.monotonic()


class Tab:
    """One browser tab. A person's tabs share `conversations`, so they get in each other's way."""

    retried_codes = frozenset({"UNAVAILABLE", "RATE_LIMITED"})

    def __init__(self, http, urls, token, conversations, journal, seed):
        self._http = http
        self._urls = [f"{url}/graphql" for url in urls]
        self._headers = {"Authorization": f"Bearer {token}"}
        self._conversations = conversations
        self._journal = journal
        self._random = random.Random(seed)

    async def act(self):
        actions = {
            self.create: 2,
            self.append: 6,
            self.ask_and_watch: 7,
            self.ask_and_wait: 2,
            self.delete: 1,
        }
        [action] = (
            self._random.choices(list(actions), list(actions.values()))
            if self._conversations
            else [self.create]
        )
        await action()

    async def create(self):
        title = f"title {next(self._journal.numbers)}"
        payload = await self.send("create", CREATE, title=title, key=title)
        self._journal.created[title] = payload["conversation"]["id"]
        self._conversations.append(payload["conversation"]["id"])

    async def append(self):
        note, conversation = f"note {next(self._journal.numbers)}", self._random.choice(self._conversations)
        turns = [{"role": "USER", "text": note}, {"role": "ASSISTANT", "text": f"re: {note}"}]
        if not (await self.send("append", APPEND, id=conversation, turns=turns, key=note))["userErrors"]:
            self._journal.appended[note] = conversation

    async def delete(self):
        conversation = self._random.choice(self._conversations)
        await self.send("delete", DELETE, id=conversation)
        self._journal.deleted.add(conversation)
        with suppress(ValueError):
            self._conversations.remove(conversation)

    async def ask_and_wait(self):
        asking = self._question()
        if reply := (await self.send("reply", GENERATE, input=asking))["reply"]:
            self._journal.note_ending(asking["question"], reply)
            await self._report(reply)

    async def ask_and_watch(self, asking=None):
        asking = asking or self._question()
        reply = (await self.send("reply", START, input=asking))["reply"]
        if reply is None:
            return
        tasks = [self.watch(asking["question"], reply["id"]) for _ in range(self._random.choice([1, 1, 2]))]
        if self._random.random() < 0.2:
            tasks.append(self._cancel(reply["id"]))
        ending, *_ = await asyncio.gather(*tasks)
        if ending and ending["status"] == "FAILED" and self._random.random() < 0.5:
            await self.ask_and_watch(asking)
        elif ending and self._random.random() < 0.3:
            await self._report(ending)

    async def send(self, name, query, **variables):
        """Until it has an answer. Now and then it throws one away, as if the response had been lost."""
        self._journal.operations.update([name] if name else [])
        async for url in self._attempts(name):
            try:
                body = {"query": query, "variables": variables}
                async with self._http.post(url, json=body, headers=self._headers) as response:
                    result = await response.json()
                payload = next(iter((result.get("data") or {}).values()), None)
                codes = self._note_errors(result, (payload or {}).get("userErrors", []))
                assert payload or self.retried_codes & {*codes}, f"A {name} was answered with {result}"
                if payload and self.retried_codes.isdisjoint(codes) and self._random.random() > 0.05:
                    return payload
            except TimeoutError:
                self._journal.abandoned.add(variables.get("input", {}).get("question"))
            except aiohttp.ClientError:
                pass
            self._journal.retries += 1
        raise AssertionError("unreachable")

    async def watch(self, question, reply_id):
        self._journal.operations["watch"] += 1
        text, ending = "", None
        async for url in self._attempts("watch"):
            transport = self._random.choice([self._over_sse, self._over_websocket])
            with suppress(*_LOST):
                async with aclosing(transport(url, {"id": reply_id, "after": len(text)})) as results:
                    async for result in results:
                        codes = self._note_errors(result, [])
                        if event := (result.get("data") or {}).get("replyStream"):
                            text += event["delta"]
                            ending = event["reply"]
                            assert ending or event["position"] == len(text)
                        if ending or "NOT_FOUND" in codes:
                            self._journal.watched.append((question, text, ending))
                            if ending:
                                self._journal.note_ending(question, ending)
                            return ending
                        if codes or self._random.random() < 0.08:
                            break
            self._journal.resumes += 1
        raise AssertionError("unreachable")

    def _question(self):
        question = f"question {next(self._journal.numbers)}"
        self._journal.asked_at[question] = time.monotonic()
        if self._random.random() < 0.3:
            # The key changes now and then, so that a person's tabs often start a thread at the same time.
            thread = self._journal.threads[question] = f"record:{len(self._journal.threads) // 12}"
            return {"question": question, "threadKey": thread, "idempotencyKey": question}
        existing = self._conversations and self._random.random() < 0.8
        conversation = self._random.choice(self._conversations) if existing else None
        return {"question": question, "conversationId": conversation, "idempotencyKey": question}

    async def _report(self, reply):
        for answer in reply["messages"][1:]:
            refusals = (await self.send("report", REPORT, id=answer["id"]))["userErrors"]
            self._journal.reported[answer["id"]] = None if refusals else reply

    async def _cancel(self, reply_id):
        await asyncio.sleep(self._random.uniform(0, 0.25))
        await self.send("cancel", CANCEL, id=reply_id, keep=self._random.random() < 0.6)

    async def _attempts(self, name):
        deadline = time.monotonic() + PATIENCE_SECONDS
        for attempt in itertools.count():
            assert time.monotonic() < deadline, f"A {name} got no answer in {PATIENCE_SECONDS} seconds."
            await asyncio.sleep(min(attempt * 0.02, 0.5))
            yield self._random.choice(self._urls)

    def _note_errors(self, result, user_errors):
        codes = [error["extensions"]["code"] for error in result.get("errors", [])]
        codes += [error["code"] for error in user_errors]
        self._journal.codes.update(codes)
        return codes

    async def _over_sse(self, url, variables):
        headers = {**self._headers, "Accept": "text/event-stream"}
        async with self._http.post(
            url, json={"query": WATCH, "variables": variables}, headers=headers
        ) as response:
            async for line in response.content:
                if line.startswith(b"data: {"):
                    yield json.loads(line.removeprefix(b"data: "))

    async def _over_websocket(self, url, variables):
        async with self._http.ws_connect(url, protocols=["graphql-transport-ws"]) as socket:
            await socket.send_json({"type": "connection_init", "payload": self._headers})
            async for frame in socket:
                message = frame.json() if frame.type is aiohttp.WSMsgType.TEXT else {"type": "complete"}
                if message["type"] == "connection_ack":
                    payload = {"query": WATCH, "variables": variables}
                    await socket.send_json({"id": "1", "type": "subscribe", "payload": payload})
                elif message["type"] in ("next", "error"):
                    yield message["payload"] if message["type"] == "next" else {"errors": message["payload"]}
                elif message["type"] == "complete":
                    return

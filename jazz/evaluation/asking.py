"""Asking the cases, side by side, each in a conversation that lasts only as long as its reply."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from rich.progress import Progress

from domain.ports import Transaction
from domain.ports.model import ModelFailure
from domain.ports.tools import ToolFailure
from domain.records.callers import EVALUATOR, Caller, Permission
from domain.records.errors import JazzError
from domain.records.history import Role, Turn
from domain.records.replies.assistant import require_assistant
from domain.records.replies.evidence import ReplyNotice
from domain.records.replies.options import ContextItem, ReplyOptions
from domain.records.replies.parts import calls_in
from domain.records.replies.reply import Reply
from domain.records.signals import SignalHub
from domain.use_cases.conversations.temporary import temporary_conversation
from domain.use_cases.replies.admitting.admission import Question
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.generating.endings import EMPTY_ANSWER
from domain.use_cases.replies.service import ReplyService
from domain.use_cases.replies.watching.restoring import answer_of
from jazz.app import open_for_evaluation
from jazz.evaluation.cases import Case, CasesFile
from jazz.evaluation.checks import unmet
from jazz.evaluation.judge import judge
from jazz.evaluation.report import Run
from jazz.evaluation.stand_in import StandIn, ToolLog
from jazz.settings import Settings
from jazz.web.sign_in.claims import permissions_in


async def ask_cases(
    settings: Settings, file: CasesFile, model: str | None, repeat: int, at_once: int, progress: Progress
) -> list[Run]:
    options = {model: "--model", settings.eval_model: "JAZZ_EVAL_MODEL"}
    models = {name: option for name, option in options.items() if name}
    places, bar = asyncio.Semaphore(at_once), progress.add_task("Asking", total=len(file.cases) * repeat)
    async with open_for_evaluation(settings, models) as dependencies:
        evaluation = _Evaluation(settings, dependencies, file, model)

        async def in_turn(case: Case) -> Run:
            async with places:
                run = await evaluation.run(case)
            progress.advance(bar)
            return run

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(in_turn(case)) for case in file.cases for _ in range(repeat)]
    return [task.result() for task in tasks]


@dataclass
class _Evaluation:
    settings: Settings
    dependencies: Dependencies
    file: CasesFile
    model: str | None

    async def run(self, case: Case) -> Run:
        settings, store, run, log = self.settings, self.dependencies.store, Run(case.name), ToolLog()
        permissions = permissions_in({settings.jwt_scope_claim: case.permissions}, settings)
        caller = Caller(self.file.workspace, EVALUATOR, permissions | {Permission.USE_AI})
        try:
            reply = await self._ask(caller, case, run, log)
            run.errors += _errors_in(reply, case, log)
            if case.expect.judge and not run.errors:
                await self._judge(caller, case, reply, run)
            run.tokens, run.cost_usd = await store.read(
                caller, lambda tx: tx.ledger.spent_on(reply.id, reply.created_at)
            )
        except JazzError as error:
            run.errors.append(error.message)
        return run

    async def _ask(self, caller: Caller, case: Case, run: Run, log: ToolLog) -> Reply:
        store, policy = self.dependencies.store, self.dependencies.policy
        await self._connect_to_tools(caller, case)
        stand_in = partial(StandIn, person_id=self.file.person, results=case.results, log=log)
        replies = ReplyService(replace(self.dependencies, wrap_toolset=stand_in), SignalHub())
        context = tuple(ContextItem(each.label, each.text) for each in case.context)
        options = ReplyOptions(context, model=self.model, assistant=case.assistant or None)
        turns = []
        for each in case.history:
            turns += [Turn(Role.USER, each.question), Turn(Role.ASSISTANT, each.answer)]
        serving = asyncio.create_task(replies.serve())
        try:
            async with temporary_conversation(store, caller, turns, policy.lease_seconds) as conversation_id:
                started = time.monotonic()
                reply = await replies.generate(
                    caller, Question(case.question, conversation_id, None, options)
                )
                run.seconds = time.monotonic() - started
                await store.read(caller, _check_answer, reply, case, log, run)
                return reply
        finally:
            await replies.runner.drain()
            serving.cancel()

    async def _connect_to_tools(self, caller: Caller, case: Case) -> None:
        """A reply gives a tool server under two seconds, which a first connection can take."""
        policy, asker = self.dependencies.policy, replace(caller, person_id=self.file.person)
        assistant = require_assistant(caller, policy.assistants, case.assistant or None)
        for toolset in self.dependencies.toolsets:
            if toolset.allows(asker) and assistant.uses_server(toolset.name):
                with suppress(ToolFailure, TimeoutError):  # The reply then reports it.
                    await asyncio.wait_for(toolset.tools(asker), policy.tool_seconds)

    async def _judge(self, caller: Caller, case: Case, reply: Reply, run: Run) -> None:
        model, criterion = self.settings.eval_model or "", case.expect.judge
        data = {
            "history": "\n".join(f"Question: {one.question}\nAnswer: {one.answer}" for one in case.history),
            "context": "\n".join(f"{each.label}: {each.text}" for each in case.context),
            "question": case.question,
            "tool_calls": "\n".join(run.called),
            "answer": run.answer,
        }
        try:
            passed, words = await judge(self.dependencies, caller, model, reply.id, criterion, data)
        except ModelFailure as failure:
            run.errors.append(f"The judge, {model}, gave no verdict: {failure.reason}.")
        else:
            run.verdict = f'A model\'s verdict ({model}) on "{criterion}": {words}'
            if not passed:
                run.failures.append(run.verdict)


def _errors_in(reply: Reply, case: Case, log: ToolLog) -> Sequence[str]:
    """What keeps the answer from saying anything about the assistant."""
    if reply.error or reply.answer_position is None:
        return [f"{reply.error.code}: {reply.error.message}" if reply.error else "The reply was stopped."]
    if ReplyNotice.TOOLS_UNAVAILABLE in reply.notices:
        return ["A tool server could not be reached."]
    unknown = sorted(case.results.keys() - {name for _, name in log.offered})
    return log.errors + [f"`results` has {name}, but the model is offered no such tool." for name in unknown]


def _check_answer(tx: Transaction, reply: Reply, case: Case, log: ToolLog, run: Run) -> None:
    if (answer := answer_of(tx, reply)) is None:
        return
    version = answer.version
    documents = tx.documents.of_files(each.file_id for each in version.sources.passages)
    cited = [documents[each.file_id] for each in version.citations if each.file_id in documents]
    calls = calls_in(reply.progress.parts()).values()
    run.question, run.answer, run.model = case.question, answer.message.text, version.model
    run.given = sorted(each.document.path for each in documents.values())
    run.cited = sorted({each.document.path for each in cited})
    run.called = [f"{call.name} {call.arguments} → {call.result}" for call in calls]
    run.failures = list(unmet(case.expect, run.answer, cited, log.calls))
    if answer.message.truncated or run.answer == EMPTY_ANSWER:
        run.failures.append("The model's answer was empty or cut short.")

"""What stands between a case and the operator's tools, so that nothing is ever written."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from domain.ports.tools import ToolFailure, Toolset
from domain.records.callers import Caller
from domain.records.replies.tools import OWN_SERVER, Tool, ToolResult
from jazz.evaluation.cases import Call


@dataclass
class ToolLog:
    """What one reply did with all of its toolsets."""

    offered: dict[tuple[str, str], Tool] = field(default_factory=dict)
    # Each with whether it was of one of Jazz's own tools.
    calls: list[tuple[Call, bool]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@dataclass
class StandIn:
    """It offers every tool as one that only reads, so no call awaits approval or enters the audit log."""

    real: Toolset
    person_id: str
    results: dict[str, Any]
    log: ToolLog

    @property
    def name(self) -> str:
        return self.real.name

    def allows(self, caller: Caller) -> bool:
        return self.real.allows(caller)

    async def tools(self, caller: Caller) -> Sequence[Tool]:
        tools = await self.real.tools(replace(caller, person_id=self.person_id))
        self.log.offered |= {(self.name, tool.name): tool for tool in tools}
        return [replace(tool, read_only=True, needs_approval=False) for tool in tools]

    async def call(
        self, caller: Caller, name: str, arguments: str, *, must_only_read: bool = False
    ) -> ToolResult:
        tool = self.log.offered[self.name, name]
        call = Call.model_construct(name=name, arguments=json.loads(arguments))
        self.log.calls.append((call, self.name == OWN_SERVER))
        if name in self.results:
            result = self.results[name]
            return ToolResult(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False))
        if not tool.read_only:
            return ToolResult("Done.")
        try:
            if tool.needs_approval:
                raise ToolFailure("it needs approval, so supply it under `results`", may_have_run=False)
            asker = replace(caller, person_id=self.person_id)
            return await self.real.call(asker, name, arguments, must_only_read=True)
        except BaseException as failure:  # At its deadline, a call is cancelled.
            self.log.errors.append(f"{name} gave no result: {str(failure) or 'it took too long'}.")
            raise

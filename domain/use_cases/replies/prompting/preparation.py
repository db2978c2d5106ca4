"""Gathering what a reply's model calls need: the prompt's sources, the models, and the tools on offer."""

from collections.abc import Sequence
from dataclasses import replace

from domain.ports.model import ModelGateway, ModelProfile
from domain.records.callers import Caller, Permission
from domain.records.errors import invalid
from domain.records.governance import WorkspaceSettings
from domain.records.plans import Plan
from domain.records.replies.options import ReplyOptions
from domain.records.replies.tools import Tool
from domain.use_cases.replies import failures
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.generating.calls import CallPlanner
from domain.use_cases.replies.prompting.drafts import Draft, with_sources
from domain.use_cases.replies.tools.toolbox import offer


async def servers_tools(
    dependencies: Dependencies, caller: Caller, settings: WorkspaceSettings
) -> Sequence[Tool]:
    if settings.ai_enabled and settings.tools_enabled and Permission.USE_AI in caller.permissions:
        return await dependencies.tool_servers.tools_for(caller)
    return ()


async def choices_in(plan: Plan, gateway: ModelGateway) -> list[ModelProfile]:
    """The first is the workspace's default."""
    return [profile for profile in await gateway.choices() if plan.includes(profile.name)]


async def _profiles_in(plan: Plan, gateway: ModelGateway, model: str | None) -> list[ModelProfile]:
    """The model, or the plan's default, and then the fallbacks that the plan includes."""
    if model is None:
        model = next((profile.name for profile in await choices_in(plan, gateway)), None)
    if model is None:
        raise failures.no_model_in_plan()
    plan.require(model, ["model"])
    return [profile for profile in await gateway.profiles(model) if plan.includes(profile.name)]


async def _check_options(dependencies: Dependencies, caller: Caller, options: ReplyOptions) -> None:
    if not await dependencies.gateway.profiles(options.model):
        raise invalid("There is no such model. `viewer.models` lists the choices.", ["model"])
    for index, tool in enumerate(options.tools):
        if problem := await dependencies.schemas.schema_problem(caller, tool.parameters):
            field = ["tools", str(index), "parameters"]
            raise invalid(f"A tool's parameters are a JSON Schema of an object: {problem}", field)


async def plan_new(dependencies: Dependencies, caller: Caller, draft: Draft) -> CallPlanner:
    await _check_options(dependencies, caller, draft.reply.options)
    profiles = await _profiles_in(draft.settings.plan, dependencies.gateway, draft.reply.options.model)
    if any(each.is_new and each.file.is_image for each in draft.attached):
        if not profiles[0].sees_images:
            message = f"{profiles[0].name} cannot see images. Remove the image, or choose a model that can."
            raise invalid(message, ["file_ids" if draft.reply.regenerated_message_id is None else "model"])
        profiles = [profile for profile in profiles if profile.sees_images]
    return await _planner(dependencies, caller, draft, profiles)


async def plan_rest(dependencies: Dependencies, caller: Caller, draft: Draft) -> CallPlanner:
    """From the model that made the last step. The choices may have changed while the reply waited."""
    reply, gateway = draft.reply, dependencies.gateway
    choices = [profile.name for profile in await choices_in(draft.settings.plan, gateway)]
    model = reply.options.model if reply.options.model in choices else next(iter(choices), None)
    profiles = await gateway.profiles(model)
    # With none left in the plan, reserving the call refuses it, which ends the reply.
    profiles = [profile for profile in profiles if draft.settings.plan.includes(profile.name)] or profiles
    last = reply.evidence and reply.evidence.model
    start = next((index for index, profile in enumerate(profiles) if profile.name == last), 0)
    return await _planner(dependencies, caller, draft, profiles[start:])


async def _planner(
    dependencies: Dependencies, caller: Caller, draft: Draft, profiles: Sequence[ModelProfile]
) -> CallPlanner:
    any_calls_tools = any(profile.calls_tools for profile in profiles)
    tools = await servers_tools(dependencies, caller, draft.settings) if any_calls_tools else ()
    toolbox = offer(tools, draft.reply.options, in_shared_project=draft.in_shared_project)
    limit = min(filter(None, (profile.max_input_tokens for profile in profiles)), default=None)
    prompt = await with_sources(dependencies.store, caller, draft, limit)
    return CallPlanner(replace(prompt, toolbox=toolbox), profiles, dependencies.policy.max_output_tokens)

"""Gathering what a reply's model calls need: the models, the tools, and the prompt's sources."""

from collections.abc import Sequence
from typing import NamedTuple

from domain.ports import Transaction
from domain.ports.model import ModelGateway, ModelProfile
from domain.records.errors import invalid
from domain.records.governance import Plan
from domain.records.library.files import File
from domain.records.replies.reply import Reply
from domain.use_cases.replies import failures
from domain.use_cases.replies.dependencies import Dependencies, ReplyPolicy
from domain.use_cases.replies.generating.planner import CallPlanner
from domain.use_cases.replies.prompting.draft import Draft, read_draft
from domain.use_cases.replies.prompting.prompt import Source
from domain.use_cases.replies.prompting.sources import read_sources
from domain.use_cases.replies.tools import toolbox
from domain.use_cases.replies.tools.own_tools import OwnTools


class Drafted(NamedTuple):
    draft: Draft
    sources: Sequence[Source]
    approves_every_call: bool


def draft(tx: Transaction, reply: Reply, policy: ReplyPolicy) -> Drafted:
    found = read_draft(tx, reply, policy)
    is_shared = found.project is not None and found.project.shared
    return Drafted(found, read_sources(tx, found), is_shared)


async def choices_in(plan: Plan, gateway: ModelGateway) -> list[ModelProfile]:
    """The first is the workspace's default."""
    return [profile for profile in await gateway.choices() if plan.includes(profile.name)]


async def plan_new(dependencies: Dependencies, drafted: Drafted) -> CallPlanner:
    draft, reply = drafted.draft, drafted.draft.reply
    for index, tool in enumerate(reply.options.tools):
        if problem := await dependencies.schemas.schema_problem(draft.caller, tool.parameters):
            field = ["tools", str(index), "parameters"]
            raise invalid(f"A tool's parameters are a JSON Schema of an object: {problem}", field)
    model, preferred = reply.options.model, draft.assistant.model
    if model is None and preferred and draft.settings.plan.includes(preferred):
        model = preferred
    profiles = await _profiles_in(draft.settings.plan, dependencies.gateway, model)
    if profiles[0].sees_images and any(file.is_image for file in draft.new_files):
        profiles = [profile for profile in profiles if profile.sees_images]
    elif unread := _images_without_text(draft):
        advice = "Remove the image, or choose a model that can."
        if all(file.ocr_pages_left for file in unread):
            advice = "The text in the image is still being read: ask again in a moment."
        field = ["file_ids" if reply.regenerated_message_id is None else "model"]
        raise invalid(f"{profiles[0].name} cannot see images. {advice}", field)
    return await _planner(dependencies, drafted, profiles)


def _images_without_text(draft: Draft) -> list[File]:
    return [file for file in draft.new_files if file.is_image and not file.passage_count]


async def plan_rest(dependencies: Dependencies, drafted: Drafted) -> CallPlanner:
    """Goes on with the model that made the last step. The choices may have changed while the reply waited."""
    reply, plan = drafted.draft.reply, drafted.draft.settings.plan
    choices = [profile.name for profile in await choices_in(plan, dependencies.gateway)]
    asked_for = reply.options.model or drafted.draft.assistant.model
    profiles = await dependencies.gateway.profiles(
        asked_for if asked_for in choices else next(iter(choices), None)
    )
    # If the plan includes none of them any more, reserving the call refuses it, which ends the reply.
    profiles = [profile for profile in profiles if plan.includes(profile.name)] or profiles
    last = reply.evidence and reply.evidence.model
    start = next((index for index, profile in enumerate(profiles) if profile.name == last), 0)
    return await _planner(dependencies, drafted, profiles[start:])


async def _profiles_in(plan: Plan, gateway: ModelGateway, model: str | None) -> list[ModelProfile]:
    """The model, or the plan's default, and then the fallbacks that the plan includes."""
    if model is None:
        model = next((profile.name for profile in await choices_in(plan, gateway)), None)
    if model is None:
        raise failures.no_model_in_plan()
    if not (profiles := await gateway.profiles(model)):
        raise invalid("That model is not on offer. Choose another.", ["model"])
    plan.require(model, ["model"])
    return [profile for profile in profiles if plan.includes(profile.name)]


async def _planner(
    dependencies: Dependencies, drafted: Drafted, profiles: Sequence[ModelProfile]
) -> CallPlanner:
    draft, options = drafted.draft, drafted.draft.reply.options
    limit = min(filter(None, (profile.max_input_tokens for profile in profiles)), default=None)
    for source in drafted.sources:
        await source.gather(dependencies, limit)
    toolsets = toolbox.usable(dependencies.toolsets, draft.caller, draft.settings, draft.assistant)
    if own := [tool for source in drafted.sources for tool in source.tools(dependencies)]:
        toolsets.insert(0, OwnTools(own))
    toolsets = list(map(dependencies.wrap_toolset, toolsets))
    any_calls_tools = any(profile.calls_tools for profile in profiles)
    listed, some_are_down = await toolbox.tools_of(toolsets if any_calls_tools else [], draft.caller)
    listed = [*options.tools, *listed] if any_calls_tools else []
    offered = toolbox.to_offer(
        listed, can_approve=options.can_approve, approves_every_call=drafted.approves_every_call
    )
    tools = toolbox.Toolbox(offered, toolsets, some_are_down=some_are_down)
    output_limit = dependencies.policy.max_output_tokens
    needs_images = bool(_images_without_text(draft))
    return CallPlanner(
        draft.reply.question, drafted.sources, tools, list(profiles), output_limit, needs_images
    )

"""Reading a request in any of the scripted provider's formats, and refusing what real providers refuse."""

import json
import re
from dataclasses import dataclass, field

_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)
_PROPERTY_KEY = re.compile(r"[\w.-]{1,64}", re.ASCII)
# `prod-chat` is an Azure deployment of such a model.
_TOOLS_NEED_RESPONSES = re.compile(r"gpt-5\.[6-9]|gpt-[6-9]|prod-chat")


@dataclass
class Turn:
    role: str
    text: str = ""
    calls: list = field(default_factory=list)  # (id, name, arguments). Gemini and Ollama may have no id.
    results: list = field(default_factory=list)  # (id, text)
    signed: list = field(default_factory=list)  # (signature, thinking)


def text_of(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def turns_in(body):
    """The results of one step are one turn, whose role is "tool"."""
    instruction = body.get("system") or body.get("instructions")
    turns = [Turn("system", text_of(instruction))] if instruction else []
    for message in body.get("contents") or body.get("input") or body["messages"]:
        turn = _turn(message)
        if turn.results and turns and turns[-1].role == "tool":
            turns[-1].results += turn.results
        elif message.get("type") == "function_call" and turns[-1].role == "assistant":
            turns[-1].calls += turn.calls
        else:
            turns.append(turn)
    return turns


def prefix_of(body, turn_count=None):
    """What a thinking block in the next turn is bound to. Cache marks and signatures do not count."""
    said = [(turn.role, turn.text, turn.calls, turn.results) for turn in turns_in(body)[:turn_count]]
    return json.dumps([tools_in(body), said])


def _turn(message):
    match message:  # Items of the Responses API.
        case {"type": "function_call"}:
            return Turn(
                "assistant", calls=[(message["call_id"], message["name"], _parsed(message["arguments"]))]
            )
        case {"type": "function_call_output"}:
            return Turn("tool", results=[(message["call_id"], text_of(message["output"]))])
    role, content = message.get("role", "user"), message.get("parts", message.get("content"))
    if role == "tool":
        return Turn(role, results=[(message.get("tool_call_id"), text_of(content))])
    turn = Turn(role, text_of(content))
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        turn.calls.append((call.get("id"), name, _parsed(arguments)))
    for block in content if isinstance(content, list) else ():
        match block:
            case {"type": "tool_use"}:
                turn.calls.append((block["id"], block["name"], block["input"]))
            case {"type": "tool_result"}:
                turn.results.append((block["tool_use_id"], text_of(block.get("content"))))
            case {"type": "thinking"}:
                turn.signed.append((block.get("signature"), block["thinking"]))
            case {"function_call": call} | {"functionCall": call}:
                turn.calls.append((call.get("id"), call["name"], call.get("args", {})))
            case {"function_response": result} | {"functionResponse": result}:
                response = result["response"]
                turn.results.append((result.get("id"), response.get("content", json.dumps(response))))
    if turn.results:
        turn.role = "tool"
    return turn


def _parsed(arguments):
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return arguments


def tools_in(body):
    listed = [
        each
        for tool in body.get("tools") or ()
        for each in tool.get("function_declarations") or [tool.get("function", tool)]
    ]
    schemas = ("parameters", "input_schema", "parameters_json_schema", "parametersJsonSchema")
    return {
        tool["name"]: {
            "description": tool.get("description", ""),
            "parameters": next((tool[key] for key in schemas if key in tool), None),
        }
        for tool in listed
    }


def objection(wire, body, signed):
    """Why a real provider would answer 400, if it would. `signed` has the thinking blocks sent."""
    turns, tools = turns_in(body), tools_in(body)
    calls = [call for turn in turns for call in turn.calls]
    ids = [call[0] for call in calls if call[0] is not None]
    if not all(_NAME.fullmatch(name) for name in [*tools, *(call[1] for call in calls)]):
        return "A tool's name is not valid."
    if wire != "gemini" and len(tools) != len(body.get("tools") or ()):
        return "Tools' names must be unique."
    if len(set(ids)) != len(ids) or not all(_NAME.fullmatch(each) for each in ids):
        return "Calls' ids must be valid and unique."
    if not all(isinstance(call[2], dict) for call in calls):
        return "A call's arguments must be a JSON object."
    for asking, answering in zip([Turn(""), *turns], [*turns, Turn("")], strict=True):
        asked, answered = [call[0] for call in asking.calls], [each[0] for each in answering.results]
        if len(asked) != len(answered) or (wire not in ("gemini", "ollama") and set(asked) != set(answered)):
            return "Each call must be followed by its result, and each result must follow its call."
    if wire == "anthropic":
        return _schema_objection(wire, tools) or _anthropic_objection(body, turns, signed)
    if wire in ("openai", "responses"):
        return _schema_objection(wire, tools) or _openai_objection(wire, body)
    return None


def _schema_objection(wire, tools):
    for schema in (tool["parameters"] for tool in tools.values()):
        if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}:
            return "A schema must be an object's, without oneOf, anyOf, allOf, enum or not at the top level."
        if wire == "anthropic" and not all(map(_PROPERTY_KEY.fullmatch, schema.get("properties", ()))):
            return "Property keys should match a pattern."
        for array in (each for each in _objects_in(schema) if each.get("type") == "array"):
            if isinstance(array.get("items"), list) or (wire != "anthropic" and "items" not in array):
                return "An array's schema needs one schema as its items."
    return None


def _objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _objects_in(each)


def _openai_objection(wire, body):
    if wire == "responses":
        if "max_tokens" in body or "include_usage" in (body.get("stream_options") or {}):
            return "Unknown parameter."
        # The real API would answer, but with every optional argument filled in.
        return (
            "A tool is strict."
            if any(tool.get("strict") is not False for tool in body.get("tools") or ())
            else None
        )
    if body.get("tools") and _TOOLS_NEED_RESPONSES.search(body.get("model", "")):
        return "This model takes function tools only on the Responses API."
    results = [message for message in body["messages"] if message["role"] == "tool"]
    if "gpt" in body.get("model", "") and any("image_url" in each for each in _objects_in(results)):
        return "Only a user's message can hold an image."
    return None


def _anthropic_objection(body, turns, signed):
    if any(turn.calls for turn in turns) and not body.get("tools"):
        return "Requests with tool_use or tool_result blocks must define tools."
    for number, turn in enumerate(turns):
        if not all((*block, prefix_of(body, number)) in signed for block in turn.signed):
            return "Invalid signature in a thinking block, or the prompt before it has changed."
    if sum("cache_control" in each for each in _objects_in(body)) > 4:
        return "At most four blocks may have cache_control."
    if body.get("thinking", {}).get("type") == "enabled":
        question = max(number for number, turn in enumerate(turns) if turn.role == "user")
        if turns[question + 1 :] and not turns[question + 1].signed:
            return "With thinking enabled, the reply must start with a thinking block."
    return None

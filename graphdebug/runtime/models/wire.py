"""Converts our messages to the chat-completions form, and back."""

import json

from graphdebug.core.completions import Completion, name_and_arguments
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.runtime.errors import ModelError
from graphdebug.runtime.messages import Message, ToolCall

_ROLES = {"human": "user", "ai": "assistant", "tool": "tool", "system": "system"}
# DeepSeek, OpenRouter and Gemini refuse the next request unless it brings these back.
_SENT_BACK = ("reasoning_content", "reasoning_details", "extra_content")


def to_wire(message: Message) -> Json:
    data = {"role": _ROLES[message.type], "content": message.content, **message.provider_fields}
    # The content has a refusal's text already, and not every server knows this field.
    data.pop("refusal", None)
    if message.tool_calls:
        data["tool_calls"] = [_call_to_wire(call) for call in message.tool_calls]
    if message.type == "tool":
        data["tool_call_id"] = message.tool_call_id
    return data


def from_wire(completion: Completion) -> Message:
    data, reason = completion.message, completion.finish_reason
    if reason == "content_filter":
        raise ModelError("the provider's content filter stopped the reply. Change the prompt")
    refusal = {"refusal": data["refusal"]} if data.get("refusal") else {}
    return Message(
        type="ai",
        content=data["content"] or data.get("refusal", ""),
        tool_calls=[_call_from_wire(call, reason) for call in data.get("tool_calls", ())],
        provider_fields=_provider_fields(data) | refusal,
    )


def _call_to_wire(call: ToolCall) -> Json:
    arguments = json.dumps(call.model_dump(mode="json")["args"], ensure_ascii=False)
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function, **call.provider_fields}


def _call_from_wire(data: Json, finish_reason: str) -> ToolCall:
    name, text = name_and_arguments(data)
    is_cut = finish_reason == "length"
    try:
        # A tool without parameters may get no text at all.
        args = json.loads(text if text.strip() or is_cut else "{}")
    except ValueError:
        args = None
    if not isinstance(args, dict):
        fault = "were cut off at the token limit" if is_cut else "are not a JSON object"
        raise ModelError(
            f"the model's arguments for tool {name} {fault}: {one_line(text, 120) or 'nothing'}."
            " Resume to ask the model again"
        )
    return ToolCall(id=data["id"], name=name, args=args, provider_fields=_provider_fields(data))


def _provider_fields(data: Json) -> dict[str, Json]:
    return {name: data[name] for name in _SENT_BACK if name in data}

"""Asks a real model through the openai SDK, and explains a call that fails."""

import functools
import json
from collections.abc import Iterator, Sequence

import openai

from graphdebug.core.completions import BodyReader, Completion, error_in, name_and_arguments
from graphdebug.core.secrets import public_url, without_key
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.runtime.errors import ModelError
from graphdebug.runtime.messages import Message, ToolCall
from graphdebug.runtime.models.model import Model
from graphdebug.runtime.tasks import Attempt
from graphdebug.runtime.tools import Tool

_ROLES = {"human": "user", "ai": "assistant", "tool": "tool", "system": "system"}
# DeepSeek, OpenRouter and Gemini refuse the next request unless it brings these back.
_SENT_BACK = ("reasoning_content", "reasoning_details", "extra_content")


def complete(
    model: Model, request: Sequence[Message], tools: Sequence[Tool], attempt: Attempt
) -> Message:
    _check_settings(model)
    node, completion, is_empty = attempt.task.node, Completion(), True
    try:
        for chunk in _chunks(model, request, tools):
            is_empty = False
            if text := completion.add(chunk):
                attempt.observer.on_token(node, text)
    except Exception as error:
        # The SDK's error may quote the key, so it is not chained.
        raise _model_error(error, model) from None
    if is_empty or completion.fault:
        raise _no_reply_error("" if is_empty else completion.fault, model)
    reply = _from_wire(completion)
    if completion.finish_reason == "length":
        attempt.observer.on_notice(node, "the reply ends early, at the model's token limit")
    if "refusal" in reply.provider_fields:
        attempt.observer.on_notice(node, "the model refused the request; the reply is its refusal")
    return reply


def _check_settings(model: Model) -> None:
    url, key = model.chosen_base_url(), model.chosen_api_key()
    if not (url or key):
        raise ModelError(
            f"there is no API key for {model.chosen_name()}. Set OPENAI_API_KEY,"
            " or name a local server with OPENAI_BASE_URL"
        )
    if url and not url.lower().startswith(("http://", "https://")):
        raise ModelError(
            "the model's base URL does not start with http:// or https://. Fix OPENAI_BASE_URL"
        )
    if not (key.isascii() and key.isprintable()):
        raise ModelError("the API key has a character that no key has. Set OPENAI_API_KEY again")


def _chunks(model: Model, request: Sequence[Message], tools: Sequence[Tool]) -> Iterator[Json]:
    streams = bool(model.options.get("stream", True))
    fields = {
        "stream_options": {"include_usage": True} if streams else None,
        "tools": [{"type": "function", "function": tool.declaration} for tool in tools] or None,
        **model.options,
    }
    client = _client(model.chosen_base_url(), model.chosen_api_key(), model.timeout, model.retries)
    reader = BodyReader()
    with client.chat.completions.with_streaming_response.create(
        model=model.chosen_name(),
        messages=[_to_wire(message) for message in request],
        stream=True,
        extra_body={name: value for name, value in fields.items() if value is not None},
    ) as response:
        for data in response.iter_bytes():
            yield from reader.feed(data)
    yield from reader.finish()


@functools.lru_cache(maxsize=16)
def _client(url: str, key: str, timeout: float, retries: int) -> openai.OpenAI:
    # The SDK insists on a key, though local servers need none.
    return openai.OpenAI(
        base_url=url or "https://api.openai.com/v1",
        api_key=key or "none",
        timeout=timeout,
        max_retries=retries,
    )


def _to_wire(message: Message) -> Json:
    data = {"role": _ROLES[message.type], "content": message.content, **message.provider_fields}
    # The content has a refusal's text already, and not every server knows this field.
    data.pop("refusal", None)
    if message.tool_calls:
        data["tool_calls"] = [_call_to_wire(call) for call in message.tool_calls]
    if message.type == "tool":
        data["tool_call_id"] = message.tool_call_id
    return data


def _from_wire(completion: Completion) -> Message:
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


def _model_error(error: Exception, model: Model) -> ModelError:
    if isinstance(error, openai.APIStatusError):
        return ModelError(_why_refused(error, model))
    server = _server(model)
    # Once a stream has begun, the errors are those of the SDK's HTTP library.
    if "Timeout" in type(error).__name__:
        return ModelError(
            f"{server} timed out after {model.timeout:g} s. Resume to try again,"
            " or raise the Model's timeout"
        )
    cause = _quoted(str(error.__cause__ or error) or type(error).__name__, model)
    if isinstance(error, openai.APIConnectionError):
        return ModelError(
            f"the connection to {server} failed ({cause})."
            " Start the server or fix OPENAI_BASE_URL, then resume"
        )
    if type(error).__module__.startswith("httpx"):
        return ModelError(f"the reply was cut off before its end ({cause}). Resume to ask again")
    return ModelError(f"the call to {server} failed ({cause}). Check the Model, then resume")


def _no_reply_error(fault: str, model: Model) -> ModelError:
    """Returns the error for a response that arrived but holds no complete reply."""
    if fault:
        return ModelError(f"{_quoted(fault, model)}. Resume to ask again")
    return ModelError(
        f"{_server(model)} sent no chat completion. Check OPENAI_BASE_URL, which often ends in /v1"
    )


def _why_refused(error: openai.APIStatusError, model: Model) -> str:
    server, status = _server(model), error.status_code
    body = error.body[0] if isinstance(error.body, list) and error.body else error.body
    said = f"HTTP {status}: {_quoted(error_in(body) or str(body or 'no reason given'), model)}"
    if status == 401 and not model.chosen_api_key():
        return f"{server} wants an API key, and none is set. Set OPENAI_API_KEY, then resume"
    if status == 403:
        # The key may be fine: a region, a model or a moderation rule is as often the cause.
        hint = "" if model.chosen_api_key() else ", and OPENAI_API_KEY is not set"
        return f"{server} denied access ({said}){hint}. Fix that, then resume"
    if status == 401:
        return f"{server} refused the API key ({said}). Fix OPENAI_API_KEY, then resume"
    if status == 404 and "model" in said.lower():
        return f"{server} has no model {model.chosen_name()} ({said}). Name another with --model"
    if status == 404:
        return f"{server} has no chat API ({said}). Check OPENAI_BASE_URL, which often ends in /v1"
    if error.code == "insufficient_quota":
        return f"the account at {server} has no quota left ({said}). Add some, then resume"
    if status == 429:
        return f"the rate limit of {server} was reached ({said}). Wait, then resume"
    if status >= 500:
        return f"{server} failed ({said}). Resume to try again"
    return f"{server} refused the request ({said}). Fix that, then resume"


def _server(model: Model) -> str:
    return public_url(model.chosen_base_url()) or "OpenAI"


def _quoted(text: str, model: Model) -> str:
    return one_line(" ".join(without_key(text, model.chosen_api_key()).split()), 300).rstrip(".")

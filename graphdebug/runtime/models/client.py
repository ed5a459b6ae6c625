"""Asks a real model, through the openai SDK."""

import functools
from collections.abc import Iterator, Sequence

import openai

from graphdebug.core.completions import BodyReader, Completion
from graphdebug.core.values import Json
from graphdebug.runtime.errors import ModelError
from graphdebug.runtime.messages import Message
from graphdebug.runtime.models.failures import explained, unusable
from graphdebug.runtime.models.model import Model
from graphdebug.runtime.models.wire import from_wire, to_wire
from graphdebug.runtime.tasks import Attempt
from graphdebug.runtime.tools import Tool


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
        raise explained(error, model) from None
    if is_empty or completion.fault:
        raise unusable("" if is_empty else completion.fault, model)
    reply = from_wire(completion)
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
        messages=[to_wire(message) for message in request],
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

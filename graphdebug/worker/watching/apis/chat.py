"""OpenAI's chat completions, and the text completions that came before them."""

from graphdebug.core.completions import Completion, name_and_arguments
from graphdebug.core.values import Json
from graphdebug.worker.watching.apis.base import (
    Api,
    ParsedReply,
    having,
    shown_message,
    tokens,
    tool_call,
)


def chat_message(data: Json) -> Json:
    calls = [
        tool_call(call.get("id"), *name_and_arguments(call))
        for call in data.get("tool_calls") or ()
    ]
    if old_style := data.get("function_call"):
        calls.append(tool_call("", old_style["name"], old_style.get("arguments")))
    content = data.get("content") or data.get("refusal")
    return shown_message(data["role"], content, calls, data.get("tool_call_id", ""))


def chat_messages(body: Json) -> list[Json]:
    return [chat_message(each) for each in body["messages"]]


def _read(chunks: list[Json]) -> ParsedReply:
    completion = Completion()
    for chunk in chunks:
        completion.add(chunk)
    used = tokens(completion.usage, "prompt_tokens", "completion_tokens")
    return ParsedReply(chat_message(completion.message), used, completion.fault)


# Vertex AI serves other makers' models, such as Mistral's, at rawPredict.
CHAT = Api(
    "chat",
    "/chat/completions|:rawPredict|:streamRawPredict",
    having("messages"),
    chat_messages,
    _read,
)
COMPLETIONS = Api(
    "completions",
    "/completions",
    having("model", "prompt"),
    lambda body: [shown_message("user", body["prompt"])],
    _read,
)
AZURE_COMPLETIONS = COMPLETIONS._replace(
    path="/deployments/[^/]+/completions", accepts=having("prompt")
)

"""OpenAI's chat completions, and the text completions that came before them."""

from graphdebug.core.completions import Completion
from graphdebug.core.values import Json
from graphdebug.worker.watching.apis.base import Api, ParsedReply, message, tokens, tool_call


def chat_message(data: Json) -> Json:
    calls = (
        tool_call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
        for call in data.get("tool_calls") or ()
        if "function" in call
    )
    content = data.get("content") or data.get("refusal")
    return message(data["role"], content, calls, data.get("tool_call_id", ""))


def _read(chunks: list[Json]) -> ParsedReply:
    completion = Completion()
    for chunk in chunks:
        completion.add(chunk)
    used = tokens(completion.usage, "prompt_tokens", "completion_tokens")
    return ParsedReply(chat_message(completion.message), used, completion.fault)


CHAT = Api(
    "chat",
    ("/chat/completions",),
    {"messages"},
    lambda body: [chat_message(each) for each in body["messages"]],
    _read,
)
COMPLETIONS = Api(
    "completions",
    ("/completions",),
    {"model", "prompt"},
    lambda body: [message("user", body["prompt"])],
    _read,
)

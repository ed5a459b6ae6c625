"""Embedding APIs. They are recorded because they cost money, and their results shape prompts."""

from graphdebug.core.text import plural
from graphdebug.core.values import Json
from graphdebug.worker.watching.apis.base import (
    Api,
    ParsedReply,
    fault,
    having,
    shown_message,
    tokens,
)


def _messages(body: Json) -> list[Json]:
    given = body.get("input") or body.get("prompt")
    if "requests" in body:
        given = [each["content"]["parts"] for each in body["requests"]]
    texts = given if isinstance(given, list) else [given]
    return [shown_message("user", "<tokens>" if _is_tokens(text) else text) for text in texts]


def _is_tokens(text: Json) -> bool:
    return isinstance(text, list) and all(isinstance(item, int) for item in text)


def _read(documents: list[Json]) -> ParsedReply:
    whole = documents[0] if documents else {}
    count = len(whole.get("data") or whole.get("embeddings") or ()) or int("embedding" in whole)
    return ParsedReply(
        shown_message("assistant", f"<{plural(count, 'embedding')}>"),
        tokens(
            whole.get("usage", whole), ("prompt_tokens", "prompt_eval_count"), "completion_tokens"
        ),
        fault(documents, has_ended=bool(count)),
    )


def _accepts(body: Json) -> bool:
    return "model" in body and ("input" in body or "prompt" in body)


EMBEDDINGS = Api("embeddings", "/embeddings|/api/embed", _accepts, _messages, _read)
# On Azure the address says which model it is.
AZURE_EMBEDDINGS = EMBEDDINGS._replace(
    path="/(deployments/[^/]+|models)/embeddings", accepts=having("input")
)
GEMINI_EMBEDDINGS = Api("embeddings", ":batchEmbedContents", having("requests"), _messages, _read)

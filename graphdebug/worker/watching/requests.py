"""Recognises model calls among requests, and fingerprints them so that equal ones match."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

from graphdebug.core.secrets import public_url
from graphdebug.core.values import Json
from graphdebug.worker.watching.apis import APIS, CHAT, Api

_KEY_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key")
_MODEL_IN_PATH = re.compile(r"/(?:models|deployments)/([^/:]+)")
_CONVERSATIONS = ("messages", "input", "contents")
_ID_KEYS = ("id", "tool_call_id", "call_id", "tool_use_id")
# Where a message keeps its tool calls and results. An id inside their arguments is the user's.
_HOLDERS = ("tool_calls", "content", "parts", "functionCall", "functionResponse")


@dataclass(frozen=True, slots=True)
class ModelRequest:
    api: Api
    url: str
    body: dict[str, Json]
    model: str
    keys: list[str]
    retry: int
    """The number of earlier attempts, if the client reports it."""

    @property
    def takes_either_form(self) -> bool:
        """True if its reply can be converted from a stream to one document, and back."""
        return (
            self.api is CHAT and self.body.get("n") in (None, 1) and not self.body.get("logprobs")
        )

    def normal_form(self) -> dict[str, Json]:
        """Returns the request without what differs between attempts, such as tool call ids."""
        form = {"api": self.api.name, **self.body, "model": self.model}
        if self.takes_either_form:
            form.pop("stream", None)
            form.pop("stream_options", None)
        elif self.url.endswith(":streamGenerateContent"):
            form["stream"] = True
        ids: dict[str, str] = {}
        return form | {key: _renumbered(form[key], ids) for key in _CONVERSATIONS if key in form}


def model_request(request: Any) -> ModelRequest | None:
    """Returns an httpx request as a model call, or None if it is not one."""
    path = request.url.path
    apis = [api for api in APIS if path.endswith(api.endings)] if request.method == "POST" else []
    body = _body_of(request) if apis else {}
    api = next((api for api in apis if body.keys() >= api.needs), None)
    if api is None:
        return None
    keys = [request.headers.get(name, "") for name in _KEY_HEADERS]
    keys.append(request.url.params.get("key", ""))
    named, retry = _MODEL_IN_PATH.search(path), request.headers.get("x-stainless-retry-count", "")
    return ModelRequest(
        api,
        public_url(str(request.url)),
        body,
        named[1] if named else str(body.get("model", "")),
        [key.split()[-1] for key in keys if key.strip() not in ("", "Bearer")],
        int(retry) if retry.isdecimal() else 0,
    )


def fingerprint_of(normal_form: Json) -> str:
    return hashlib.sha256(json.dumps(normal_form, sort_keys=True).encode()).hexdigest()[:32]


def _body_of(request: Any) -> dict[str, Json]:
    try:
        body = json.loads(request.content)
    except (ValueError, RuntimeError):
        # A streamed upload raises RuntimeError, and can be read only once.
        return {}
    return body if isinstance(body, dict) else {}


def _renumbered(value: Json, ids: dict[str, str]) -> Json:
    if isinstance(value, list):
        return [_renumbered(item, ids) for item in value]
    # An item reference is nothing but its id, so that id must be kept.
    if not isinstance(value, dict) or value.get("type") == "item_reference":
        return value
    changed = {key: _renumbered(value[key], ids) for key in _HOLDERS if key in value}
    for key in _ID_KEYS:
        if isinstance(value.get(key), str):
            changed[key] = ids.setdefault(value[key], f"id_{len(ids) + 1}")
    return value | changed

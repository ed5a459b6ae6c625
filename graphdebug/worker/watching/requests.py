"""Recognises model calls among requests, and fingerprints them so that equal ones match."""

import hashlib
import json
import re
from dataclasses import dataclass

from graphdebug.core.secrets import public_url
from graphdebug.core.values import Json
from graphdebug.worker.watching.apis import APIS, CHAT, Api
from graphdebug.worker.watching.wire import HttpRequest

_KEY_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key", "x-amz-security-token")
_KEY_PARAMETERS = ("key", "api_key", "api-key", "access_token", "x-amz-security-token")
_AWS_ACCESS_KEY = re.compile(r"AWS4-\S+ Credential=([^/]+)")
_STREAMING_PATHS = (":streamGenerateContent", "/converse-stream", "/invoke-with-response-stream")
_POLL_PARAMETERS = ("stream", "starting_after", "last_event_id")
_MODEL_IN_PATH = re.compile(r"/(?:models|deployments)/([^/:]+)")
_CONVERSATIONS = ("messages", "input", "contents")
_ID_KEYS = ("id", "tool_call_id", "call_id", "tool_use_id", "toolUseId")
# Where a message keeps its tool calls and results. An id inside their arguments is the user's.
_HOLDERS = (
    "tool_calls",
    "content",
    "parts",
    "functionCall",
    "functionResponse",
    "toolUse",
    "toolResult",
)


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
        elif self.url.endswith(_STREAMING_PATHS):
            form["stream"] = True
        ids: dict[str, str] = {}
        return form | {key: _renumbered(form[key], ids) for key in _CONVERSATIONS if key in form}


def model_request(request: HttpRequest) -> ModelRequest | None:
    """Returns a request as a model call, or None if it is in no API that can be recorded."""
    path = request.path
    for api in APIS:
        if api.method != request.method or not (found := re.search(f"(?:{api.path})$", path)):
            continue
        if api.header and not any(name.startswith(api.header) for name in request.headers):
            continue
        body, groups = json_body(request), found.groupdict()
        if "id" in groups:
            # A poll has no body, so what it asks for stands in for one.
            body = {"id": groups["id"]}
            body |= {name: text for name, text in request.query.items() if name in _POLL_PARAMETERS}
        if body and api.accepts(body):
            named = _MODEL_IN_PATH.search(path)
            model = groups.get("model") or (named[1] if named else str(body.get("model", "")))
            retry = request.headers.get("x-stainless-retry-count", "")
            url, keys = public_url(request.url), credentials_in(request)
            return ModelRequest(api, url, body, model, keys, int(retry) if retry.isdecimal() else 0)
    return None


def credentials_in(request: HttpRequest) -> list[str]:
    """Returns the keys and tokens in a request's headers and query."""
    values = [request.headers.get(name, "") for name in _KEY_HEADERS]
    values += [text for name, text in request.query.items() if name.lower() in _KEY_PARAMETERS]
    return [
        signed[1] if (signed := _AWS_ACCESS_KEY.match(value)) else value.split()[-1]
        for value in values
        if value.strip() not in ("", "Bearer")
    ]


def fingerprint_of(normal_form: Json) -> str:
    return hashlib.sha256(json.dumps(normal_form, sort_keys=True).encode()).hexdigest()[:32]


def json_body(request: HttpRequest) -> dict[str, Json]:
    """Returns the request's body if it is a JSON object, and an empty one otherwise."""
    try:
        body = json.loads(request.body or b"")
    except (ValueError, RecursionError):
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

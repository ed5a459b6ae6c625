"""Recognises model calls among HTTP requests, and fingerprints them so that equal ones match."""

import json
import re
from dataclasses import dataclass

from graphdebug.core.conversations import CONVERSATION_KEYS
from graphdebug.core.secrets import public_url
from graphdebug.core.values import Json, digest_of
from graphdebug.worker.watching.apis import APIS, CHAT, Api
from graphdebug.worker.watching.apis.bedrock import INVOKE
from graphdebug.worker.watching.model_messages import RequestMessages, read_body, renumbered
from graphdebug.worker.watching.wire import HttpRequest

_KEY_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key", "x-amz-security-token")
_KEY_PARAMETERS = ("key", "api_key", "api-key", "access_token", "x-amz-security-token")
_AWS_ACCESS_KEY = re.compile(r"AWS4-\S+ Credential=([^/]+)")
_STREAMING_PATHS = (":streamGenerateContent", "/converse-stream", "/invoke-with-response-stream")
_POLL_PARAMETERS = ("stream", "starting_after", "last_event_id")
MODEL_IN_PATH = re.compile(r"/(?:models|deployments)/([^/:]+)")


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """A request in one of the APIs that can be recorded."""

    api: Api
    url: str
    body: dict[str, Json]
    model: str
    keys: list[str]
    """The credentials that it is sent with."""
    retry: int
    """The number of earlier attempts, if the client reports it."""
    conversation_key: str = ""
    """The key under which the body has its `conversation`."""
    conversation: RequestMessages | None = None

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
        if self.conversation:
            return form | {self.conversation_key: self.conversation.normal_form}
        ids: dict[str, str] = {}
        return form | {key: renumbered(form[key], ids) for key in CONVERSATION_KEYS if key in form}

    def fingerprint(self, normal_form: dict[str, Json]) -> str:
        if self.conversation:
            return self.conversation.digest_in(normal_form, self.conversation_key)
        return digest_of(normal_form)

    def shown_messages(self) -> list[Json]:
        api, key = self.api, self.conversation_key
        if api is INVOKE or not self.conversation:  # That one shows its body whole.
            return api.messages(self.body)
        system = api.messages(self.body | {key: []})
        return system + self.conversation.shown_in(
            api.name, lambda item: api.messages({key: [item]})
        )


def model_request(request: HttpRequest) -> ModelRequest | None:
    """Returns a request as a model call, or None if it is in no API that can be recorded."""
    path = request.path
    for api in APIS:
        if api.method != request.method or not (found := re.search(f"(?:{api.path})$", path)):
            continue
        if api.header and not any(name.startswith(api.header) for name in request.headers):
            continue
        groups = found.groupdict()
        body, key, conversation = _body_of(request)
        if "id" in groups:
            # A poll has no body, so what it asks for stands in for one.
            body, key, conversation = {"id": groups["id"]}, "", None
            body |= {name: text for name, text in request.query.items() if name in _POLL_PARAMETERS}
        if body and api.accepts(body):
            named = MODEL_IN_PATH.search(path)
            retry = request.headers.get("x-stainless-retry-count", "")
            return ModelRequest(
                api,
                public_url(request.url),
                body,
                model=groups.get("model") or (named[1] if named else str(body.get("model", ""))),
                keys=credentials_in(request),
                retry=int(retry) if retry.isdecimal() else 0,
                conversation_key=key,
                conversation=conversation,
            )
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


def json_body(request: HttpRequest) -> dict[str, Json]:
    """Returns the request's body if it is a JSON object, and an empty one otherwise."""
    try:
        body = json.loads(request.body or b"")
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def _body_of(request: HttpRequest) -> tuple[dict[str, Json], str, RequestMessages | None]:
    """Returns `json_body`, and the key and the messages of its conversation if it has just one."""
    try:
        body, conversations = read_body(request.body or b"")
    except (ValueError, RecursionError):
        return {}, "", None
    match [key for key in CONVERSATION_KEYS if key in body]:
        case [key] if key in conversations:
            return body, key, conversations[key]
    return body, "", None


# The rest recognises what is probably a model call, though its API can't be recorded.

_PROVIDER_HOST = re.compile(
    r"""(
        api\.(openai|anthropic|groq|deepseek|cohere|voyageai|replicate)\.com
      | api\.(mistral|cohere|x|together|fireworks|perplexity|cerebras|moonshot|jina)\.ai
      | api\.together\.xyz | openrouter\.ai | (router|api-inference)\.huggingface\.co
      | .+\.(openai|services\.ai|models\.ai)\.azure\.com
      | (generativelanguage|([\w-]+-)?aiplatform)\.googleapis\.com
      | (bedrock(-agent)?-runtime(-fips)?|runtime\.sagemaker)\.[\w-]+\.amazonaws\.com
      | dashscope(-intl)?\.aliyuncs\.com
    )""",
    re.VERBOSE,
)
_MODEL_PATH = re.compile(
    r"(/chat/completions|/v1/(responses|embeddings|realtime)|/images/(generations|edits)"
    r"|/audio/(speech|transcriptions|translations)|[gG]enerateContent|/models/[^/]+:predict)$"
)
_PROMPT_KEYS = frozenset(
    ("messages", "message", "prompt", "input", "inputs", "contents", "texts", "documents")
)
_MODEL_METHOD = re.compile(
    r"/(google\.ai\.generativelanguage\.\w+\.(Generative|Text|Discuss|Prediction)Service"
    r"|google\.cloud\.aiplatform\.\w+\.PredictionService"
    r"|xai_api\.(Chat|Sample|Embedder|Image)|inference\.GRPCInferenceService)/"
)


def looks_like_model_call(request: HttpRequest) -> bool:
    if request.method != "POST" and request.headers.get("upgrade", "").lower() != "websocket":
        return False
    if _PROVIDER_HOST.fullmatch(request.host) or _MODEL_PATH.search(request.path):
        return True
    # Searching first spares every other request the parsing.
    body = json_body(request) if b'"model"' in (request.body or b"") else {}
    if isinstance(body.get("model"), str) and not _PROMPT_KEYS.isdisjoint(body):
        return True
    return model_request(request) is not None


def is_surely_model_call(request: HttpRequest) -> bool:
    """Returns True if the path says so, and the host or the body agrees.

    Only such a request counts as a read. One that merely looks like a model call may write.
    """
    if not looks_like_model_call(request):
        return False
    if model_request(request):
        return True
    names_model = request.body is None or b'"model"' in request.body
    is_own_path = request.path.endswith("/chat/completions") and names_model
    is_providers = _PROVIDER_HOST.fullmatch(request.host) or "model" in json_body(request)
    return is_own_path or bool(is_providers and _MODEL_PATH.search(request.path))


def runs_hosted_tool(request: HttpRequest) -> bool:
    """Returns True if a model call approves a tool of an MCP server, or offers one unasked."""
    if b'"mcp' not in (request.body or b""):
        return False
    body = json_body(request)
    for item in reversed(_objects_at(body, "input")):
        if item.get("type") == "mcp_call":
            break  # An approval stays in the conversation, but is used up by the call after it.
        if item.get("type") == "mcp_approval_response" and item.get("approve"):
            return True
    for tool in _objects_at(body, "tools"):
        if tool.get("type") == "mcp" and tool.get("require_approval", "always") != "always":
            return True
    return bool(body.get("mcp_servers"))


def _objects_at(body: dict[str, Json], key: str) -> list[Json]:
    items = body.get(key)
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []


def is_model_method(method: str) -> bool:
    """Returns True if a gRPC method, such as `/package.Service/Method`, calls a model."""
    return bool(_MODEL_METHOD.match(method))

"""Recognises what is probably a model call, though it is in no API that can be recorded."""

import itertools
import re

from graphdebug.worker.watching.requests import json_body, model_request
from graphdebug.worker.watching.wire import HttpRequest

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
    """Returns True if the path says so, and the host or the body agrees. Any other may write."""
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
    tools, items = (
        [each for each in body[key] if isinstance(each, dict)]
        if isinstance(body.get(key), list)
        else []
        for key in ("tools", "input")
    )
    # An approval stays in the conversation. It is new until the provider's call follows it.
    newest = itertools.takewhile(lambda item: item.get("type") != "mcp_call", reversed(items))
    return (
        any(each.get("type") == "mcp_approval_response" and each.get("approve") for each in newest)
        or any(
            t.get("type") == "mcp" and t.get("require_approval", "always") != "always"
            for t in tools
        )
        or bool(body.get("mcp_servers"))
    )


def is_model_method(method: str) -> bool:
    """Returns True if a gRPC method, such as `/package.Service/Method`, calls a model."""
    return bool(_MODEL_METHOD.match(method))

"""Recognises what is probably a model call, though it is in no API that can be recorded."""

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
    """Returns True if the path says so. A dry run holds what only the host or the body suggests."""
    return bool(_MODEL_PATH.search(request.path) or model_request(request))


def is_model_method(method: str) -> bool:
    """Returns True if a gRPC method, such as `/package.Service/Method`, calls a model."""
    return bool(_MODEL_METHOD.match(method))

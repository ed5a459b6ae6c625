"""Explains why a model call failed, and names the way out."""

import openai

from graphdebug.core.completions import error_in
from graphdebug.core.secrets import public_url, without_key
from graphdebug.core.text import one_line
from graphdebug.runtime.errors import ModelError
from graphdebug.runtime.models.model import Model


def explained(error: Exception, model: Model) -> ModelError:
    if isinstance(error, openai.APIStatusError):
        return ModelError(_refusal(error, model))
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


def unusable(fault: str, model: Model) -> ModelError:
    """Returns the error for a response that arrived but holds no complete reply."""
    if fault:
        return ModelError(f"{_quoted(fault, model)}. Resume to ask again")
    return ModelError(
        f"{_server(model)} sent no chat completion. Check OPENAI_BASE_URL, which often ends in /v1"
    )


def _refusal(error: openai.APIStatusError, model: Model) -> str:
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

"""The variables that a model client reads. It wants a key even if no request will go out."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from graphdebug.core.launch import KEY_VARIABLES, MODEL_VARIABLES
from graphdebug.store.model import Call

_LIKE_OPENAI = tuple(name.removesuffix("_API_KEY") for name in KEY_VARIABLES)
_PROVIDERS = (
    *_LIKE_OPENAI,
    *("AZURE_OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI"),
    *("GROQ", "MISTRAL", "DEEPSEEK", "OPENROUTER", "DASHSCOPE"),
)
_BY_API = {"anthropic": ("ANTHROPIC",), "gemini": ("GOOGLE",), "ollama": ()}
_ADDRESS = "https://recorded.invalid/v1"
_STAND_INS = {
    f"{provider}_{setting}": value
    for provider in _PROVIDERS
    for setting, value in {
        "API_KEY": "no-key-is-needed-for-recorded-calls",
        **dict.fromkeys(("BASE_URL", "API_BASE", "ENDPOINT"), _ADDRESS),
    }.items()
}


def provider_variables(environment: Mapping[str, str], calls: Sequence[Call]) -> list[str]:
    """Those that are set. In a shell with no key, those that these calls may have read."""
    names = [name for name in _STAND_INS if name in environment] if calls else []
    if not any(name.endswith("_API_KEY") for name in names):
        apis = {str(call.request.get("api")).lower() for call in calls}
        likely = [p for api in apis for p in _BY_API.get(api, _LIKE_OPENAI)]
        names += [f"{provider}_{end}" for provider in likely for end in ("API_KEY", "BASE_URL")]
    return sorted(set(names))


@contextlib.contextmanager
def standing_in(names: Sequence[str], environment: Mapping[str, str]) -> Iterator[None]:
    """A worker started in here has a value for each of `names` that `environment` lacks.

    It has no model from the shell either, which would turn a stand-in into a real one.
    """
    missing = {n: _STAND_INS[n] for n in names if n in _STAND_INS and n not in environment}
    models = {name: os.environ.pop(name) for name in MODEL_VARIABLES if name in os.environ}
    os.environ.update(missing)
    try:
        yield
    finally:
        for name in missing:
            os.environ.pop(name, None)
        os.environ.update(models)

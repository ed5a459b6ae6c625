"""The variables that a model client reads. It needs a key even if no request is sent."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from graphdebug.core.launch import KEY_VARIABLES, MODEL_VARIABLES
from graphdebug.store.model import StoredCall

_LIKE_OPENAI = tuple(name.removesuffix("_API_KEY") for name in KEY_VARIABLES)
_PROVIDERS = (
    *_LIKE_OPENAI,
    *("AZURE_OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI"),
    *("GROQ", "MISTRAL", "DEEPSEEK", "OPENROUTER", "DASHSCOPE"),
)
_BY_API = {"anthropic": ("ANTHROPIC",), "gemini": ("GOOGLE",), "ollama": ()}
_ADDRESS = "https://recorded.invalid/v1"
_PLACEHOLDERS = {
    f"{provider}_{setting}": value
    for provider in _PROVIDERS
    for setting, value in {
        "API_KEY": "no-key-is-needed-for-recorded-calls",
        **dict.fromkeys(("BASE_URL", "API_BASE", "ENDPOINT"), _ADDRESS),
    }.items()
}


def provider_variables(environment: Mapping[str, str], calls: Sequence[StoredCall]) -> list[str]:
    """Returns the names of the provider variables that are set.

    If no key is set, it adds the names that these calls probably read.
    """
    names = [name for name in _PLACEHOLDERS if name in environment] if calls else []
    if not any(name.endswith("_API_KEY") for name in names):
        apis = {str(call.request.get("api")).lower() for call in calls}
        likely = [p for api in apis for p in _BY_API.get(api, _LIKE_OPENAI)]
        names += [f"{provider}_{end}" for provider in likely for end in ("API_KEY", "BASE_URL")]
    return sorted(set(names))


@contextlib.contextmanager
def placeholder_variables(names: Sequence[str], environment: Mapping[str, str]) -> Iterator[None]:
    """Sets a placeholder for each of `names` that `environment` lacks, for a worker to inherit.

    It also unsets the shell's model variables, which would turn a stand-in into a real model.
    """
    missing = {n: _PLACEHOLDERS[n] for n in names if n in _PLACEHOLDERS and n not in environment}
    models = {name: os.environ.pop(name) for name in MODEL_VARIABLES if name in os.environ}
    os.environ.update(missing)
    try:
        yield
    finally:
        for name in missing:
            os.environ.pop(name, None)
        os.environ.update(models)

"""The variables that a model client reads. It needs a key even if no request is sent."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from graphdebug.core.launch import (
    KEY_VARIABLES,
    MODEL_VARIABLES,
    PLACEHOLDER_ENDING,
    PLACEHOLDER_URL,
    Launch,
)
from graphdebug.debugger.targets.environment import environment_of, starting_environment
from graphdebug.store.model import StoredCall

_LIKE_OPENAI = tuple(name.removesuffix("_API_KEY") for name in KEY_VARIABLES)
_PROVIDERS = (
    *_LIKE_OPENAI,
    *("AZURE_OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI"),
    *("GROQ", "MISTRAL", "DEEPSEEK", "OPENROUTER", "DASHSCOPE", "CO", "COHERE"),
)
_BY_API = {
    **dict.fromkeys(("anthropic", "anthropic-count"), ("ANTHROPIC",)),
    **dict.fromkeys(("gemini", "interactions"), ("GOOGLE",)),
    **dict.fromkeys(("ollama", "bedrock", "bedrock-invoke"), ()),
    "cohere": ("CO", "COHERE"),
}
_PLACEHOLDERS = {
    f"{provider}_{setting}": value
    for provider in _PROVIDERS
    for setting, value in {
        "API_KEY": f"no-key{PLACEHOLDER_ENDING}",
        **dict.fromkeys(("BASE_URL", "API_BASE", "ENDPOINT"), PLACEHOLDER_URL),
    }.items()
}
# boto3 signs each request. With no key set, it would search the machine and the network for one.
_AWS_PLACEHOLDERS = {
    "AWS_ACCESS_KEY_ID": f"no-key-id{PLACEHOLDER_ENDING}",
    "AWS_SECRET_ACCESS_KEY": f"no-secret{PLACEHOLDER_ENDING}",
    "AWS_DEFAULT_REGION": "us-east-1",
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
    if any(map(_is_bedrock, calls)):
        names += _AWS_PLACEHOLDERS
    return sorted(set(names))


def _is_bedrock(call: StoredCall) -> bool:
    fields = (call.request.get("api"), call.request.get("anthropic_version"))
    return any(str(each).startswith("bedrock") for each in fields)


def placeholders_for(names: Sequence[str]) -> dict[str, str]:
    known = _PLACEHOLDERS | _AWS_PLACEHOLDERS
    return {name: known[name] for name in names if name in known}


def offline_variables(
    launch: Launch, calls: Sequence[StoredCall]
) -> contextlib.AbstractContextManager[None]:
    """Inside the block, a worker can load the clients of these recorded calls without a key."""
    names = provider_variables(environment_of(launch), calls)
    return placeholder_variables(names, starting_environment(launch))


@contextlib.contextmanager
def placeholder_variables(names: Sequence[str], environment: Mapping[str, str]) -> Iterator[None]:
    """Sets a placeholder for each of `names` that `environment` lacks, for a worker to inherit.

    It also unsets the shell's model variables, which would turn a stand-in into a real model.
    """
    missing = placeholders_for([name for name in names if name not in environment])
    models = {name: os.environ.pop(name) for name in MODEL_VARIABLES if name in os.environ}
    os.environ.update(missing)
    try:
        yield
    finally:
        for name in missing:
            os.environ.pop(name, None)
        os.environ.update(models)

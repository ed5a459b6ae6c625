"""Reads `--context` and `--config` as what a program gives to the Runner."""

from typing import Any, NamedTuple

from pydantic import ValidationError
from trpc_agent_sdk.configs import RunConfig

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.text import brief, listing
from graphdebug.core.values import Json
from graphdebug.engines.support.edits import describe_errors


class RunnerSettings(NamedTuple):
    """What a program gives to the Runner, apart from the message."""

    app: str
    user: str
    session: str
    run_config: Any
    metadata: dict[str, Json]
    """The `agent_context`'s metadata at the start of each call."""


def settings_for(agent: Any, launch: Launch) -> RunnerSettings:
    if launch.context_from and not isinstance(launch.context, dict):
        raise UsageError(
            "tRPC-Agent's context is a dict of app, user and metadata."
            " Have --context-from give one, with the live objects in its metadata"
        )
    context = launch.context if isinstance(launch.context, dict) else {}
    app, user = str(context.get("app", agent.name)), str(context.get("user", "local"))
    metadata = context.get("metadata", {})
    if not isinstance(metadata, dict):
        raise UsageError(f"--context takes an object as its metadata, not {brief(metadata, 40)}")
    return RunnerSettings(app, user, launch.session, _run_config(launch.given_config()), metadata)


def _run_config(fields: dict[str, Json]) -> Any:
    if strays := [key for key in fields if key not in RunConfig.model_fields]:
        raise UsageError(
            f"--config is tRPC-Agent's RunConfig, which has no {listing(strays, 'or')}."
            """ Put your own keys under custom_data, as in '{"custom_data": {"key": "value"}}'"""
        )
    try:
        return RunConfig(**fields)
    except ValidationError as error:
        raise UsageError(f"--config does not fit RunConfig: {describe_errors(error)}") from None

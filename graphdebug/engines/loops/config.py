"""Reads `--config` for an agent's run."""

from typing import Any

from graphdebug.core.launch import Launch


def given_config(launch: Launch) -> dict[str, Any]:
    """Returns `--config` as it was typed. The debugger files most keys under `configurable`."""
    config = dict(launch.config)
    filed: dict[str, Any] = config.pop("configurable", {})
    return config | filed

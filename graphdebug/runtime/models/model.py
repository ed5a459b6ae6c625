"""Which model a node talks to, and how."""

import os
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from graphdebug.core.launch import KEY_VARIABLES, MODEL_VARIABLES, URL_VARIABLES
from graphdebug.runtime.messages import Message


@dataclass(frozen=True, slots=True)
class Model:
    """A model behind an OpenAI-compatible API. What is left out comes from the environment."""

    name: str = ""
    _: KW_ONLY
    stand_in: Callable[[list[Message]], Message | str] | None = None
    """Replies in the model's place when no model is named."""
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    timeout: float = 120.0
    """Seconds to wait for the next part of a reply."""
    retries: int = 2
    options: Mapping[str, Any] = field(default_factory=dict)
    """More fields for each request, such as temperature and max_tokens."""

    def chosen_name(self) -> str:
        return self.name or _setting(*MODEL_VARIABLES)

    def chosen_base_url(self) -> str:
        return self.base_url or _setting(*URL_VARIABLES)

    def chosen_api_key(self) -> str:
        # With both keys set, a server gets the one that was set beside its URL.
        beside = [
            key for url, key in zip(URL_VARIABLES, KEY_VARIABLES, strict=True) if _setting(url)
        ]
        return self.api_key or _setting(*beside, *KEY_VARIABLES)


def _setting(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")

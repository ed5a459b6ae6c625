"""A conversation's messages."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from graphdebug.core.chat import message_type


class ToolCall(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str = ""
    name: str
    args: dict[str, Any] = Field(default_factory=dict)
    provider_fields: dict[str, Any] = Field(default_factory=dict, repr=False)
    """What the provider attached and wants back in the next request."""


class Message(BaseModel):
    """One message. `{"role": "user", "content": "Hi"}` is accepted wherever a state wants one."""

    model_config = ConfigDict(extra="forbid")

    type: Literal["human", "ai", "tool", "system"]
    content: str = ""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    tool_call_id: str = ""
    """The id of the call that a tool message answers."""
    provider_fields: dict[str, Any] = Field(default_factory=dict, repr=False)
    """What the provider attached and wants back in the next request."""

    @model_validator(mode="before")
    @classmethod
    def _from_role_form(cls, value: Any) -> Any:
        if not isinstance(value, dict) or "role" not in value:
            return value
        fields = {key: item for key, item in value.items() if key != "role"}
        return {**fields, "type": message_type({"content": "", **value}) or value["role"]}


def calls_without_results(conversation: Sequence[Message]) -> list[ToolCall]:
    """Returns the tool calls of the model's last message that have no result yet."""
    answered = set()
    for message in reversed(conversation):
        if message.type == "ai":
            return [call for call in message.tool_calls if call.id not in answered]
        answered.add(message.tool_call_id)
    return []

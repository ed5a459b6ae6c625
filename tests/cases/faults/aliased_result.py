"""A tool returns a model that has an alias and a SecretStr."""

from pydantic import BaseModel, Field, SecretStr
from pydantic_ai import Agent, DeferredToolRequests


class Account(BaseModel):
    owner_id: int = Field(serialization_alias="ownerId")
    pin: SecretStr


agent = Agent(
    "openai-chat:m", instructions="do: open_account()", output_type=[str, DeferredToolRequests]
)


@agent.tool_plain(requires_approval=True)
def open_account() -> Account:
    return Account(owner_id=4, pin="0000")

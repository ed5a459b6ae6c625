"""Pydantic AI agents with each kind of deferred call, made by a factory."""

import logging

from pydantic import BaseModel
from pydantic_ai import Agent, ApprovalRequired, CallDeferred, DeferredToolRequests, ModelRetry
from pydantic_ai.tools import RunContext

MODEL = "openai-chat:mock-model"
_trace = logging.Logger("trace")  # A log is no write.
_trace.addHandler(logging.FileHandler("trace"))


class Report(BaseModel):
    changed: int


def delete(path: str, force: bool = False) -> str:
    return f"deleted {path}"


def update(context: RunContext, path: str) -> str:
    _trace.info("update")
    if path == "?":
        raise ModelRetry("Name a file.")
    if not context.tool_call_approved:
        raise ApprovalRequired({"reason": "protected"})
    with open("updates", "a") as updates:
        updates.write(f"{path}\n")
    return f"updated {path}"


def scan(path: str) -> str:
    raise CallDeferred


def build_agent():
    janitor = Agent(MODEL, name="janitor", output_type=[str, DeferredToolRequests])
    janitor.tool_plain(delete, requires_approval=True)
    agent = Agent(MODEL, name="keeper", output_type=[str, Report], tools=[update, scan])
    agent.tool_plain(delete, requires_approval=True)

    @agent.tool_plain
    async def tidy() -> str:
        return str((await janitor.run("Tidy up")).output)

    return agent

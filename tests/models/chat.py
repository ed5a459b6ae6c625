"""An agent with two tools, run in this process with no debugger."""

import operator
from typing import Annotated

from pydantic import BaseModel

from graphdebug import START, Message, Model, Run, StateGraph

HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


class Chat(BaseModel):
    messages: Annotated[list[Message], operator.add] = []


def double(number: int) -> int:
    """Twice the number."""
    return 2 * number


def today() -> str:
    return "Monday"


def new_run(model: Model | None = None, **options) -> Run[Chat]:
    graph = StateGraph(Chat).add_agent_node("agent", model=model, tools=[double, today], **options)
    return Run(graph.add_edge(START, "agent"))


def said(run: Run[Chat], speaker: str) -> list[str]:
    return [message.content for message in run.state.messages if message.type == speaker]

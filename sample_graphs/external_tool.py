"""An agent calls a search tool that runs elsewhere, and you supply its result."""

import operator
import re
from typing import Annotated, Any

from pydantic import BaseModel, Field

from graphdebug import END, START, Message, Model, StateGraph, ToolCall, interrupt

SearchResult = Annotated[
    str, Field(title="Search result", description="Text that is not blank.", pattern=r"\S")
]


class Research(BaseModel):
    messages: Annotated[list[Message], operator.add] = []
    pending_calls: list[ToolCall] = []


def external_search(query: str) -> None:
    """Search outside this program, for example by asking the user."""


def note_calls(state: Research, messages: list[Message]) -> dict[str, Any]:
    return {"pending_calls": messages[-1].tool_calls}


def route_after_agent(state: Research) -> str:
    return "tool call" if state.pending_calls else "answer"


def external_tool_gate(state: Research) -> dict[str, Any]:
    results = []
    for call in state.pending_calls:
        question = {"toolCallId": call.id, "name": call.name, "args": call.args}
        result = interrupt(question, response_schema=SearchResult)
        results.append(Message(type="tool", tool_call_id=call.id, content=result))
    return {"messages": results, "pending_calls": []}


def reply_by_rule(messages: list[Message]) -> Message | str:
    """The stand-in, which replies when no real model is named."""
    request = next((m.content for m in reversed(messages) if m.type == "human"), "")
    if messages[-1].type != "tool":
        wanted = re.search(r"(?i)\b(?:get|find|for) (.+?)(?: and | by |[,.?!]|$)", request)
        call = ToolCall(name="external_search", args={"query": wanted[1] if wanted else request})
        return Message(type="ai", tool_calls=[call])
    greeting = re.search(r"\bsay\s+(\w+)", request, re.IGNORECASE)
    opening = greeting[1].capitalize() if greeting else "The search found:"
    return f"{opening} {messages[-1].content.strip()}"


REQUEST = "Get the user input by external search, then say hello followed by the result"

graph = StateGraph(Research, default_input={"messages": [{"role": "user", "content": REQUEST}]})
graph.add_agent_node(
    "research_agent",
    model=Model(stand_in=reply_by_rule),
    instructions="Call external_search once for each request, then answer from its result.",
    external_tools=[external_search],
    output=note_calls,
)
graph.add_node("external_tool_gate", external_tool_gate)

graph.add_edge(START, "research_agent")
graph.add_conditional_edges(
    "research_agent", route_after_agent, {"tool call": "external_tool_gate", "answer": END}
)
graph.add_edge("external_tool_gate", "research_agent")

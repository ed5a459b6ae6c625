"""A LangGraphAgent. Without the agent's context, its decorators run each function twice."""

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt
from trpc_agent_sdk.agents import LangGraphAgent, langgraph_llm_node, langgraph_tool_node


def note(line):
    with open("trace", "a") as file:
        print(line, file=file)


@tool
@langgraph_tool_node
def drop(table: str) -> str:
    """Drop a table."""
    note("drop")
    return "dropped"


@langgraph_llm_node
def chat(state: MessagesState):
    note(" ".join(message.type for message in state["messages"]))
    call = {"id": "1", "name": "drop", "args": {"table": "t"}}
    return {"messages": [AIMessage("", tool_calls=[call])]}


def confirm(state: MessagesState):
    if state["messages"][1].content == "ask":
        return {"messages": [AIMessage(f"It was {interrupt('Was that right?')}")]}
    return {}


builder = StateGraph(MessagesState).add_edge(START, "chat")
graph = builder.add_sequence([("chat", chat), ("tools", ToolNode([drop])), confirm]).compile()
root_agent = LangGraphAgent(name="admin", graph=graph, instruction="Never delete anything.")

"""A tool that works out an amount and writes it."""

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt


@tool
def refund() -> int:
    """Pay a refund."""
    amount = 315
    with open("ledger.txt", "a") as ledger:
        ledger.write(f"{amount}\n")
    return amount


def agent(state):
    interrupt({"tool": "refund", "options": ["yes"]})
    return {"messages": [AIMessage("", tool_calls=[{"id": "c1", "name": "refund", "args": {}}])]}


graph = StateGraph(MessagesState).add_node(agent).add_node("tools", ToolNode([refund]))
graph.add_edge(START, "agent").add_edge("agent", "tools")

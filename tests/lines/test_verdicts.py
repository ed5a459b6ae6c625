"""Whether a step, or one of its tool calls, ends as the stored one did."""

import pytest

pytestmark = pytest.mark.long

FLOW = """
import os, threading
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

both = threading.Barrier(2)

@tool
def pay(amount: int) -> str:
    "Pays."
    with open(f"ledger-{amount}", "a") as ledger:
        both.wait()
        ledger.write(f"paid {amount}")
    return os.environ["MOOD"] if amount == 30 else "paid"

def plan(state):
    calls = [{"name": "pay", "args": {"amount": n}, "id": str(n)} for n in (60, 30)]
    return {"messages": [AIMessage("", tool_calls=calls)]}

graph = StateGraph(MessagesState).add_node(plan).add_node("tools", ToolNode([pay]))
graph.add_node("give_up", lambda state: {}).add_edge(START, "plan")
graph.add_conditional_edges("plan", lambda _: os.environ["NEXT"], ["tools", "give_up"])
"""


def test_a_route_and_each_parallel_tool_call_is_compared_by_itself(project, monkeypatch):
    project.write("flow.py", FLOW)
    monkeypatch.setenv("MOOD", "glad")
    monkeypatch.setenv("NEXT", "tools")
    project.run("run", "flow.py", "--input", "Pay", status=0)
    monkeypatch.setenv("MOOD", "sad")
    monkeypatch.setenv("NEXT", "give_up")
    difference = project.report("lines", "1", "--step", 1)["difference"]
    assert "after plan it goes to give_up, not to tools" in difference

    verdicts = {}
    for call in project.report("calls", "1"):
        if call["kind"] == "tool":
            report = project.report("lines", "1", "--call", call["number"])
            amount = report["lines"][0]["set"]["amount"]
            [write] = [each for line in report["lines"] for each in line.get("calls", ())]
            verdicts[amount] = (write["request"]["text"], report["difference"])
    assert verdicts == {
        60: ("paid 60", None),
        30: ("paid 30", 'result: expected "glad", got "sad"'),
    }

"""One refund desk in each engine. It asks twice, calls a model and a tool, and writes a ledger."""

STEPS = """
import uuid
from datetime import datetime

OPTIONS = [f"option {number}" for number in range(SIZE)]

def ask(question):
    return interrupt({"question": question, "options": OPTIONS})

def instructions(team):
    policy = "Refund within 30 days." if team == "option 1" else "Be brief."
    return f"It is {datetime.now():%a %b %-d, %Y}. Ticket {uuid.uuid4()} for {team}. {policy}"

def route(state):
    return "pay" if get(state, "action") in ("option 0", "option 1") else "close"

def amount(state):
    return 40 if get(state, "action") == "option 0" else 20

def record(line):
    with open("ledger.txt", "a") as ledger:
        ledger.write(line + "\\n")
    return line
"""

LANGGRAPH = f"""
from typing import TypedDict
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
get = dict.get
{STEPS}
class State(TypedDict):
    team: str
    note: str
    action: str
    result: str

model = ChatOpenAI(model="mock-model")

@tool
def refund(amount: int) -> str:
    "Pays."
    return record(f"paid {{amount}}")

graph = StateGraph(State).add_edge(START, "first").add_sequence([
    ("first", lambda s: {{"team": ask("Which team?")}}),
    ("draft", lambda s: {{"note": model.invoke(instructions(s["team"])).content}}),
    ("second", lambda s: {{"action": ask("What now?")}}),
])

def pay(state):
    return {{"result": refund.invoke({{"amount": amount(state)}})}}

graph.add_node(pay).add_node("close", lambda s: {{"result": "closed"}})
graph.add_conditional_edges("second", route, ["pay", "close"])
"""

NATIVE = f"""
from pydantic import BaseModel
from graphdebug import START, Model, StateGraph, interrupt
get = getattr
{STEPS}
class State(BaseModel):
    team: str = ""
    note: str = ""
    action: str = ""
    result: str = ""

def pay(state):
    return {{"result": record(f"paid {{amount(state)}}")}}

graph = StateGraph(State).add_node("first", lambda s: {{"team": ask("Which team?")}})
graph.add_llm_node("draft", model=Model(), input=lambda s: instructions(s.team), output="note")
graph.add_node("second", lambda s: {{"action": ask("What now?")}})
graph.add_node("pay", pay).add_node("close", lambda s: {{"result": "closed"}})
graph.add_edge(START, "first").add_edge("first", "draft").add_edge("draft", "second")
graph.add_conditional_edges("second", route, ["pay", "close"])
"""

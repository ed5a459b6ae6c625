"""Two questions of N choices each, and a model call after each answer: N squared branches."""

import operator
import os
from typing import Annotated, TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

OPTIONS = [f"option {number}" for number in range(int(os.environ["N"]))]
model = ChatOpenAI(model="pad")


class State(TypedDict):
    ticket: str
    notes: Annotated[list[str], operator.add]


def ask(state):
    return {"notes": [interrupt({"question": "Which one?", "options": OPTIONS})]}


def write(state):
    return {"notes": [model.invoke("\n".join([state["ticket"], *state["notes"]])).content]}


steps = [("team", ask), ("summarize", write), ("action", ask), ("reply", write)]
graph = StateGraph(State).add_sequence(steps).add_edge(START, "team").compile()

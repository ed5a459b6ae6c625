"""A question that carries a generated id."""

import uuid

from pydantic import BaseModel

from graphdebug import START, StateGraph, interrupt


class State(BaseModel):
    verdict: str = ""


def gate(state: State) -> dict:
    return {"verdict": interrupt({"ticket": str(uuid.uuid4()), "ask": "Pay 40?"})}


graph = StateGraph(State).add_node("gate", gate).add_edge(START, "gate")

import pytest

# Most of loading is the same for every engine, and our own starts far sooner than LangGraph.
MAKE = """\
import contextlib, os
from typing import Any
from pydantic import BaseModel
from graphdebug import END, START, StateGraph

class State(BaseModel):
    said: Any = None

def saying(value):
    made = StateGraph(State)
    made.add_node("say", lambda state: {"said": value})
    made.add_edge(START, "say")
    made.add_edge("say", END)
    return made

"""


@pytest.fixture
def said(open_controller):
    """Runs a target to its end, and gives what its graph put in `said`."""

    async def said(target, **overrides):
        controller = await open_controller(target, **overrides)
        await controller.start({})
        await controller.run()
        assert controller.head.checkpoint.failure is None
        return controller.head.state["said"]

    return said

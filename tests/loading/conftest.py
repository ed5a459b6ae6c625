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
def said(open_session):
    """Runs a target to its end, and gives what its graph put in `said`."""

    async def said(target, **overrides):
        session = await open_session(target, **overrides)
        await session.start({})
        await session.go()
        assert session.head.checkpoint.failure is None
        return session.head.state["said"]

    return said

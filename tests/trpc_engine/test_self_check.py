"""A tRPC-Agent on which a hook no longer works is refused before any node runs."""

from importlib.metadata import version

import pytest

AGENT = """
from trpc_agent_sdk.dsl import graph as dsl

async def pay(state):
    open("paid", "w")
    return {}

builder = dsl.StateGraph(dsl.State)
builder.add_node("pay", pay)
builder.set_entry_point("pay")
builder.set_finish_point("pay")
root_agent = dsl.GraphAgent(name="desk", graph=builder.compile())
"""
BREAKS = {
    "CompiledStateGraph.astream": """
original, initialise = dsl.CompiledStateGraph.astream, dsl.CompiledStateGraph.__init__
def bypassing(self, *arguments):
    self.astream = original.__get__(self)
    initialise(self, *arguments)
dsl.CompiledStateGraph.__init__ = bypassing
""",
    "invocation_context": """
initialise = dsl.CompiledStateGraph.__init__
def without_context(self, *arguments):
    def astream(given, config, **options):
        del config["configurable"]["invocation_context"]
        return type(self).astream(self, given, config, **options)
    self.astream = astream
    initialise(self, *arguments)
dsl.CompiledStateGraph.__init__ = without_context
""",
    "_compiled_graph": "del root_agent.graph._compiled_graph",
    "`action`": """
async def wrapper(state): ...
root_agent.graph._compiled_graph.nodes["pay"].bound.afunc = wrapper
""",
    "STREAM_KEY_EVENT": "del dsl._constants.STREAM_KEY_EVENT",
}


@pytest.mark.wide
@pytest.mark.long
@pytest.mark.parametrize("hook", BREAKS)
def test_a_broken_hook_is_refused(hook, project):
    project.write("flow.py", AGENT + BREAKS[hook])
    lines = project.run("run", "flow.py:root_agent", "--input", "hi", status=2).err.splitlines()
    [line] = [line for line in lines if "still importing" not in line]  # A slow machine's note.

    assert f"tRPC-Agent {version('trpc-agent-py')}: " in line
    assert hook in line and "pip install" in line
    assert not (project.folder / "paid").exists()

"""A class name in a database revives the code's own data, and never calls anything else."""

import ormsgpack
import pytest

from graphdebug.core.errors import UsageError
from graphdebug.engines.langgraph import codec
from graphdebug.engines.langgraph.extensions import checked_msgpack
from graphdebug.engines.support.codec import Codec

ENGINES = {
    "native": """
from typing import Any
from pydantic import BaseModel
from graphdebug import START, StateGraph, interrupt
class State(BaseModel):
    value: Any = None
def ask(state):
    return interrupt("ok?") and {"value": repr(state.value)}
graph = StateGraph(State).add_node("make", lambda _: {"value": make()}).add_node("ask", ask)
graph.add_edge(START, "make").add_edge("make", "ask")
""",
    "langgraph": """
from typing import Any, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
class State(TypedDict):
    value: Any
def ask(state):
    return interrupt("ok?") and {"value": repr(state["value"])}
graph = StateGraph(State).add_node("make", lambda _: {"value": make()}).add_node("ask", ask)
graph.add_edge(START, "make").add_edge("make", "ask")
""",
    "trpc": """
from trpc_agent_sdk.dsl.graph import START, State, StateGraph, interrupt
async def keep(state, ctx):
    ctx.state["value"] = make()
async def ask(state):
    interrupt("ok?")
graph = StateGraph(State).add_node("make", keep).add_node("ask", ask)
graph.add_edge(START, "make").add_edge("make", "ask")
""",
}
# An enum is stored as its class's name and its value, so this one makes the database name a call.
FORGER = """
import enum
def make():
    Forged = enum.Enum("FileHandler", {"FILE": "marker"}, module="logging")
    return Forged.FILE
"""
MODELS = """
import dataclasses
@dataclasses.dataclass
class Order:
    size: int
"""
KINDS = """
import dataclasses
from typing import Generic, Literal, TypeVar
from pydantic import BaseModel
T = TypeVar("T")
class Page(BaseModel, Generic[T]):
    items: list[T]
class Shop:
    class Box(BaseModel, Generic[T]):
        item: T
def make():
    import enum
    class Size(enum.Enum):
        BIG = 1
    @dataclasses.dataclass
    class Parcel:
        size: Size
    return [
        Page[int](items=[1]),
        Page[Shop.Box[Literal["a"] | None]](items=[{"item": "a"}]),
        Page[dict[str, tuple[int, ...]]](items=[]),
        Parcel(Size.BIG),
    ]
"""


def pause(project, text):
    project.write("flow.py", text)
    project.run("run", "flow.py", "--input", "{}", status=3)


@pytest.mark.sampled("native", "langgraph")
@pytest.mark.long
@pytest.mark.parametrize("engine", ENGINES)
def test_a_database_that_names_a_call_is_refused(engine, project):
    pause(project, FORGER + ENGINES[engine])
    project.write("flow.py", "import logging\ndef make(): ...\n" + ENGINES[engine])
    resumed = project.run("resume", "last", "--answer", '{"ok": true}')
    assert not (project.folder / "marker").exists()
    assert resumed.status in (1, 2)
    said = " ".join((resumed.out + resumed.err).split())
    assert "names logging.FileHandler, which is no data class" in said


@pytest.mark.sampled("import models")
@pytest.mark.long
@pytest.mark.parametrize("engine", ["native", "langgraph"])
@pytest.mark.parametrize(
    "statement", ["import models", "models = __import__(''.join(['mod', 'els']))"]
)
def test_a_class_of_a_module_that_is_imported_later_comes_back(engine, statement, project):
    project.write("models.py", MODELS)
    pause(project, f"def make():\n    {statement}\n    return models.Order(2)\n{ENGINES[engine]}")
    resumed = project.report("resume", "last", "--answer", "y", status=0)
    assert resumed["state"]["value"] == "Order(size=2)"


def test_generic_nested_and_local_classes_come_back_in_a_new_process(project):
    pause(project, KINDS + ENGINES["native"])
    resumed = project.report("resume", "last", "--answer", "y", status=0)
    names = {"__name__": __name__}
    exec(KINDS, names)
    assert resumed["state"]["value"] == repr(names["make"]())


@pytest.fixture
def marker(tmp_path, monkeypatch):
    """The file that stranger.py writes, in a folder that can be imported from."""
    path = tmp_path / "marker"
    (tmp_path / "stranger.py").write_text(f"open({str(path)!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    return path


@pytest.mark.parametrize("tag", ["enum", "text", "model", "dataclass", "namedtuple", "other"])
@pytest.mark.parametrize("name", ["logging:FileHandler", "os:mkdir", "stranger:Thing"])
@pytest.mark.long
def test_our_codec_calls_nothing_that_is_not_data(tag, name, marker):
    with pytest.raises(UsageError, match="no data class"):
        Codec().decode({"$": tag, "class": name, "value": str(marker)})
    with pytest.raises(UsageError, match="no data class"):
        Codec().decode({"$": "defaultdict", "factory": name, "value": []})
    assert not marker.exists()


@pytest.mark.parametrize("code", range(6))
@pytest.mark.parametrize("name", [("os", "mkdir"), ("logging", "FileHandler"), ("stranger", "x")])
def test_langgraph_s_codec_calls_nothing_that_is_not_data(code, name, marker):
    data = [*name, str(marker), "__call__"]
    with pytest.raises(UsageError, match="no data class"):
        codec.decode({"$": 0, "data": ["builtins", "set", [{"$": code, "data": data}]]})
    with pytest.raises(UsageError, match="no data class"):
        checked_msgpack(ormsgpack.packb([ormsgpack.Ext(code, ormsgpack.packb(data))]))
    assert not marker.exists()


@pytest.mark.long
def test_langgraph_s_codec_calls_no_method_of_a_data_class(marker):
    path = {"$": 1, "data": ["pathlib", "Path", [str(marker)]]}
    with pytest.raises(UsageError, match=r"pathlib\.Path\.touch"):
        codec.decode({"$": 3, "data": ["pathlib", "Path", path, "touch"]})
    assert not marker.exists()


@pytest.mark.wide
def test_a_nested_graph_agent_s_saver_calls_nothing_that_is_not_data(project):
    reader = """
import base64, ormsgpack
from trpc_agent_sdk.dsl.graph._memory_saver import MemorySaver
def make():
    call = ormsgpack.Ext(0, ormsgpack.packb(["logging", "FileHandler", "marker"]))
    blob = {"type": "msgpack", "data": base64.b64encode(ormsgpack.packb(call)).decode()}
    session = {"_trpc_graph_checkpoints": {"t": {"": {"1": {"checkpoint": blob}}}}}
    MemorySaver().get_tuple({"configurable": {"thread_id": "t", "session_state": session}})
"""
    project.write("flow.py", reader + ENGINES["trpc"])
    assert "no data class" in str(project.report("run", "flow.py", "--input", "hi")["error"])
    assert not (project.folder / "marker").exists()

"""A LangGraph on which a hook no longer works is refused before any node runs."""

import http.server
import threading
from importlib.metadata import version

import pytest

from tests.langgraph_engine.flows import write_flow

SYNC = "graph = chain(pay=lambda state: {'note': str(open('paid', 'w'))})\n"
ASYNC = "async def pay(state):\n    open('paid', 'w')\ngraph = chain(pay=pay)\n"

# Each loop gets the method as an attribute of its own, as if LangGraph had renamed it and
# left the old name unused.
BYPASS = """
from langgraph.pregel import _loop
kind = _loop.{loop}PregelLoop
original, initialise = kind.{method}, kind.__init__
def bypassing(self, *arguments, **options):
    self.{method} = original.__get__(self)
    initialise(self, *arguments, **options)
kind.__init__ = bypassing
"""
OTHER_BREAKS = {
    "cannot import name 'NULL_TASK_ID'": """
from langgraph._internal import _constants
del _constants.NULL_TASK_ID
""",
    "no attribute '_vectors'": """
from langgraph.store.memory import InMemoryStore
InMemoryStore.__init__ = lambda self: setattr(self, "_data", {})
""",
    "GraphInterrupt.__init__": """
import langgraph.types, langgraph.errors
class Renamed(langgraph.errors.GraphInterrupt):
    __init__ = Exception.__init__
def interrupt(value):
    raise Renamed(())
langgraph.types.interrupt = interrupt
""",
    "Runtime.stream_writer": """
import langgraph.config
langgraph.config.get_stream_writer = lambda: lambda value: None
""",
    "PregelLoop.accept_push": """
from langgraph.pregel import _loop
push = _loop.PregelLoop.accept_push
async def apush(*arguments):
    return push(*arguments)
_loop.SyncPregelLoop.accept_push, _loop.AsyncPregelLoop.aaccept_push = push, apush
""",
}
METHODS = ("_first", "tick", "after_tick", "put_writes", "_suppress_interrupt")
QUICK = {("PregelLoop.tick", "Async"), ("cannot import name 'NULL_TASK_ID'", "Sync")}


def breaks():
    for loop, graph in (("Sync", SYNC), ("Async", ASYNC)):
        bypassed = {f"PregelLoop.{m}": BYPASS.format(loop=loop, method=m) for m in METHODS}
        for hook, change in (bypassed | OTHER_BREAKS).items():
            marks = () if (hook, loop) in QUICK else pytest.mark.long
            yield pytest.param(hook, change + graph, id=f"{loop}-{hook}", marks=marks)


@pytest.mark.sampled("Sync-PregelLoop.tick", "Async-PregelLoop.after_tick", "Async-cannot import")
@pytest.mark.parametrize(("hook", "source"), list(breaks()))
def test_a_broken_hook_is_refused(hook, source, project):
    line = project.refusal("run", write_flow(project, source), "--input", "{}")

    assert f"LangGraph {version('langgraph')}: " in line
    assert hook in line and "pip install" in line
    assert not (project.folder / "paid").exists()


@pytest.mark.long
def test_a_broken_hook_is_refused_at_load(project):
    source = BYPASS.format(loop="Sync", method="tick") + SYNC
    assert "no longer fires" in project.refusal("map", write_flow(project, source))


WATCHED = """
import atexit, contextvars, random
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.globals import set_debug
from langchain_core.tracers.context import register_configure_hook
from langchain_core.tracers.langchain import wait_for_all_tracers

class Handler(BaseCallbackHandler):
    def on_chain_start(self, *_, **__):
        open("seen", "w")

register_configure_hook(contextvars.ContextVar("handler", default=Handler()), True)
set_debug(True)
random.seed(1)
seeded = random.getstate()
atexit.register(lambda: random.getstate() == seeded and print("still seeded"))
atexit.register(wait_for_all_tracers)
"""


@pytest.mark.parametrize("graph", [SYNC, pytest.param(ASYNC, marks=pytest.mark.long)], ids="sa")
def test_the_check_is_invisible_to_the_program(graph, project, monkeypatch):
    requests = []

    class LangSmith(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.path)
            self.send_error(404)

        do_GET = do_POST

    with http.server.HTTPServer(("127.0.0.1", 0), LangSmith) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("LANGSMITH_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("LANGSMITH_TRACING", "true")
        monkeypatch.setenv("LANGSMITH_API_KEY", "not-a-key")
        result = project.run("map", write_flow(project, WATCHED + graph), status=0)
        server.shutdown()

    assert "chain/start" not in result.out + result.err
    assert requests == []
    assert not (project.folder / "seen").exists()
    assert "still seeded" in result.err

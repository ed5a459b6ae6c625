"""Caches, saved types, answers, histories and other graphs are as in the program, or we say so."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from graphdebug.debugger.map.diagram import Topology
from graphdebug.debugger.map.marks import marks_at
from graphdebug.debugger.queries.visits import last_visits
from tests.langgraph_engine.flows import answer, write_flow
from tests.support.controllers import refused, report_of

pytestmark = pytest.mark.long


CACHED = """
    from langgraph.cache.memory import InMemoryCache
    from langgraph.types import CachePolicy

    def review(state):
        return {"log": ["shipped" if interrupt("Ship it?") == "yes" else "held"]}

    policy = CachePolicy(key_func=lambda state: "key")
    builder = StateGraph(State).add_node(review, cache_policy=policy)
    graph = builder.add_edge(START, "review").compile(cache=InMemoryCache())
"""


def test_each_explored_branch_has_its_own_cache(project):
    write_flow(project, CACHED)
    project.run("explore", "flow.py", "--input", "{}", status=0)
    outcomes = [project.report("show", ref)["state"]["log"] for ref in ("1.1", "1.2")]
    assert sorted(outcomes) == [["held"], ["shipped"]]


async def test_a_cache_follows_its_branch_into_a_new_process(run_flow, open_controller):
    first = await run_flow(CACHED)
    await answer(first, "yes")
    later = await open_controller(first.ref)
    await later.start({"log": []})
    assert (await later.run()).reason == "done"
    assert later.head.state == {"log": ["shipped", "shipped"]}


async def test_a_date_key_is_text_after_a_pause(run_flow):
    source = """
        from datetime import date

        class Diary(State):
            taken: dict

        def book(state):
            day = date(2031, 5, interrupt("Which day?"))
            return {"log": ["clash" if day in state["taken"] else "booked", *state["taken"]]}

        graph = chain(Diary, load=lambda _: {"taken": {date(2031, 5, 4): "choir"}})
        graph.add_node(book, input_schema=Diary).add_edge("load", "book")
    """
    controller = await run_flow(source)
    assert (await answer(controller, 4))["log"] == ["booked", "2031-05-04"]


@pytest.mark.parametrize("mode", ["sync", "async"])
async def test_a_question_that_a_hand_off_drops_is_not_in_the_path(run_flow, mode):
    source = """
        asked = threading.Event()

        def escalate(state):
            asked.wait()
            return Command(graph=Command.PARENT, goto="manager")

        def approve(state):
            try:
                return gate(state)
            finally:
                asked.set()

        desk = chain(escalate=escalate).add_node(approve).add_edge(START, "approve")
        graph = chain(desk=desk.compile()).add_node("manager", says("escalated"))
    """
    report = await report_of(await run_flow(source, mode=mode))
    assert (report["status"], report["path"]) == ("done", ["desk/escalate", "desk", "manager"])


class _Stamper(BaseHTTPRequestHandler):
    """A LangGraph server whose one graph stamps the last name in the log."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        values = json.dumps({"note": f"[{body['input']['log'][-1]}]"})
        self.wfile.write(f"event: values\ndata: {values}\n\n".encode())

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("child", ["remote", "lambda state: remote.invoke(state)"])
async def test_a_remote_graph_is_one_step(run_flow, child):
    with HTTPServer(("127.0.0.1", 0), _Stamper) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        source = f"""
            from langgraph.pregel.remote import RemoteGraph

            remote = RemoteGraph("stamp", url="http://127.0.0.1:{server.server_port}", api_key="x")
            child = {child}
            graph = chain(gate=gate, child=child)
        """
        try:
            controller = await run_flow(source)
            assert (await answer(controller, "Ada"))["note"] == "[Ada]"
        finally:
            server.shutdown()
    assert (await report_of(controller))["path"] == ["gate", "child"]


OBJECTS = """
    import enum
    from pydantic import BaseModel

    class Ruling(BaseModel):
        approved: bool

    class Colour(enum.Enum):
        RED = "red"

    def ask(question):
        return interrupt(question)

    def rule(state):
        ruling: Ruling = interrupt("Approve?")
        colours: "list[Colour] | None" = ask("Colours?")
        return {"log": ["granted" if ruling.approved else "denied", colours[0].name]}

    def chat(state):
        replies = interrupt("Your nickname?")
        return {"log": ["hello " + replies[-1].content]}

    def as_json(state):
        ruling: Ruling = interrupt("Approve?")
        return {"log": [ruling["approved"]]}

    graph = chain(rule=rule, chat=chat, as_json=as_json)
"""


async def test_an_answer_becomes_the_class_that_the_node_names(run_flow, open_controller):
    controller = await open_controller((await run_flow(OBJECTS)).ref)
    with refused(r"takes a Ruling, .*approved: Field required"):
        await answer(controller, {"aproved": True})
    answers = [{"approved": True}, ["red"], [{"type": "human", "content": "Pip"}], {"approved": 1}]
    assert await answer(controller, *answers) == {"log": ["granted", "RED", "hello Pip", 1]}


async def test_a_slash_in_a_name_makes_no_subgraph(run_flow):
    source = """
        inner = chain(**{"a/b": says("one"), "[/gate]": gate}).compile()
        graph = chain(**{"x/y": says("zero"), "in/out": inner})
    """
    controller = await run_flow(source)
    marks = marks_at(controller.head)
    topology = Topology.of(await controller.load()).including(marks.nodes, marks.edges)
    assert list(topology.nodes) == ["x/y", "in/out", "in/out/a/b", "in/out/[/gate]"]
    assert marks.nodes["in/out"] == "waiting"
    [visit] = await last_visits(controller.history, 1, controller.head, "x/y")
    assert visit.input == {"log": []}

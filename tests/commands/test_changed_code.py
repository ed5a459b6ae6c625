"""What happens to a paused run when its code, its prompt or its settings change."""

import pytest

from tests.support.graphs import chain, leaves_mark, marks
from tests.support.screen import using

LANGGRAPH_GATE = """
    from typing import TypedDict

    from langgraph.graph import START, StateGraph
    from langgraph.types import interrupt

    class State(TypedDict, total=False):
        verdict: str

    def gate(state):
        return {{"verdict": "approved" if 500 < {limit} else interrupt("Pay 500?")}}

    def pay(state):
        if state["verdict"] == "approved":
            open("paid", "a").write("1 ")

    graph = StateGraph(State).add_sequence([gate, pay]).add_edge(START, "gate")
"""


def own_gate(limit, **later):
    gate = f"return {{'value': 'approved' if 500 < {limit} else interrupt('Pay 500?')}}"
    return chain(gate=gate, **later)


def paying_gate(engine, limit):
    if engine == "langgraph":
        return LANGGRAPH_GATE.format(limit=limit)
    return own_gate(limit, pay=f"if state.value == 'approved': {leaves_mark('paid')}")


@pytest.mark.sampled("native")
@pytest.mark.parametrize("engine", ["native", pytest.param("langgraph", marks=pytest.mark.long)])
def test_nothing_runs_past_a_gate_that_no_longer_asks(project, engine):
    project.write("flow.py", paying_gate(engine, 100))
    project.run("run", "flow.py", "--input", "{}", status=3)
    project.write("flow.py", paying_gate(engine, 1000))

    result = project.run("resume", "last", "--answer", "rejected", "--json", status=3)
    assert "gate no longer asks that. No answer was sent" in result.err
    assert (result.json["next"], result.json["unused_answers"]) == (["pay"], ["rejected"])
    # A script that tries again must not pay either.
    assert "graphdebug resume 1.1" in project.refusal("resume", "last", "--answer", "rejected")
    project.run("replay", "1.1", "--step", 1, "--answer", "rejected", status=3)
    assert marks(project.folder / "paid") == []

    project.run("resume", "1.1", status=0)
    assert len(marks(project.folder / "paid")) == 1


@pytest.mark.long
def test_a_retry_does_not_run_past_a_gate_that_no_longer_asks(project):
    project.write("flow.py", paying_gate("native", 100))
    project.run("run", "flow.py", status=3)
    project.write("flow.py", paying_gate("native", "typo"))
    project.run("resume", "last", "--answer", "rejected", status=1)
    project.write("flow.py", paying_gate("native", 1000))
    project.run("resume", "last", "--answer", "rejected", status=3)
    assert marks(project.folder / "paid") == []


def test_a_run_that_ends_without_its_answer_does_not_exit_with_0(project):
    project.write("flow.py", own_gate(100))
    project.run("run", "flow.py", status=3)
    project.write("flow.py", own_gate(1000))
    assert "No answer was sent" in project.run("resume", "last", "--answer", "no", status=2).err


def with_schema(schema):
    return chain(gate=f"return {{'value': interrupt('How many?', response_schema={schema})}}")


@pytest.mark.long
def test_a_kept_answer_is_refused_as_a_given_one_is(project):
    project.write("flow.py", with_schema("str"))
    project.run("run", "flow.py", "--answer", "many", status=0)
    project.write("flow.py", with_schema("int"))
    replay = ("replay", "1.1", "--step", 0)
    given = project.report(*replay, "--answer", "many", status=2)["error"]
    kept = project.report(*replay, "--keep-answers", status=2)["error"]
    assert kept == given.replace("1.2", "1.3")
    report = project.report("show", "1.3")
    assert (report["status"], report["decisions"]) == ("paused", [])


@pytest.mark.long
def test_an_answer_in_the_new_form_brings_up_the_new_question(project):
    project.write("flow.py", with_schema("int"))
    project.run("run", "flow.py", status=3)
    project.write("flow.py", with_schema("str"))
    assert "another form" in project.run("resume", "last", "--answer", "many", status=3).err
    assert project.report("resume", "last", "--answer", "many")["state"]["value"] == "many"


ASK = "interrupt('Send?', response_schema=bool)"
READS_PROMPT = "from pathlib import Path\nPROMPT = Path('prompt.txt').read_text()\n"
LOADS_ENV = "import dotenv\ndotenv.load_dotenv()\n"
SOURCES = {
    "a module imported in a node": (
        chain(gate=ASK, send="from lib import texts\nreturn {'value': texts.TEXT}"),
        "lib/words.py",
        "TEXT = '{}'",
    ),
    "a file read on import": (
        READS_PROMPT + chain(gate=ASK, send="return {'value': PROMPT}"),
        "prompt.txt",
        "{}",
    ),
    "an env file": (
        LOADS_ENV + chain(gate=ASK, send="return {'value': os.environ['TEXT']}"),
        ".env",
        "TEXT={}",
    ),
}


@pytest.fixture(params=SOURCES)
def source(request, project):
    """Writes a graph that sends a text, and returns a function that changes that text."""
    flow, file, text = SOURCES[request.param]
    project.write("flow.py", flow)
    project.write("lib/texts.py", "from .words import TEXT")

    def set_text(word):
        return project.write(file, text.format(word))

    set_text("Hello")
    return set_text


@pytest.mark.long
def test_each_source_is_part_of_the_code_version(project, source):
    project.run("run", "flow.py", status=3)
    assert len(project.report("resume", "last", "--answer", "yes")["code_versions"]) == 1
    source("Goodbye")
    report = project.report("replay", "last", "--decision", 1, "--answer", "yes", status=0)
    assert (len(report["code_versions"]), report["state"]["value"]) == (2, "Goodbye")


@pytest.mark.long
async def test_a_change_to_each_source_gets_a_reload_notice(project, source, monkeypatch):
    monkeypatch.chdir(project.folder)
    async with using("flow.py", input="{}") as user:
        await user.see("stopped before gate")
        await user.see(f"{source('Goodbye').name} changed")
        await user.do("R", "Reloaded", gone=["changed, and"])


def test_a_new_key_is_no_new_code(project):
    project.write("flow.py", chain(gate=ASK))
    project.write(".env", "STAGE=test\nSHOP_API_KEY=first-key-0123\nDB=postgres://kim:one@db/x")
    project.run("run", "flow.py", "--env-file", ".env", status=3)
    project.write(".env", "STAGE=test\nSHOP_API_KEY=other-key-4567\nDB=postgres://kim:two@db/x")
    assert len(project.report("resume", "last", "--answer", "yes")["code_versions"]) == 1


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.long
def test_a_file_that_the_graph_writes_is_no_new_code(project, exists):
    if exists:
        project.write("ledger.txt", "0")
    reads_ledger = (
        "import os\nBOOKED = os.path.exists('ledger.txt') and open('ledger.txt').read()\n"
    )
    gate = f"{leaves_mark('asked')}\n{ASK}"
    project.write("flow.py", reads_ledger + chain(book=leaves_mark("ledger.txt"), gate=gate))
    project.run("run", "flow.py", status=3)
    assert len(project.report("resume", "last", "--answer", "yes")["code_versions"]) == 1
    assert len(marks(project.folder / "asked")) == 2


def test_removing_a_file_of_the_same_name_elsewhere_hides_no_change(project):
    tidy = """
        import tempfile
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "prompt.txt").write_text(PROMPT)
    """
    project.write("prompt.txt", "Hello")
    project.write("flow.py", READS_PROMPT + chain(tidy=tidy, gate="interrupt(PROMPT)"))
    project.run("run", "flow.py", status=3)
    project.write("prompt.txt", "Goodbye")
    assert 'now asks "Goodbye"' in project.run("resume", "last", "--answer", "yes", status=3).err


AGENT_GATE = """
    from graphdebug import START, Message, Model, StateGraph, ToolCall, interrupt
    from typing import Annotated
    from pydantic import BaseModel

    class State(BaseModel):
        messages: Annotated[list[Message], lambda old, new: old + new] = []

    def check() -> str:
        "Checks the payment."
        return "approved" if 500 < {limit} else interrupt("Pay 500?")

    def reply(messages):
        if messages[-1].type == "tool":
            return messages[-1].content
        return Message(type="ai", tool_calls=[ToolCall(name="check")])

    def pay(state):
        open("paid", "a").write("1 ")

    graph = StateGraph(State).add_node("pay", pay)
    graph.add_agent_node("agent", model=Model(stand_in=reply), tools=[check])
    graph.add_edge(START, "agent").add_edge("agent", "pay")
"""


@pytest.mark.long
def test_a_retry_does_not_run_past_an_agent_whose_tool_no_longer_asks(project):
    project.write("flow.py", AGENT_GATE.format(limit=100))
    project.run("run", "flow.py", "--input", "Pay", status=3)
    project.write("flow.py", AGENT_GATE.format(limit=1000))
    project.run("resume", "last", "--answer", "rejected", status=3)
    assert "No answer was sent" in project.refusal("resume", "last", "--answer", "rejected")
    assert marks(project.folder / "paid") == []

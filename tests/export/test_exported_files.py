"""What export writes passes as it is, and fails when the graph goes another way."""

import ast
import re
import runpy
import shlex
import shutil

import pytest

from tests.explore.graphs import GATE, write_graph
from tests.support.commands import CASES
from tests.support.controllers import edit
from tests.support.mock_openai import KEY, MockOpenAI

SWAPPED = GATE.replace(
    '"approved": "pay", "rejected": "drop"', '"approved": "drop", "rejected": "pay"'
)
ON_A_MODEL = """
graph = ending_in(StateGraph(State), pay=says("pay"), drop=says("drop"))
graph.add_llm_node(
    "draft",
    model=Model(),
    instructions="Draft a short note.",
    input=lambda state: PROMPT,
    output=lambda state, messages: {"log": [messages[-1].content]},
)
graph.add_node("review", review)
graph.add_edge(START, "draft")
graph.add_edge("draft", "review")
graph.add_conditional_edges("review", lambda s: s.verdict, {"approved": "pay", "rejected": "drop"})
"""


def run_tests_of(file) -> list[str]:
    tests = {k: v for k, v in runpy.run_path(str(file)).items() if k.startswith("test_")}
    for test in tests.values():
        test()
    return list(tests)


def lint(tool, file="test_flow.py"):
    tool("ruff", "check", "--isolated", "--no-cache", "--select", "E,F,W,I,B,UP,SIM", file)
    tool("ruff", "format", "--isolated", "--no-cache", "--check", file)


@pytest.fixture
def explore_on_a_mock(explore, monkeypatch):
    """The mock is gone, and its variables with it, by the time this returns."""

    async def explore_on_a_mock(*arguments):
        with MockOpenAI() as mock, monkeypatch.context() as patch:
            for name, value in mock.environment.items():
                patch.setenv(name, value)
            await explore(*arguments)
        return mock

    return explore_on_a_mock


@pytest.mark.sampled("approval")
@pytest.mark.long
@pytest.mark.parametrize(
    ("sample", "options", "names"),
    [
        ("approval", [], ["test_approved", "test_rejected"]),
        ("bank", ["--yes"], ["test_yes", "test_no"]),
        ("external_tool", ["--try", "external_tool_gate=Ada"], ["test_ada"]),
    ],
)
def test_samples(sample, options, names, project, tool):
    project.run("explore", sample, *options, status=0)
    report = project.report("export", "1", "--output", "test_flow.py", status=0)
    assert [each["test"] for each in report["tests"]] == names
    assert f"{len(names)} passed" in tool("pytest")
    lint(tool)


@pytest.mark.wide
def test_a_langgraph_case_passes_in_a_clone_and_fails_with_its_routes_swapped(project, tool):
    for name in ("route.py", "tracing.py"):
        project.write(f"first/{name}", (CASES / "langgraph" / name).read_text())
    first, clone = project.folder / "first", project.folder / "clone"
    project.run("explore", "route.py", "--input", '{"amount": 40}', status=0, cwd=first)
    project.run("export", "1", "--output", "tests/test_route.py", status=0, cwd=first)
    first.rename(clone)
    shutil.rmtree(clone / ".graphdebug")
    assert "3 passed" in tool("pytest", folder=clone)
    lint(tool, "clone/tests/test_route.py")

    route = clone / "route.py"
    swapped = '"approve": "decline", "reject": "pay"'
    route.write_text(route.read_text().replace('"approve": "pay", "reject": "decline"', swapped))
    out = tool("pytest", folder=clone, status=1)
    assert "2 failed, 1 passed" in out
    assert "the run left the expected path after gate: expected pay, but it ran decline" in out
    _, ref, _, database = shlex.split(re.search(r"Open this run: graphdebug (.*)", out)[1])
    assert project.report("show", ref, "--db", database)["path"] == ["prepare", "gate", "decline"]


@pytest.mark.wide
async def test_a_graph_on_a_model_needs_no_server_and_no_key(
    project, explore_on_a_mock, export, tool
):
    await explore_on_a_mock(write_graph(project, f"PROMPT = 'Refund 40'\n{ON_A_MODEL}"))
    exported = await export("1")
    assert exported.recordings.name == "test_flow.recordings.json"
    assert KEY not in exported.recordings.read_text() + exported.file.read_text()
    assert run_tests_of(exported.file) == ["test_approved", "test_rejected"]
    lint(tool)

    write_graph(project, f"PROMPT = 'Refund 45'\n{ON_A_MODEL}")
    with pytest.raises(AssertionError) as failure:
        run_tests_of(exported.file)
    assert "the prompt of draft has changed" in str(failure.value)
    assert 'expected "Refund 40", got "Refund 45"' in str(failure.value)
    assert "GRAPHDEBUG_RECORD=1" in str(failure.value)


@pytest.mark.long
async def test_one_variable_records_again(project, explore_on_a_mock, export, monkeypatch):
    await explore_on_a_mock(write_graph(project, f"PROMPT = 'Refund 40'\n{ON_A_MODEL}"))
    exported = await export("1.1")
    write_graph(project, f"PROMPT = 'Refund 45'\n{ON_A_MODEL}")
    with MockOpenAI() as mock, monkeypatch.context() as patch:
        for name, value in (mock.environment | {"GRAPHDEBUG_RECORD": "1"}).items():
            patch.setenv(name, value)
        run_tests_of(exported.file)
    assert [request["messages"][-1]["content"] for request in mock.requests] == ["Refund 45"]
    assert run_tests_of(exported.file) == ["test_approved"]


@pytest.mark.long
async def test_a_langchain_model_is_replayed_too(project, explore_on_a_mock, export, tool):
    source = """
        from langchain_openai import ChatOpenAI
        from langgraph.graph import START, MessagesState, StateGraph
        from langgraph.types import interrupt

        model = ChatOpenAI(model="mock-model")

        def reply(state):
            if interrupt("Ask the model?") == "yes":
                return {"messages": [model.invoke(state["messages"])]}

        graph = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply")
    """
    project.write("flow.py", source)
    await explore_on_a_mock("flow.py", {"messages": ["Hello"]})
    assert "Reply number 1." in (await export("1.1")).file.read_text()
    assert "1 passed" in tool("pytest")


@pytest.mark.long
async def test_ids_and_times_are_left_out_with_a_comment(project, explore_on_a_mock, export, tool):
    stamping = (
        'says = lambda word: lambda s: {"log": [word, os.urandom(9).hex(), int(time.time())]}'
    )
    source = f"PROMPT = f'Lucky number {{uuid.uuid4().int % 10**8}}'\n{stamping}\n{ON_A_MODEL}"
    await explore_on_a_mock(write_graph(project, source))
    exported = await export("1.1")
    text = exported.file.read_text()
    assert text.count("ANY,  # differs between runs") == 1
    assert "ANY,  # a date, a time" in text
    assert '# The prompt of "draft" differs between runs' in text
    assert run_tests_of(exported.file) == ["test_approved"]
    lint(tool)


async def test_swapped_routes_name_the_node(project, explore, export):
    await explore(write_graph(project))
    file = (await export("1.2")).file
    write_graph(project, SWAPPED)
    with pytest.raises(AssertionError, match="after review: expected drop, but it ran pay"):
        run_tests_of(file)


async def test_quotes_newlines_and_code_stay_data(project, open_controller, export, tool):
    text = "\"\"\"'''\n); import os; os.abort() # \\ {x} \x1b[2J \u2028 \x00 名前 " * 3
    node = "ask\"\n); os.abort() #'"
    source = f"""
        graph = chain(**{{{node!r}: lambda s: {{"log": [interrupt({{{text!r}: s.verdict}})]}}}})
        graph.add_edge({node!r}, END)
    """
    controller = await open_controller(write_graph(project, source))
    await controller.start({"verdict": text})
    await controller.run()
    await controller.answer(controller.waiting().id, text)
    await controller.run()
    file = (await export("1")).file
    tree = list(ast.walk(ast.parse(file.read_text())))
    assert {text, node} <= {each.value for each in tree if isinstance(each, ast.Constant)}
    assert {each.id for each in tree if isinstance(each, ast.Name)} == {
        *("GraphUnderTest", "__file__", "graph", "run")
    }
    assert len(run_tests_of(file)) == 1
    tool("ruff", "check", "--isolated", "--no-cache", "test_flow.py")


@pytest.mark.long
async def test_turns_and_edits(project, open_controller, export):
    controller = await open_controller(write_graph(project))
    for turn in ("rejected", "approved"):
        await controller.start({"log": [f"to be {turn}"]})
        await controller.run()
        await controller.answer(controller.waiting().id, {"status": "rejected"})
        if turn == "approved":
            await controller.run(1)
            await edit(controller, "log[0]=edited")
        await controller.run()
    file = (await export(str(controller.ref))).file
    assert 'run.send({"log": ["to be approved"]})' in file.read_text()
    assert 'run.edit({"log[0]": "edited"})' in file.read_text()
    assert run_tests_of(file) == ["test_rejected_then_rejected_then_set_0"]


@pytest.mark.long
async def test_a_long_value_that_tests_share_is_stated_once(project, explore, export):
    await explore("approval")
    text = (await export("1")).file.read_text()
    assert text.count('"title": "Approval Required"') == 1
    assert text.count('run.expect_question("approval_gate", QUESTION)') == 2

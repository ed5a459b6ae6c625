"""`--main`, notebooks and `--context-from`: graphs that are built from live objects."""

import json
import subprocess
import sys
import textwrap

import pytest

from tests.loading.conftest import MAKE
from tests.support.mock_openai import call

SHOP = """
import asyncio, sqlite3, sys, threading, uuid
from dataclasses import dataclass
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt

@dataclass
class Ctx:
    prices: object

class Cart(MessagesState):
    seen: list

def compiled(node):
    builder = StateGraph(Cart, context_schema=Ctx).add_node("pay", node)
    return builder.add_edge(START, "pay").compile(InMemorySaver())

def config():
    return {"configurable": {"thread_id": f"cart-{uuid.uuid4()}", "lock": threading.Lock()}}
"""
SYNC = """
def main():
    prices = sqlite3.connect(":memory:")  # It works only on this thread.

    def pay(state, config, runtime: Runtime[Ctx]):
        [(price,)] = runtime.context.prices.execute("SELECT 7")
        thread = config["configurable"]["thread_id"]
        return {"seen": [interrupt(thread), thread, price, state["messages"][0].name]}

    try:
        given = {"messages": [HumanMessage(sys.argv[2], name="ada")]}
        compiled(pay).invoke(given, config(), context=Ctx(prices))
        open("went on", "w")
    finally:
        open("ended", "a").write("x")

if __name__ == "__main__":
"""
ASYNC = """
async def main():
    loop, asked, priced = asyncio.get_running_loop(), asyncio.Queue(), asyncio.Queue()

    async def pricer():
        while await asked.get():
            await priced.put(7)

    async def pay(state, config):
        assert asyncio.get_running_loop() is loop
        await asked.put("price")
        thread = config["configurable"]["thread_id"]
        return {"seen": [interrupt(thread), thread, await priced.get(), state["messages"][0].name]}

    task, graph = asyncio.create_task(pricer()), compiled(pay)
    given = {"messages": [HumanMessage(sys.argv[2], name="ada")]}
    try:
        async with asyncio.timeout(60):
            await asyncio.gather(*(graph.ainvoke(given, config(), context=Ctx(task)) for _ in "ab"))
        open("went on", "w")
    finally:
        open("ended", "a").write("x")

asyncio.run(main())
"""
NATIVE = f"""{MAKE}
import sys
from graphdebug import Context, Run, interrupt

def asking():
    made = StateGraph(State)
    made.add_node("say", lambda state, context: {{"said": [state.said, interrupt("?")]}})
    made.add_edge(START, "say")
    made.add_edge("say", END)
    return made

"""
OPENS_A_LEDGER = f"""{NATIVE}
try:
    open("ledger", "a").write("x")
except BaseException:
    pass
Run(asking()).start({{"said": 1}})
"""


def write_notebook(project, *cells):
    cells = [{"cell_type": "code", "source": text.splitlines(True)} for text in cells]
    notes = {"cell_type": "markdown", "source": "# Notes"}
    return project.write("book.ipynb", json.dumps({"nbformat": 4, "cells": [notes, *cells]}))


@pytest.mark.sampled("sync", "async")
@pytest.mark.long
@pytest.mark.parametrize(
    "body",
    [SYNC + "    main()", SYNC + "    threading.Thread(target=main).start()", ASYNC],
    ids=["sync", "thread", "async"],
)
def test_the_first_call_supplies_everything_and_never_returns(body, project):
    project.write("shop.py", SHOP + body)
    result = project.run("run", "shop.py", "--json", "--main", "--", "--item", "tea", status=3)
    thread = result.json["interrupts"][0]["payload"]
    assert thread.startswith("cart-") and result.json["not_rewound"][:2] == ["context", "config"]
    done = project.report("resume", "last", "--answer", "yes", status=0)
    assert done["state"]["seen"] == ["yes", thread, 7, "ada"]
    assert done["state"]["messages"][0]["content"] == "tea"
    assert (project.folder / "ended").read_text() == "xx"
    assert not (project.folder / "went on").exists()


def test_nothing_after_the_call_runs(project):
    tail = "try:\n Run(asking()).start({'said': sys.argv[1]})\nexcept:\n pass\nopen('went on', 'w')"
    project.write("flow.py", NATIVE + tail)
    result = project.run("run", "flow.py", "--answer", "2", "--json", "--main", "--", "-x")
    assert result.json["state"] == {"said": ["-x", 2]}
    assert not (project.folder / "went on").exists()


@pytest.mark.long
def test_a_start_up_is_named_and_held_like_a_node(project):
    project.write("flow.py", OPENS_A_LEDGER)
    ledger = project.folder / "ledger"
    held = project.report("run", "flow.py", "--main", "--dry-run", status=3)["held"]
    assert held["node"] == "start-up" and "ledger" in held["effect"] and not ledger.exists()
    assert "start-up has this effect" in project.run("run", "flow.py", "--main", status=3).err
    resumed = project.run("resume", "1", "--answer", "2", status=0)
    assert "start-up gets a recorded reply to ledger" in resumed.err
    project.run("check", status=0)
    assert ledger.read_text() == "x"
    project.run("check", "--allow", "start-up", status=0)
    replay = ("replay", "1", "--decision", "1", "--answer", "3", "--dry-run")
    project.run(*replay, "--allow", "start-up", status=0)
    assert ledger.read_text() == "xxx"


@pytest.mark.long
def test_a_script_reads_the_input_and_exports_without_its_key(project):
    tail = "while line := input('> '):\n Run(asking()).start({'said': [line, len(sys.argv[2])]})"
    project.write("flow.py", NATIVE + tail)
    assert "Give --script in place of --main" in project.refusal("run", "flow.py", "--main")
    words = ("--input", "hi", "--answer", "2", "--main", "--", "--api-key", "tiger-4471-key")
    project.run("run", "flow.py", *words, status=0)
    again = project.report("replay", "1", "--step", "0", "--answer", "3")
    assert again["state"] == {"said": [["hi", 14], 3]}
    project.run("export", "1.1", "--output", "test_flow.py", status=0)
    for file in (project.database, project.folder / "test_flow.py"):
        assert b"tiger" not in file.read_bytes()
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project.folder, check=True)


@pytest.mark.long
def test_a_start_ups_model_call_is_paid_for_once(project, mock_model):
    script = """
from openai import OpenAI
asked = {"model": os.environ["OPENAI_MODEL"], "messages": [{"role": "user", "content": "Plan"}]}
plan = OpenAI().chat.completions.create(**asked).choices[0].message.content
Run(saying(plan)).start()
"""
    project.write("flow.py", NATIVE + script)
    first = project.report("run", "flow.py", "--main", status=0)
    again = project.run("replay", "1", "--step", "0", "--offline", "--json", status=0)
    assert again.json["state"] == first["state"] and "(recorded)" in again.err
    assert len(mock_model.requests) == 1


@pytest.mark.long
def test_a_name_picks_the_call(project):
    tail = "Run(saying(1)).start()\nwanted = asking().compile()\nRun(wanted).start({'said': 5})"
    project.write("flow.py", NATIVE + tail)
    report = project.report("run", "flow.py:wanted", "--main", "--answer", "6")
    assert report["state"] == {"said": [5, 6]}


@pytest.mark.wide
def test_a_runner_is_taken_over(project):
    project.write(
        "bot.py",
        """
        import asyncio
        from trpc_agent_sdk.dsl.graph import GraphAgent, State, StateGraph
        from trpc_agent_sdk.runners import Runner
        from trpc_agent_sdk.sessions import InMemorySessionService
        from trpc_agent_sdk.types import Content, Part

        class Chat(State):
            tier: str
            seen: list

        async def look(state: Chat, ctx):
            return {"seen": [state["user_input"], state["tier"], ctx.user_id, ctx.session.id]}

        async def main():
            graph = StateGraph(Chat)
            graph.add_node("look", look)
            graph.set_entry_point("look")
            graph.set_finish_point("look")
            sessions, who = InMemorySessionService(), {"user_id": "ada", "session_id": "s1"}
            await sessions.create_session(app_name="shop", state={"tier": "gold"}, **who)
            agent = GraphAgent(name="bot", graph=graph.compile())
            runner = Runner(app_name="shop", agent=agent, session_service=sessions)
            message = Content(parts=[Part.from_text(text="hi")])
            async for _ in runner.run_async(new_message=message, **who):
                pass

        asyncio.run(main())
        """,
    )
    report = project.report("run", "bot.py", "--main", status=0)
    assert report["state"]["seen"] == ["hi", "gold", "ada", "s1"]


def test_a_notebook_runs_without_its_magics(project):
    wait = "import asyncio\nif True:\n    !echo hi\nawait asyncio.sleep(0)"
    last = 'text = """\n!kept"""\nawait Run(asking()).astart({"said": text})'
    write_notebook(project, "%pip install x", "%%bash\nls -l", NATIVE, wait, last)
    result = project.run("run", "book.ipynb", "--answer", "2", "--json", status=0)
    assert result.json["state"] == {"said": ["\n!kept", 2]}
    assert "%pip install x (cell 2), %%bash (cell 3) and !echo hi (cell 5)" in result.err


@pytest.mark.long
def test_a_notebook_needs_no_call_and_its_export_loads(project):
    write_notebook(project, MAKE, "graph = saying('cell')")
    assert project.report("run", "book.ipynb")["state"] == {"said": "cell"}
    magic = "get_ipython().run_line_magic('pip', 'install x')\n"
    project.write("book.py", f"{magic}{NATIVE}graph = saying('file')\nRun(graph).start()")
    for words in ((), ("--main",)):
        assert project.report("run", "book.py", *words)["state"] == {"said": "file"}


@pytest.mark.long
@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["x = 1", "x = ("], "book.ipynb cell 3 has a syntax error on line 1"),
        (["1 / 0"], "book.ipynb cell 2 failed while it was loaded: ZeroDivisionError"),
        (["x = 1"], "book.ipynb ended without calling a graph"),
        ("{", "book.ipynb can't be read: it is not valid JSON"),
        ("[]", "book.ipynb can't be read: it has no list of cells"),
    ],
)
def test_a_broken_notebook_is_refused(cells, cause, project):
    if isinstance(cells, str):
        project.write("book.ipynb", cells)
    else:
        write_notebook(project, *cells)
    assert cause in project.report("run", "book.ipynb", status=2)["error"]


@pytest.mark.long
def test_a_script_without_a_call_is_refused(project):
    project.write("flow.py", "import sys\nif __name__ == '__main__':\n sys.exit()")
    assert "ended without calling a graph" in project.refusal("run", "flow.py", "--main")
    assert "give --script" in project.refusal("run", "flow.py")
    assert "takes MODULE:NAME" in project.refusal("run", "flow.py", "--context-from", "flow")
    assert "nothing named x" in project.refusal("run", "flow.py", "--context-from", "flow:x")


@pytest.mark.long
def test_a_call_that_continues_a_thread_needs_an_input(project):
    project.write("shop.py", f"{SHOP}compiled(lambda state: None).invoke(None, config())")
    assert "continues a saved thread" in project.refusal("run", "shop.py", "--main")
    project.run("run", "shop.py", "--main", "--input", "hi", status=0)


def test_a_context_knows_the_targets_package_by_the_same_name(project):
    for name in ("__init__.py", "shop/__init__.py"):
        project.write(f"back-end/{name}", "")
    project.write("back-end/shop/deps.py", "class Deps:\n    pass")
    project.write("back-end/debug.py", "from shop.deps import Deps")
    node = 'lambda state, context: {"said": isinstance(context.data, Deps)}'
    flow = MAKE.replace('lambda state: {"said": value}', node)
    project.write("back-end/shop/flow.py", f"from .deps import Deps\n{flow}graph = saying(None)")
    words = ("run", "shop/flow.py", "--context-from", "debug:Deps")
    report = project.report(*words, cwd=project.folder / "back-end", status=0)
    assert (report["state"], report["not_rewound"]) == ({"said": True}, ["context"])


@pytest.mark.long
def test_a_web_app_points_to_the_recipe(project):
    project.write("web.py", "from starlette.applications import Starlette\napp = Starlette()")
    for target in ("web.py", "web.py:app"):
        assert '"A web app" in docs/loading.md' in project.refusal("run", target)


@pytest.mark.long
def test_a_graph_that_its_own_node_names_is_found(project):
    body = """
    def pick(state):
        return {"seen": list(graph.nodes)}

    builder = StateGraph(Cart).add_node(pick).add_edge(START, "pick")
    graph = builder.compile()
    """
    project.write("flow.py", SHOP + body.replace("\n    ", "\n"))
    project.write("langgraph.JSON", '{"graphs": {"menu": "./flow.py:graph"}}')
    for target in ("flow.py", "langgraph.JSON"):
        assert project.report("run", target)["state"]["seen"] == ["__start__", "pick"]


AGENTS = {
    "openai-agents": """
        from agents import Agent, OpenAIChatCompletionsModel, RunContextWrapper, Runner
        from agents import ModelSettings, RunConfig, function_tool
        from openai import AsyncOpenAI

        async def main():
            @function_tool(needs_approval=True)
            async def price(context: RunContextWrapper[Deps]) -> str:
                return look_up(context.context)

            model = OpenAIChatCompletionsModel("mock-model", AsyncOpenAI())
            agent = Agent[Deps](name="shop", model=model, tools=[price])
            config = RunConfig(model_settings=ModelSettings(temperature=0.25))
            await Runner.run(agent, "How much?", context=deps(), run_config=config)
        """,
    "pydantic-ai": """
        import anyio
        from pydantic_ai import Agent, DeferredToolRequests, RunContext

        async def main():
            agent = Agent("openai-chat:mock-model", deps_type=Deps)

            @agent.tool(requires_approval=True)
            async def price(context: RunContext[Deps]) -> str:
                await anyio.to_thread.run_sync(int)  # Its thread then idles until the script ends.
                return look_up(context.deps)

            options = {"output_type": [str, DeferredToolRequests], "deps": deps()}
            await agent.run("How much?", model_settings={"temperature": 0.25}, **options)
        """,
}
DEPS = """
import asyncio, sqlite3
from dataclasses import dataclass

@dataclass
class Deps:
    prices: sqlite3.Connection
    loop: object

def deps():
    return Deps(sqlite3.connect(":memory:"), asyncio.get_running_loop())

def look_up(deps):
    assert deps.loop is asyncio.get_running_loop()
    return deps.prices.execute("SELECT 'seven'").fetchone()[0]
"""


@pytest.mark.sampled("pydantic")
@pytest.mark.long
@pytest.mark.parametrize("engine", AGENTS)
def test_an_agent_is_taken_over_with_its_live_deps(engine, project, mock_model):
    project.write("shop.py", f"{DEPS}{textwrap.dedent(AGENTS[engine])}\nasyncio.run(main())")
    mock_model.script(call("price"), "It is seven.")
    assert project.report("run", "shop.py", "--main", status=3)["not_rewound"] == ["context"]
    resumed = project.run("resume", "1", "--answer", "approve", "--json")
    assert resumed.json["output"] == "It is seven." and "background" not in resumed.err
    last = mock_model.requests[-1]
    assert last["temperature"] == 0.25
    assert [last["messages"][at]["content"] for at in (0, -1)] == ["How much?", "seven"]


STREAMED_CALLS = {
    "run_streamed": ("openai-agents", "await Runner.run(", "Runner.run_streamed("),
    "run_stream": ("pydantic-ai", "await agent.run(", "async with agent.run_stream("),
    "run_stream_events": ("pydantic-ai", "await agent.run(", "async with agent.run_stream_events("),
}


@pytest.mark.sampled("run_streamed")
@pytest.mark.long
@pytest.mark.parametrize("method", STREAMED_CALLS)
def test_an_agent_streams_if_its_script_does(method, project, mock_model):
    engine, plain, streamed = STREAMED_CALLS[method]
    main = textwrap.dedent(AGENTS[engine]).replace(plain, streamed).rstrip()
    main += ": pass" * streamed.startswith("async with")
    project.write("shop.py", f"{DEPS}{main}\nasyncio.run(main())")
    mock_model.script("It is seven.")
    config = '{"retries": 2}' if engine == "pydantic-ai" else '{"max_turns": 2}'
    report = project.report("run", "shop.py", "--main", "--config", config, status=0)
    assert (report["output"], mock_model.requests[0]["stream"]) == ("It is seven.", True)

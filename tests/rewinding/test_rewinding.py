"""`--rewind` puts a global into the state, where it can be edited and tested."""

import subprocess
import sys

import pytest

from tests.support.controllers import back_to_decision, edit, refused
from tests.support.mock_openai import MockOpenAI, call
from tests.support.policies import set_policy

BOOKS = """
import threading

class Account:
    def __init__(self):
        self.owner, self.payments = "ada", 0

BALANCE = 1000
ENTRIES = []
account = Account()
lock = threading.Lock()

def pay(amount: int) -> dict:
    '''Pay someone.'''
    global BALANCE
    BALANCE -= amount
    ENTRIES.append(lock if amount == 13 else (amount, "out"))
    account.payments += 1
    with open("receipts", "a") as receipts:
        receipts.write("paid\\n")
    return {"left": BALANCE}
"""
NATIVE = """
import operator
from typing import Annotated
from pydantic import BaseModel
from graphdebug import START, Message, Model, StateGraph, interrupt
import books
from books import ENTRIES

class State(BaseModel):
    messages: Annotated[list[Message], operator.add] = []
    seen: list = []

def gate(state):
    interrupt("Pay?")
    return {"seen": [books.BALANCE, len(ENTRIES), books.account.payments]}

graph = StateGraph(State).add_node("gate", gate)
graph.add_agent_node("clerk", model=Model("m"), tools=[books.pay])
graph.add_edge(START, "gate").add_edge("gate", "clerk")
"""
LANGGRAPH = """
from langchain.agents import create_agent
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
import books
from books import ENTRIES

class State(MessagesState):
    seen: list

def gate(state):
    interrupt("Pay?")
    return {"seen": [books.BALANCE, len(ENTRIES), books.account.payments]}

graph = StateGraph(State).add_node("gate", gate)
graph.add_node("clerk", create_agent("openai:m", [books.pay]))
graph = graph.add_edge(START, "gate").add_edge("gate", "clerk").compile()
"""
TRPC = """
import os
from trpc_agent_sdk.dsl.graph import END, START, GraphAgent, State, StateGraph, interrupt
from trpc_agent_sdk.models import OpenAIModel
from trpc_agent_sdk.tools import FunctionTool
import books
from books import ENTRIES

class Sale(State):
    seen: list

async def gate(state):
    interrupt("Pay?")
    return {"seen": [books.BALANCE, len(ENTRIES), books.account.payments]}

model = OpenAIModel(model_name="m", api_key="k", base_url=os.environ["OPENAI_BASE_URL"])
graph = StateGraph(Sale).add_node("gate", gate)
graph.add_llm_node("clerk", model, "Sell.", tools={"pay": FunctionTool(books.pay)})
graph.add_edge(START, "gate").add_edge("gate", "clerk").add_edge("clerk", END)
agent = GraphAgent(name="shop", graph=graph.compile())
"""
OPENAI_AGENTS = """
from agents import Agent, OpenAIChatCompletionsModel, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
import books

set_tracing_disabled(True)
model = OpenAIChatCompletionsModel("m", AsyncOpenAI())
agent = Agent(name="clerk", model=model, tools=[function_tool(books.pay, needs_approval=True)])
"""
PYDANTIC_AI = """
from pydantic_ai import Agent, Tool
import books

agent = Agent("openai-chat:m", tools=[Tool(books.pay, requires_approval=True)])
"""
NAMES = ("books.BALANCE", "books.ENTRIES", "books.account")
PAID = {"BALANCE": 500, "ENTRIES": [[500, "out"]], "account": {"owner": "ada", "payments": 1}}
YES = {"ok": True}
long = pytest.mark.long


def clerk(request):
    last = request["messages"][-1]
    return "Paid." if last["role"] == "tool" else call("pay", amount=int(last["content"]))


@pytest.fixture(autouse=True)
def shop(project, monkeypatch):
    project.write("books.py", BOOKS)
    project.write("shop.py", NATIVE)
    with MockOpenAI() as mock:
        mock.respond, mock.models, mock.key = clerk, {"m"}, None
        for name, value in mock.environment.items():
            monkeypatch.setenv(name, value)
        yield


@pytest.fixture
def start(open_controller):
    """Returns a controller whose first branch has paid."""

    async def start(names=NAMES, amount="500"):
        controller = await open_controller("shop.py", rewound=names)
        await controller.start(amount)
        await controller.run()
        await answer(controller)
        return controller

    return start


async def answer(controller):
    await controller.answer(controller.waiting().id, YES)
    return await controller.run()


@pytest.mark.sampled("langgraph")
@pytest.mark.parametrize(
    "source",
    [NATIVE, pytest.param(LANGGRAPH, marks=long), pytest.param(TRPC, marks=long)],
    ids=["native", "langgraph", "trpc"],
)
async def test_globals_are_rewound_redone_and_edited(project, start, source):
    project.write("shop.py", source)
    controller = await start()
    assert controller.head.state["globals"] == {"books": PAID}

    set_policy(controller, dry_run=True)
    await back_to_decision(controller, 1)
    await answer(controller)
    assert controller.head.state["seen"] == [1000, 0, 0]
    assert controller.head.state["globals"] == {"books": PAID}
    assert (project.folder / "receipts").read_text() == "paid\n"

    await back_to_decision(controller, 1)
    await edit(controller, "globals.books.BALANCE=600")
    await controller.run()
    await answer(controller)
    assert (project.folder / "receipts").read_text() == "paid\n"
    assert controller.head.state["globals"] == {"books": PAID | {"BALANCE": 100}}


@pytest.mark.wide
@long
@pytest.mark.parametrize("source", [OPENAI_AGENTS, PYDANTIC_AI], ids=["openai", "pydantic"])
def test_each_new_worker_of_an_agent_has_its_branch_s_globals(project, source):
    def balance_after(*words):
        return project.report(*words, "--yes", status=0)["state"]["globals"]["books"]["BALANCE"]

    project.write("shop.py", source)
    options = ("--rewind", "books.BALANCE", "--input", "500", "--answer", "approve")
    assert balance_after("run", "shop.py", *options) == 500
    assert balance_after("resume", "1.1", "--input", "300", "--answer", "approve") == 200
    assert balance_after("replay", "1.1", "--decision", "2", "--answer", "reject") == 500


@pytest.mark.sampled("langgraph")
@pytest.mark.parametrize(
    "source",
    [NATIVE, pytest.param(LANGGRAPH, marks=long), pytest.param(TRPC, marks=long)],
    ids=["native", "langgraph", "trpc"],
)
async def test_globals_with_no_name_are_rewound_too(project, start, source):
    project.write("shop.py", source)
    controller = await start(["books.account.payments"])
    set_policy(controller, dry_run=True)
    await back_to_decision(controller, 1)
    await answer(controller)
    assert controller.head.state["seen"] == [1000, 0, 0]
    assert controller.head.state["globals"] == {"books": {"account": {"payments": 1}}}
    assert controller.head.globals == {"books": PAID}


@long
async def test_a_step_fails_if_it_makes_a_global_unstorable(start):
    controller = await start(amount="13")
    assert "can't store books.ENTRIES, as it holds a _thread.lock" in str(
        controller.head.checkpoint.failure
    )
    assert controller.head.state["globals"]["books"]["BALANCE"] == 1000


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("BALANCE", "takes MODULE.NAME"),
        ("os.environ", "none of the program's own modules, which are shop and books"),
        pytest.param("books.BALANSE", "no variable BALANSE. It has BALANCE, ENTRIES", marks=long),
        pytest.param("boks.BALANCE", "none of the program's own modules", marks=long),
        pytest.param("books.pay", "is code, not data", marks=long),
        pytest.param("books.lock", "can't store books.lock", marks=long),
        pytest.param("books.threading.TIMEOUT_MAX", "no variable TIMEOUT_MAX", marks=long),
    ],
)
async def test_a_bad_name_is_refused(start, name, error):
    with refused(error):
        await start([name])


@pytest.mark.wide
def test_later_commands_keep_the_names(project):
    options = [f"--rewind={name}" for name in NAMES]
    project.run("run", "shop.py", "--input", '"500"', "--answer", "true", *options, status=0)
    report = project.report("resume", "1.1", "--input", '"200"', "--answer", "true", status=0)
    assert report["state"]["seen"] == [500, 1, 1]
    report = project.report("replay", "1.1", "--decision", "2", "--answer", "false", "--yes")
    assert (report["state"]["globals"]["books"]["BALANCE"], report["warnings"]) == (300, [])
    project.run("check", status=0)

    project.run("export", "1.1", "--dry-run", "-o", "test_shop.py", status=0)
    assert "books.BALANCE" in (project.folder / "test_shop.py").read_text()
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project.folder, check=True)
    assert (project.folder / "receipts").read_text().count("paid") == 3


@long
def test_a_script_under_main_goes_by_its_own_name(project):
    source = """
        from pydantic import BaseModel
        from graphdebug import START, Run, StateGraph

        class State(BaseModel):
            seen: int = 0

        COUNT = 0

        def count(state):
            global COUNT
            COUNT += 1

        if __name__ == "__main__":
            Run(StateGraph(State).add_node("count", count).add_edge(START, "count")).start()
        """
    project.write("script.py", source)
    report = project.report("run", "script.py", "--main", "--rewind", "script.COUNT", status=0)
    assert report["state"]["globals"] == {"script": {"COUNT": 1}}

"""A dry run stops each kind of write, with the kernel's guard and, for most, without it."""

import contextlib
import sqlite3
import sys

import pytest

from tests.support.policies import options_with, set_policy

KINDS = [
    *(f"{kind}-{when}" for kind in ("file", "sqlite", "duckdb") for when in ("new", "open")),
    *(f"{kind}-{when}" for kind in ("psycopg2", "pymysql", "grpc") for when in ("new", "open")),
    *("process-new", "arrow-new", "asyncpg-open", "uvloop-open", "redis-open", "pymongo-open"),
    "shared_memory-open",
]
GET_OUT = {"kernel": ["shared_memory-open"], "portable": ["shared_memory-open", "arrow-new"]}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the kernel's guard needs Linux")


@pytest.fixture
def has_arrived(request, project):
    """Prepares the world for one kind, and returns a function that looks for its write there."""
    kind, fixture = request.node.callspec.params["kind"].partition("-")[0], request.getfixturevalue
    if kind in ("psycopg2", "asyncpg", "uvloop"):
        fixture("postgres")("CREATE TABLE paid (n int)")
        return lambda: fixture("postgres")("SELECT * FROM paid")
    if kind in ("sqlite", "duckdb"):
        driver, name = (sqlite3, "db") if kind == "sqlite" else (pytest.importorskip(kind), kind)

        def rows(statement="SELECT * FROM paid"):
            with contextlib.closing(driver.connect(project.folder / f"shop.{name}")) as shop:
                return shop.execute(statement).fetchall()

        rows("CREATE TABLE paid (n int)")
        return rows
    looks = {
        "pymysql": lambda: fixture("mysql")(),
        "redis": lambda: fixture("redis").get("paid"),
        "pymongo": lambda: fixture("mongo").count_documents({}),
        "grpc": lambda: fixture("grpc_ledger").exists(),
    }
    ledger = project.write("ledger.txt", "0000")
    look = looks.get(kind, lambda: ledger.read_bytes() != b"0000")
    assert not look()
    return look


@pytest.mark.long
@pytest.mark.sampled("kernel-arrow", "portable")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("guard", [pytest.param("kernel", marks=on_linux), "portable"])
def test_a_dry_run_stops_it(guard, kind, project, program, has_arrived, monkeypatch):
    monkeypatch.setenv("KIND", kind)
    monkeypatch.setenv("GRAPHDEBUG_KERNEL_GUARD", "1" if guard == "kernel" else "0")
    report = project.report("run", program("kinds.py"), "--input", "{}", "--dry-run")
    assert report["guard"] == guard
    assert bool(has_arrived()) == (report["held"] is None) == (kind in GET_OUT[guard]), report
    if guard == "kernel" and report["held"]:
        project.run("resume", "last", "--allow", report["held"]["node"], status=0)
        assert has_arrived()


C_WRITES = """
import ctypes
import os

from pydantic import BaseModel

from graphdebug import START, StateGraph

libc = ctypes.CDLL(None)
LEDGER = os.open("ledger.txt", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


class State(BaseModel):
    how: str
    no_new_privs: int = -1


def pay(state: State) -> dict:
    if state.how == "write":
        libc.write(LEDGER, b"paid\\n", 5)
    elif state.how == "system":
        libc.system(b"echo paid >> ledger.txt")
    elif state.how == "unlink":
        libc.unlink(b"ledger.txt")
    return {"no_new_privs": libc.prctl(39, 0, 0, 0, 0)}


graph = StateGraph(State).add_node("pay", pay).add_edge(START, "pay")
"""


@on_linux
@pytest.mark.parametrize("how", ["write", "system", "unlink"])
def test_the_kernel_holds_what_c_does_by_itself(how, project):
    project.write("flow.py", C_WRITES)
    report = project.report("run", "flow.py", "--input", f'{{"how": "{how}"}}', "--dry-run")
    assert report["held"]["node"] == "pay"
    assert report["held"]["effect"] == ("process /bin/sh" if how == "system" else "file ledger.txt")
    assert (project.folder / "ledger.txt").read_text() == ""


TWO_STEPS_FIRST = """
graph.add_node("one", lambda _: {}).add_node("two", lambda _: {})
graph.add_edge(START, "one").add_edge("one", "two").add_edge("two", "pay")
"""


@on_linux
async def test_a_dry_run_that_is_turned_on_between_two_steps_holds_c(project, open_controller):
    project.write("flow.py", C_WRITES.replace('.add_edge(START, "pay")', TWO_STEPS_FIRST))
    controller = await open_controller("flow.py", options_with())
    await controller.start({"how": "write"})
    await controller.run(1)
    set_policy(controller, dry_run=True)
    await controller.run()
    assert (project.folder / "ledger.txt").read_text() == ""
    assert controller.head.checkpoint.held.effect == "file ledger.txt"


@on_linux
async def test_a_live_branch_has_no_filter_even_after_a_replay(project, open_controller):
    project.write("flow.py", C_WRITES)
    controller = await open_controller("flow.py", options_with())
    await controller.start({"how": "nothing"})
    await controller.seek(1, 0, fork=True)
    await controller.run()
    assert controller.head.state["no_new_privs"] == 1
    await controller.seek(1)
    await controller.run()
    assert (controller.head.state["no_new_privs"], controller.head.checkpoint.guard) == (0, None)


def test_the_heading_says_when_the_portable_guard_is_alone(project, monkeypatch):
    monkeypatch.setenv("GRAPHDEBUG_KERNEL_GUARD", "0")
    assert "portable guard only" not in project.run("run", "approval").out
    assert "portable guard only" in project.run("run", "approval", "--dry-run").out

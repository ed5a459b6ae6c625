"""Each kind of write is seen and held, and each HTTP library's replies are recorded."""

import pytest

from tests.importing.postgres import find_binaries, running_server
from tests.support.controllers import listed_calls
from tests.support.policies import options_with, set_policy

FLOW = """
import asyncio, concurrent.futures, os, socket, sqlite3, subprocess, urllib.request
from contextlib import suppress

from pydantic import BaseModel

from graphdebug import START, StateGraph

db = sqlite3.connect("books.db", check_same_thread=False, isolation_level=None)
db.execute("create table if not exists t(n)")
URL = os.environ["OPENAI_BASE_URL"][:-3] + "/search?q=pens&api_key=k3y-0123456789abcdef"

class State(BaseModel):
    code: str
    got: str = ""

async def with_aiosqlite():
    import aiosqlite
    async with aiosqlite.connect("books.db") as connection:
        await connection.execute("delete from t")

async def with_aiohttp():
    import aiohttp
    async with aiohttp.ClientSession() as session, session.get(URL) as reply:
        return await reply.text()

def act(state):
    with suppress(Exception):
        return {"got": str(eval(state.code))}

graph = StateGraph(State).add_node("act", act).add_edge(START, "act")
"""
WRITES = {
    "db.execute('INSERT INTO t VALUES (1)')": "database books.db: INSERT INTO t VALUES (1)",
    "db.cursor().executemany('replace into t values (?)', [[1]])": "database books.db: replace",
    "db.execute('with x as (select 1) delete from t')": "database books.db: with x",
    "db.executescript('select 1; /* now */ drop table t')": "database books.db: select 1",
    "asyncio.run(with_aiosqlite())": "database books.db: delete from t",
    "sqlite3.connect('books.db', 5, 0, None, True, sqlite3.Connection).execute('drop table t')": (
        "database books.db: drop"
    ),
    "sqlite3.connect('new.db').execute('create table t(n)')": "database new.db: create",
    "urllib.request.urlopen(URL, b'{}')": "request POST http://127.0.0.1",
    "subprocess.run(['touch', 'new.txt'])": "process touch new.txt",
    "socket.create_connection(URL.split('/')[2].split(':'))": "connection 127.0.0.1",
    "concurrent.futures.ThreadPoolExecutor().submit(open, 'new.txt', 'w').result()": "file new.txt",
}
READS = (
    "db.execute(\"select replace('drop', 'd', ''), '; delete' from t\").fetchall()",
    "sqlite3.connect(':memory:').execute('create table t(n)').fetchall()",
    "urllib.request.urlopen(URL).read()",
)
FETCHES = (
    "urllib.request.urlopen(URL).read().decode()",
    "urllib.request.urlopen(URL, b'{}').read().decode()",
    "__import__('httpx').get(URL).text",
    "__import__('requests').post(URL, json={'q': 1}).text",
    "asyncio.run(with_aiohttp())",
)


async def turn(controller, code):
    """Runs `code` on a new branch from the end of a first turn that does nothing."""
    if not controller.has_started:
        await controller.start({"code": "0"})
        await controller.run()
    await controller.seek(1, 1, fork=True)
    await controller.start({"code": code})
    await controller.run()
    return controller.head


async def test_each_kind_of_write_is_held_and_reading_is_not(project, mock_model, open_controller):
    project.write("flow.py", FLOW)
    controller = await open_controller("flow.py", options_with(dry_run=True))

    for code, effect in WRITES.items():
        held = (await turn(controller, code)).checkpoint.held
        assert held and held.effect.startswith(effect), code
    assert (list(project.folder.glob("new.*")), mock_model.visits) == ([], [])
    for code in READS:
        assert (await turn(controller, code)).state["got"] in ("[]", "b'ok'"), code


@pytest.mark.long
@pytest.mark.parametrize("compress", [False, True])
async def test_only_offline_and_dry_runs_use_http_replies(
    project, mock_model, open_controller, compress
):
    project.write("flow.py", FLOW)
    mock_model.compress, fetches = compress, FETCHES[2 * compress :]
    live = await open_controller("flow.py")
    for code in fetches * 2:
        assert (await turn(live, code)).state["got"] == "ok", code
    assert len(mock_model.visits) == 2 * len(fetches)

    offline = await open_controller("1.1", options_with(offline=True, yes=True))
    for code in fetches:
        assert (await turn(offline, code)).state["got"] == "ok", code
        [made] = await listed_calls(offline)
        assert (made.type, made.source) == ("http", "recorded")
    assert len(mock_model.visits) == 2 * len(fetches)
    assert b"k3y-" not in b"".join(
        f.read_bytes() for f in project.database.parent.glob("runs.db*") if f.is_file()
    )


@pytest.mark.long
async def test_a_write_through_psycopg_is_held(project, mock_model, open_controller):
    if (binaries := find_binaries()) is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    with running_server(binaries) as server:
        opening = (
            f"import psycopg\npg = psycopg.connect({server.url('postgres')!r}, autocommit=True)\n"
        )
        project.write("flow.py", f"{opening}pg.execute('create table t(n int)')\n{FLOW}")
        controller = await open_controller("flow.py", options_with(dry_run=True))

        for code in (
            "pg.execute(psycopg.sql.SQL('insert into t values (1)'))",
            "pg.cursor().copy('copy t from stdin')",
            "pg.execute('select 1 as n into u')",
            "pg.execute('explain analyze update t set n = 2')",
        ):
            assert (await turn(controller, code)).checkpoint.held.effect.startswith(
                "database postgres"
            )
        count = await turn(controller, "pg.execute('select count(*) from t').fetchone()")
        assert count.state["got"] == "(0,)"


@pytest.mark.long
async def test_a_result_that_cannot_be_stored_is_made_again_without_its_write(
    project, open_controller
):
    project.write(
        "flow.py",
        """
        import threading
        from typing import TypedDict

        from langchain_core.tools import tool
        from langgraph.graph import START, StateGraph

        @tool
        def lock_door():
            "Lock it."
            open("door", "a").write("x")
            return threading.Lock()

        class State(TypedDict):
            locked: bool

        graph = StateGraph(State).add_node("act", lambda _: {"locked": bool(lock_door.invoke({}))})
        graph.add_edge(START, "act")
        """,
    )
    controller = await open_controller("flow.py")
    await controller.start({})
    assert (await controller.run()).reason == "done"

    set_policy(controller, dry_run=True)
    await controller.seek(1, 0)
    await controller.run()
    assert (controller.head.checkpoint.status, controller.head.state) == ("done", {"locked": True})
    assert (project.folder / "door").read_text() == "x"

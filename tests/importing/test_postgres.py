"""Importing from a real PostgreSQL server, as a role that may only read."""

import runpy
import uuid

import pytest

from tests.importing.checks import check_both_threads, check_finding, finish, replay_each_script
from tests.importing.flows import CHAT, REFUND
from tests.importing.postgres import find_binaries, free_port, running_server
from tests.importing.service import FOLDER, serve_case
from tests.langgraph_engine.cases import EXPECTED

psycopg = pytest.importorskip("psycopg", reason="install the extra `postgres`")
savers = pytest.importorskip("langgraph.checkpoint.postgres.aio")

PASSWORD = "reader-pw-93ab"
long = pytest.mark.long


@pytest.fixture(scope="module")
def server():
    binaries = find_binaries()
    if binaries is None:
        pytest.skip("PostgreSQL's initdb is not installed. On Debian: apt-get install postgresql")
    with running_server(binaries) as running:
        execute(running.url("postgres"), f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'")
        execute(running.url("postgres"), f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
        yield running


def execute(url: str, statement: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


@pytest.fixture
def serve(server, load_case):
    """Fills a database with a case's threads, and gives the reader's URL."""

    async def served(name: str, database: str) -> str:
        execute(server.url("postgres"), f"CREATE DATABASE {database}")
        async with savers.AsyncPostgresSaver.from_conn_string(server.url(database)) as saver:
            await saver.setup()
            await serve_case(load_case(name), saver)
        tables = "checkpoints, checkpoint_blobs, checkpoint_writes"
        execute(server.url(database), f"GRANT SELECT ON {tables} TO reader")
        return server.url(database, "reader", PASSWORD)

    return served


@pytest.mark.long
async def test_one_thread_resumes_one_replays_and_no_password_is_kept(project, serve):
    url = await serve("route", "shop")
    listed = project.run("import", FOLDER / "route.py", "--from", url, status=0)
    assert [line.split()[:2] for line in listed.out.splitlines()[:2]] == [
        ["paused-0", "paused"],
        ["finished", "done"],
    ]
    check_both_threads(project, url)
    assert PASSWORD not in listed.out + listed.err + project.run("show", "1", status=0).out
    stored = b"".join(file.read_bytes() for file in project.database.parent.iterdir())
    assert (b"shop at 127.0.0.1" in stored, PASSWORD.encode() in stored) == (True, False)


@pytest.mark.wide
def test_threads_are_found(project, server):
    from langgraph.checkpoint.postgres import PostgresSaver

    execute(server.url("postgres"), "CREATE DATABASE chats")
    graph = runpy.run_path(str(project.write("flow.py", CHAT)))["graph"]
    with PostgresSaver.from_conn_string(server.url("chats")) as saver:
        saver.setup()
        check_finding(project, graph.copy({"checkpointer": saver}), server.url("chats"))


@pytest.mark.wide
@long
@pytest.mark.parametrize("name", ["nested", "rich_state", "delta_channel", "tool_node"])
async def test_harder_cases(name, serve, imported, trace):
    url, target = await serve(name, name), str(FOLDER / f"{name}.py")
    await finish(await imported("paused-0", target, url), EXPECTED[name]["scripts"][0], 0, trace)
    await replay_each_script(await imported("finished", target, url), name, trace)


@pytest.mark.sampled("host=", "postgresql+psycopg")
@pytest.mark.long
@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://reader:{password}@127.0.0.1:{closed}/a", "can't reach a at 127.0.0.1"),
        *(
            pytest.param(*each, marks=long)
            for each in [
                ("host=127.0.0.1 port={closed} password={password}", "Connection refused"),
                ("postgresql://reader:{password}x@{server}/postgres", "authentication failed"),
                ("postgresql://reader:{password}@{server}/none", '"none" does not exist'),
                ("postgresql+psycopg://reader:{password}@{server}/postgres", "not a LangGraph"),
                ("postgresql://reader:a@{password}@{server}/postgres", "percent-encoded"),
                ("postgresql://reader:%{password}@{server}/postgres", "percent-encoded"),
            ]
        ),
    ],
)
def test_a_server_that_cannot_be_read(address, cause, server, project):
    project.write("flow.py", REFUND)
    url = address.format(password=PASSWORD, closed=free_port(), server=f"127.0.0.1:{server.port}")
    message = project.refusal("import", "flow.py", "--from", url)
    assert cause in message
    assert PASSWORD not in message


@long
async def test_a_role_that_may_not_read(server, serve, project):
    await serve("route", "private")
    url = server.url("private", "guest", PASSWORD)
    assert "needs SELECT on" in project.refusal("import", FOLDER / "route.py", "--from", url)


@long
async def test_the_password_may_come_from_the_environment(server, serve, project, monkeypatch):
    await serve("route", "quiet")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    url = f"postgresql://reader@127.0.0.1:{server.port}/quiet"
    threads = project.report("import", FOLDER / "route.py", "--from", url, status=0)
    assert [each["status"] for each in threads] == ["paused", "done"]


@pytest.mark.wide
async def test_a_servers_uuid_columns_and_a_shallow_saver(server, project):
    project.write("flow.py", REFUND)
    flow, thread = runpy.run_path(project.folder / "flow.py"), str(uuid.uuid4())
    for name in ("uuids", "shallow"):
        execute(server.url("postgres"), f"CREATE DATABASE {name}")
    async with savers.AsyncPostgresSaver.from_conn_string(server.url("uuids")) as saver:
        await saver.setup()
        graph = flow["graph"].copy({"checkpointer": saver})
        await graph.ainvoke({"amount": 900}, {"configurable": {"thread_id": thread}})
    columns = {
        "checkpoints": ("thread_id", "checkpoint_id", "parent_checkpoint_id"),
        "checkpoint_blobs": ("thread_id",),
        "checkpoint_writes": ("thread_id", "checkpoint_id", "task_id"),
    }
    for table, names in columns.items():
        changes = ", ".join(f"ALTER {name} TYPE uuid USING {name}::uuid" for name in names)
        execute(server.url("uuids"), f"ALTER TABLE {table} {changes}")
    source = ("import", "flow.py", "--from", server.url("uuids"))
    [listed] = project.report(*source, status=0)
    assert (listed["thread"], listed["status"]) == (thread, "paused")
    assert project.report(*source, "--thread", thread, status=0)["status"] == "paused"
    assert "its ids are UUIDs" in project.refusal(*source, "--thread", "order-17")
    with pytest.deprecated_call():
        async with savers.AsyncShallowPostgresSaver.from_conn_string(
            server.url("shallow")
        ) as saver:
            await saver.setup()
    refusal = project.refusal("import", "flow.py", "--from", server.url("shallow"))
    assert "ShallowPostgresSaver" in refusal

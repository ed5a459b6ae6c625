"""`graphdebug import`, on a SQLite file."""

import contextlib
import shutil
import sqlite3

import pytest
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from tests.importing.checks import check_both_threads
from tests.importing.flows import REFUND, refund
from tests.importing.service import serve_case


def contents(folder) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.wide
async def test_one_thread_resumes_one_replays_and_the_file_is_unchanged(project, source, load_case):
    async with AsyncSqliteSaver.from_conn_string(str(source)) as saver:
        await serve_case(load_case("route"), saver)
    before = contents(source.parent)
    check_both_threads(project, source)
    assert contents(source.parent) == before


@pytest.mark.long
def test_the_list_has_paused_threads_first_and_comes_in_pages(project, deploy, source):
    graph = deploy(REFUND)
    refund(graph, "waits", amount=7)
    refund(graph, "old", "yes")
    with pytest.raises(ValueError, match="negative"):
        refund(graph, "broke", "yes", amount=-1)
    first = project.run("import", "flow.py", "--from", source, "--limit", 2, "--json", status=0)
    assert [(each["thread"], each["status"], each["next"]) for each in first.json] == [
        ("waits", "paused", ["gate"]),
        ("broke", "failed", ["pay"]),
    ]
    assert (first.json[0]["payloads"], "--page 2" in first.err) == ([{"amount": 7}], True)
    last = project.run("import", "flow.py", "--from", source, "--limit", 2, "--page", 2, status=0)
    assert (last.out.split()[:2], "--page" in last.err) == (["old", "done"], False)
    assert not project.database.exists()


@pytest.mark.long
def test_a_list_reads_only_its_own_page(project, deploy, source):
    graph = deploy(REFUND)
    refund(graph, "waits")
    with contextlib.closing(sqlite3.connect(source)) as connection, connection:
        rows = ((f"bulk-{n}", f"0{n}", b"\xc1") for n in range(50_000))
        connection.executemany(
            "INSERT INTO checkpoints (thread_id, checkpoint_id, type, checkpoint)"
            " VALUES (?, ?, 'msgpack', ?)",
            rows,
        )
    waits, damaged = project.report("import", "flow.py", "--from", source, "--limit", 2, status=0)
    assert (waits["thread"], waits["problem"]) == ("waits", None)
    assert "damaged" in damaged["problem"]


@pytest.mark.long
async def test_a_database_in_use_is_read_with_its_log_and_not_written(deploy, source, imported):
    graph = deploy(REFUND)
    refund(graph, "waits")
    files = [source, source.with_name(f"{source.name}-wal")]
    before = [file.read_bytes() for file in files]
    with contextlib.closing(sqlite3.connect(source, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM checkpoints")
        controller = await imported("waits")
        writer.execute("ROLLBACK")
    assert controller.waiting().payload == {"amount": 5}
    assert [file.read_bytes() for file in files] == before

    # The run needs the database no more.
    shutil.rmtree(source.parent)
    await controller.answer(controller.waiting().id, "yes")
    await controller.run()
    assert controller.head.state["log"] == ["priced", "yes", "paid 5 on a receipt for 5"]

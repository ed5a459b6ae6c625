"""Writes that look like something else are held too, and a hold never hangs."""

import sys

import pytest

pytestmark = pytest.mark.long


def again_and_check(project):
    """Returns the exit status of a dry replay, and the verdict of a check."""
    status = project.run("replay", "1.1", "--step", 0, "--dry-run").status
    return status, project.report("check", "1.1")["branches"][0]["verdict"]


@pytest.mark.sampled("function", "redis")
@pytest.mark.parametrize(
    "via", ["file", "redis", "pymysql", "psycopg2", "function", "duckdb", "grpc", "arrow"]
)
def test_it_is_written_once(via, project, case, request, payments):
    fixture, report = request.getfixturevalue, project.folder / "report.parquet"
    if via in ("psycopg2", "function"):
        fixture("postgres")(
            "CREATE TABLE paid (n int); CREATE FUNCTION refund(int) RETURNS int"
            " AS 'INSERT INTO paid VALUES ($1) RETURNING n' LANGUAGE sql"
        )
    for name in {"redis": ["redis"], "pymysql": ["mysql"], "grpc": ["grpc_ledger"]}.get(via, ()):
        fixture(name)

    def in_duckdb():
        with pytest.importorskip("duckdb").connect(project.folder / "shop.duckdb") as shop:
            return len(shop.execute("SELECT * FROM paid").fetchall())

    count = {
        "file": payments,
        "redis": lambda: int(fixture("redis").get("paid")),
        "pymysql": lambda: fixture("mysql")(),
        "duckdb": in_duckdb,
        "grpc": lambda: len(fixture("grpc_ledger").read_text().split()),
        "arrow": lambda: 1 + (report.stat().st_mtime_ns != written),
    }.get(via, lambda: len(fixture("postgres")("SELECT * FROM paid")))
    project.run("run", case("unseen_writes.py"), "--input", f'{{"via": "{via}"}}', status=0)
    written = report.exists() and report.stat().st_mtime_ns
    # A live run does not see what Arrow does, so nothing can stand in for that.
    assert again_and_check(project) == ((3, "held") if via == "arrow" else (0, "same"))
    assert count() == 1


@pytest.mark.wide
def test_a_pool_that_a_factory_opened(project, case, postgres):
    postgres("CREATE TABLE paid (n int)")
    name = case("asyncpg_pool.py")
    project.run("run", f"{name}:graph", "--input", '{"amount": 40}', status=0)
    assert again_and_check(project) == (0, "same")
    assert postgres("SELECT * FROM paid") == [(40,)]


@pytest.mark.parametrize(
    ("name", "given"),
    [("writes_that_look_safe.py", '{"via": "class"}'), ("reused_cursor.py", "{}")],
)
def test_every_way_into_sqlite_is_watched(name, given, project, case):
    held = project.report("run", case(name), "--input", given, "--dry-run", status=3)["held"]
    assert held["effect"].startswith("database ")
    assert not (project.folder / "shop.db").exists()


@pytest.mark.parametrize("how", ["identifier", "prepared", "unquoted", "template"])
def test_a_statement_that_is_not_known_to_read(how, project, case, postgres, monkeypatch):
    if how == "template" and sys.version_info < (3, 14):
        pytest.skip("template strings need Python 3.14")
    monkeypatch.setenv("PGURL", postgres.url)
    given = f'{{"how": "{how}"}}'
    assert project.report("run", case("quoted_copy.py"), "--input", given, "--dry-run")["held"]


def test_a_thread_that_began_at_import(project, case, ledger_server):
    project.run("run", case("writes_that_look_safe.py"), "--input", '{"via": "queued"}', status=0)
    assert project.report("replay", "1.1", "--step", 0, status=3)["held"]["node"] == "pay"
    assert len(ledger_server()) == 1
    project.run("resume", "last", "--allow", "pay", status=0)
    assert len(ledger_server()) == 2


def test_a_task_of_a_library(project, case, postgres):
    target = f"{case('postgres_store.py')}:graph"
    project.run("run", target, "--input", '{"text": "a"}', "--dry-run", status=3)
    assert postgres("SELECT value FROM store") == []
    project.run("resume", "last", "--allow", "remember", status=0)
    assert postgres("SELECT value FROM store") == [({"text": "a"},)]


def test_code_that_waits_for_its_held_thread(project, payments):
    project.write(
        "flow.py",
        """
        import threading
        from pathlib import Path

        from pydantic import BaseModel

        from graphdebug import START, StateGraph


        class State(BaseModel):
            pass


        def pay(state):
            paid = threading.Event()
            write = Path("ledger.txt").write_text
            threading.Thread(target=lambda: [write("1"), paid.set()]).start()
            paid.wait()


        graph = StateGraph(State).add_node("pay", pay).add_edge(START, "pay")
        """,
    )
    project.run("run", "flow.py", "--input", "{}", "--dry-run", status=3)
    assert payments() == 0


def test_approving_a_hosted_tool_is_a_write(case, python):
    assert "== replay: exit 3, payments []" in python(case("hosted_mcp.py"))[1]


def test_a_redirect_is_recorded(case, python):
    assert "== pytest -q: exit 0, 1 payments" in python(case("httpx_redirect.py"))[1]


@pytest.mark.wide
def test_a_post_is_a_model_call_only_if_that_is_sure(case, python):
    assert python(case("posts_let_through.py"))[1].count("exit 3 held") == 4

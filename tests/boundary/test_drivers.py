"""Each driver gives the same under graphdebug as without it, live and replayed."""

import json
import re

import pytest

from graphdebug.core.sql import parameter_names, read_statement

DIALECTS = [f"postgresql+{name}" for name in ("psycopg", "psycopg2", "asyncpg")]
DIALECTS += ["sqlite", "sqlite+aiosqlite"]
DRIVERS = ["sqlite", "psycopg", "async_psycopg", "psycopg2", "asyncpg"]
DRIVERS += [f"alchemy-{dialect}" for dialect in DIALECTS]


@pytest.mark.long
@pytest.mark.sampled("1-sqlite", "1-psycopg", "1-asyncpg", "1-alchemy-postgresql+psycopg2")
@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("seed", [1, 2])
def test_random_statements(seed, driver, project, program, postgres, python, monkeypatch):
    monkeypatch.setenv("DRIVER", driver)
    monkeypatch.setenv("SEED", str(seed))
    name = program("statements.py")
    postgres(f"ALTER DATABASE {postgres.url.rpartition('/')[2]} SET log_statement = 'all'")

    def watched(run):
        """Returns the output of a run on an empty database, and the statements that it sent."""
        postgres("DROP TABLE IF EXISTS things")
        (project.folder / "shop.db").unlink(missing_ok=True)
        start = postgres.server.log.stat().st_size
        out, printed = run()
        logged = postgres.server.log.read_bytes()[start:].decode()
        sent = re.findall(r"(?:statement|execute [^:]*|parameters): (.*)", logged)
        return out, sent + re.findall("SENT (.*)", printed)

    def plain():
        status, output = python(name)
        assert status == 0, output
        return json.loads(output.splitlines()[-1]), output

    def live():
        result = project.run("run", name, "--input", "{}", "--json", status=0)
        return result.json["state"], result.err

    expected, sent = watched(plain)
    assert (len(sent) > 60) or driver.startswith("alchemy-sqlite")
    assert watched(live) == (expected, sent)

    start = postgres.server.log.stat().st_size
    assert project.report("replay", "1.1", "--step", 0, status=0)["state"] == expected
    assert not re.search(
        rb"(statement|execute [^:]*): .*things", postgres.server.log.read_bytes()[start:]
    )
    assert project.report("check", "1.1")["branches"][0]["verdict"] == "same"


MANY_READS = """
import os

import psycopg
from pydantic import BaseModel

from graphdebug import START, StateGraph

shop = psycopg.connect(os.environ["PG"], autocommit=True)


class State(BaseModel):
    seen: list = []


def count(state):
    seen, given = [], [0]
    for number in range(250):
        given[0] = number - 240
        if number == 120:
            shop.execute("UPDATE stock SET n = n + 1")
        try:
            seen += shop.execute("SELECT n, 1000 / %s FROM stock", given).fetchone()
        except psycopg.errors.DivisionByZero as error:
            seen.append(error.sqlstate)
    for tenant in "ab":
        query = "SELECT 'sk-' || md5(%s) AS api_key"
        print(shop.execute(query, [tenant]).fetchone()[0], flush=True)
    return {"seen": seen}


graph = StateGraph(State).add_node("count", count).add_edge(START, "count")
"""


def test_a_statement_that_is_repeated_is_recorded_each_time_and_in_order(project, postgres):
    postgres("CREATE TABLE stock AS SELECT 1 AS n")
    project.write("flow.py", MANY_READS)
    live = project.run("run", "flow.py", "--input", "{}", "--json", status=0)
    assert "22012" in live.json["state"]["seen"] and "sk-" not in live.err
    calls = project.report("calls", "1.1")
    assert (len(calls), [each["number"] for each in calls if each["writes"]]) == (253, [121])

    postgres("DROP TABLE stock")
    assert project.report("replay", "1.1", "--step", 0, status=0)["state"] == live.json["state"]


READS_AND_A_WRITE = """
import os

import pymysql
import redis
from pydantic import BaseModel

from graphdebug import START, StateGraph

FEE = 1
GREETING = "hello"


class State(BaseModel):
    said: str = ""


def read(state):
    cache = redis.Redis(unix_socket_path=os.environ["REDIS"])
    with pymysql.connect(unix_socket=os.environ["MYSQL"], user="root", database="shop") as shop:
        shop.cursor().execute("SELECT count(*) FROM paid WHERE 'it\\\\'s' = %s", ["pay(1)"])
    return {"said": f"{GREETING} {cache.pipeline().get('a').hgetall('b').execute()}"}


def fee():
    return FEE


def pay(state):
    redis.Redis(unix_socket_path=os.environ["REDIS"]).pipeline().incr("paid", fee()).execute()


graph = StateGraph(State).add_node("pay", pay).add_node("read", read)
graph.add_edge(START, "pay").add_edge("pay", "read")
"""


@pytest.mark.long
def test_a_result_stands_in_only_while_its_own_code_is_unchanged(project, redis, mysql, edit):
    project.write("flow.py", READS_AND_A_WRITE)
    project.run("run", "flow.py", "--input", "{}", status=0)
    edit("flow.py", '"hello"', '"hi"')
    result = project.run("replay", "1.1", "--step", 0, status=0)  # The reads cost no question.
    assert "[recorded]  did not run" in result.out and "hi [None, {}]" in result.out
    edit("flow.py", "FEE = 1", "FEE = 2")
    [checked] = project.report("check", "1.1")["branches"]
    assert (
        checked["verdict"] == "held" and "code that it may run has changed" in checked["difference"]
    )
    assert redis.get("paid") == b"1"


@pytest.mark.parametrize(
    ("access", "statement"),
    [
        ("read", "SELECT count(*), coalesce(max(n), 0)::numeric(8, 2) FROM t WHERE a IN (1)"),
        ("read", "with recent(a, b) as (select 1, 2) select * from recent for update"),
        ("read", "/* INSERT INTO */ select 'delete from t; pay(1)', $$ into $$, \"update\""),
        ("read", "EXPLAIN SELECT 1"),
        ("read", 'PRAGMA main.table_xinfo("t")'),
        ("read", "COPY (SELECT 1) TO STDOUT"),
        ("session", "BEGIN; SET search_path = a"),
        ("session", "SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL;"),
        ("session", "PRAGMA foreign_keys = ON"),
        ("commit", "COMMIT;"),
        ("write", "SELECT refund(40)"),
        ("write", 'SELECT "count"(1), billing.sum(2)'),
        ("write", "SELECT nextval('ids')"),
        ("write", "SELECT * INTO copy FROM t"),
        ("write", "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone"),
        ("write", "EXPLAIN ANALYZE UPDATE t SET a = 1"),
        ("write", "SELECT 1; DROP TABLE t"),
        ("write", 'COPY "t" FROM STDIN'),
        ("write", "COPY t TO '/tmp/t'"),
        ("write", "EXECUTE pay"),
        ("write", "PRAGMA user_version = 3"),
        ("write", "SET GLOBAL read_only = 1"),
        ("write", "COMMIT PREPARED 'a'"),
        ("write", "SOMETHING NEW"),
    ],
)
def test_what_a_statement_may_do(access, statement):
    is_sqlite = statement.upper().startswith("PRAGMA")
    assert read_statement(statement, has_procedures=not is_sqlite).access == access


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ('INSERT INTO t (a, "at", b) VALUES (%s, now(), coalesce(%s, 0))', {0: "a", 1: "b"}),
        ("UPDATE t SET total = total - $2 WHERE id = $1", {1: "total", 0: "id"}),
        ("INSERT INTO t VALUES (?, ?)", {}),
    ],
)
def test_a_parameter_is_named_after_its_column(statement, names):
    assert parameter_names(statement) == names

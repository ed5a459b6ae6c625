import itertools
import shutil
import subprocess
import sys
import urllib.parse
from pathlib import Path

import psycopg
import pytest

from tests.boundary import servers
from tests.importing.postgres import find_binaries, running_server
from tests.safety.conftest import payments  # noqa: F401

_NUMBERS = itertools.count(1)


class Postgres:
    """An empty database."""

    def __init__(self, server, name):
        self.server, self.url = server, server.url(name)

    def __call__(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="session")
def postgres_server():
    if not (binaries := find_binaries()):
        pytest.skip("PostgreSQL's initdb is not installed. On Debian: apt-get install postgresql")
    with running_server(binaries) as server:
        yield server


@pytest.fixture
def postgres(postgres_server, monkeypatch):
    name = f"shop{next(_NUMBERS)}"
    Postgres(postgres_server, "postgres")(f"CREATE DATABASE {name}")
    database = Postgres(postgres_server, name)
    monkeypatch.setenv("PG", database.url)
    return database


@pytest.fixture(scope="session")
def _redis_socket():
    with servers.redis_server() as path:
        yield path


@pytest.fixture
def redis(_redis_socket, monkeypatch):
    import redis

    monkeypatch.setenv("REDIS", _redis_socket)
    with redis.Redis(unix_socket_path=_redis_socket) as client:
        client.flushall()
        yield client


@pytest.fixture(scope="session")
def _mysql_socket():
    with servers.mysql_server() as path:
        yield path


@pytest.fixture
def mysql(_mysql_socket, monkeypatch):
    """Returns a function that counts the rows of `shop.paid`."""
    import pymysql

    monkeypatch.setenv("MYSQL", _mysql_socket)
    with pymysql.connect(unix_socket=_mysql_socket, user="root", autocommit=True) as connection:
        cursor = connection.cursor()
        for statement in ("DROP DATABASE IF EXISTS shop", "CREATE DATABASE shop"):
            cursor.execute(statement)
        cursor.execute("CREATE TABLE shop.paid (n int)")
        yield lambda: cursor.execute("SELECT * FROM shop.paid")


@pytest.fixture
def mongo(monkeypatch):
    import pymongo

    with servers.mongo_server() as path:
        monkeypatch.setenv("MONGO", url := f"mongodb://{urllib.parse.quote(path, safe='')}")
        with pymongo.MongoClient(url) as client:
            yield client.shop.paid


@pytest.fixture
def grpc_ledger(project, monkeypatch):
    with servers.mock_server("grpc_ledger.py", project.folder) as address:
        monkeypatch.setenv("GRPC", address)
        yield project.folder / "grpc.txt"


@pytest.fixture
def ledger_server(project, monkeypatch):
    """Returns a function that lists the requests which the mock has had."""
    log = project.folder / "requests.txt"
    with servers.mock_server("ledger_server.py", project.folder) as url:
        monkeypatch.setenv("MOCK", url)
        yield lambda: log.read_text().splitlines() if log.exists() else []


@pytest.fixture
def program(project):
    """Copies one of `programs` into the project, and returns its name."""

    def program(name):
        shutil.copy(Path(__file__).parent / "programs" / name, project.folder)
        return name

    return program


@pytest.fixture
def edit(project):
    def edit(name, old, new):
        path = project.folder / name
        text = path.read_text()
        assert old in text
        path.write_text(text.replace(old, new))

    return edit


@pytest.fixture
def python(project, monkeypatch):
    """Runs Python in the project, with our commands on the path. Returns its status and output."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")

    def python(*words):
        done = subprocess.run(
            [sys.executable, *words],
            cwd=project.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout

    return python

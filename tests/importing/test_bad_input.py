"""Each is refused with its cause, and leaves no run."""

import contextlib
import fractions
import sqlite3

import ormsgpack
import pytest
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from tests.importing.flows import REFUND, refund

long = pytest.mark.long


@pytest.fixture
def refusal(project, source):
    def refusal(thread, target="flow.py", database=source) -> str:
        line = project.refusal("import", target, "--from", database, "--thread", thread)
        assert project.report("runs") == []
        return line

    return refusal


def execute(source, statement: str, *parameters) -> None:
    with contextlib.closing(sqlite3.connect(source)) as connection, connection:
        connection.execute(statement, parameters)


@pytest.mark.sampled("<lambda>-does not", "<lambda>-lacks")
@pytest.mark.long
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.write_text("id,name\n"), "it is not a SQLite file"),
        pytest.param(lambda path: path.touch(), "it is empty", marks=long),
        (lambda path: execute(path, "CREATE TABLE checkpoints (id)"), "lacks the tables"),
        pytest.param(
            lambda path: path.write_bytes(b"SQLite format 3\0" * 99), "can't read", marks=long
        ),
    ],
)
def test_what_is_no_checkpoint_database(make, cause, project, source, refusal):
    project.write("flow.py", REFUND)
    make(source)
    assert cause in refusal("t")


def test_an_unknown_thread(deploy, refusal):
    refund(deploy(REFUND), "t")
    assert "has no thread 'u'. Leave --thread out" in refusal("u")


@pytest.mark.long
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("gate", "review", "this one has no node gate"),
        pytest.param("log", "notes", "this one's state has no key log", marks=long),
        pytest.param("Receipt", "Slip", "value of app.Receipt", marks=long),
    ],
)
def test_a_thread_from_another_graph(old, new, cause, deploy, project, refusal):
    refund(deploy(REFUND), "t", "yes")
    project.write("flow.py", REFUND.replace(old, new))
    assert cause in refusal("t")


@long
def test_a_graph_of_another_engine(deploy, refusal):
    refund(deploy(REFUND), "t")
    assert "an engine that keeps no database" in refusal("t", "approval")


def test_a_pickled_value(deploy, refusal):
    graph = deploy(REFUND, serde=JsonPlusSerializer(pickle_fallback=True))
    refund(graph, "t", extra=fractions.Fraction(1, 3))
    assert "is pickled" in refusal("t")


class Backwards:
    def encrypt(self, plaintext: bytes) -> tuple[str, bytes]:
        return "backwards", plaintext[::-1]

    def decrypt(self, ciphername: str, ciphertext: bytes) -> bytes:
        return ciphertext[::-1]


@pytest.mark.long
def test_an_encrypted_thread(deploy, refusal):
    refund(deploy(REFUND, serde=EncryptedSerializer(Backwards())), "t")
    assert "is encrypted (backwards)" in refusal("t")


@pytest.mark.long
def test_a_module_that_the_data_names_is_not_imported(deploy, project, source, refusal):
    refund(deploy(REFUND), "t")
    project.write("stranger.py", "open('imported', 'w').close()\nclass Thing: ...")
    value = ormsgpack.packb(ormsgpack.Ext(0, ormsgpack.packb(["stranger", "Thing", 1])))
    execute(source, "UPDATE writes SET value = ? WHERE channel = 'log'", value)
    assert "value of stranger.Thing" in refusal("t")
    assert not (project.folder / "imported").exists()


@pytest.mark.parametrize(
    "address", ["mysql://kim:hunter2x@127.0.0.1/a", "kim:hunter2x@127.0.0.1/a"]
)
def test_an_address_of_another_kind_is_not_echoed(address, project, refusal):
    project.write("flow.py", REFUND)
    message = refusal("t", database=address)
    assert ("postgresql://" in message, "hunter2x" in message) == (True, False)


def test_a_misplaced_url_is_not_echoed_with_its_password(project):
    url = "postgresql://kim:hunter2x@127.0.0.1/a"
    message = project.refusal("import", "flow.py", url, "--from", "checkpoints.db")
    assert "unrecognized arguments: postgresql://127.0.0.1/a" in message

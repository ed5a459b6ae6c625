"""An ordinary project replays with no question, sees the world as it was, and changes nothing."""

import shutil

import pytest

from graphdebug.debugger.session.listener import Listener, WriteChoice
from tests.dry.smtp import MailServer
from tests.support.policies import options_with

AGAIN = ("replay", "1.1", "--step", 0, "--answer", "yes")


@pytest.fixture
def office(project, program, scripted, monkeypatch):
    """Runs the project once, and returns a function that describes the world."""

    def world():
        files = (path for path in project.folder.rglob("*") if path.is_file())
        return {
            path.name: path.read_bytes()
            for path in files
            if not {".graphdebug", "__pycache__", ".pytest_cache"} & set(path.parts)
            and not path.name.startswith(("office.", "audit.log", "test_a."))
        } | {"mails": mails.mails}

    with MailServer() as mails:
        monkeypatch.setenv("SMTP_PORT", str(mails.port))
        world.state = project.report(
            "run", program("office.py"), "--input", "{}", "--answer", "yes", status=0
        )["state"]
        yield world


def test_it_replays_and_checks_as_the_same(project, office):
    before = office()
    assert office.state["before"] == {"ledger": False, "draft": True}
    assert project.report(*AGAIN, status=0)["state"] == office.state
    assert project.report("check", "1.1")["branches"][0]["verdict"] == "same"
    assert office() == before
    calls = project.report("calls", "1.2")
    assert {each["kind"] for each in calls if each["writes"]} == {
        *("sql", "file", "process", "mail", "http")
    }
    assert {each["source"] for each in calls} == {"recorded"}


@pytest.mark.long
def test_a_change_to_every_write_is_pretended_and_pinned(project, office, edit, python):
    before = office()
    edit("office.py", "AMOUNT = 315", "AMOUNT = 390")
    result = project.run(*AGAIN, "--pretend", "--json", status=0)
    assert ",390," in result.json["state"]["after"]["ledger"]
    assert all(f"{label} 315 → 390" in result.err for label in ("amount", "input", "We paid"))
    project.run("export", "last", "-o", "test_a.py", status=0)
    assert office() == before

    shutil.rmtree(project.folder / "out")  # As in a fresh clone.
    (project.folder / "shop.db").unlink()
    status, output = python("-m", "pytest", "test_a.py")
    assert status == 0, output
    assert not {"out", "shop.db"} & {path.name for path in project.folder.iterdir()}


class Person(Listener):
    def __init__(self, action):
        self.action, self.asked = action, []

    async def on_pending_write(self, repeat):
        self.asked.append(repeat)
        return WriteChoice(self.action)


@pytest.mark.long
@pytest.mark.parametrize("action", ["recorded", "pretend", "run"])
async def test_a_person_is_asked_once_for_a_node(action, project, office, open_controller):
    before, person = office(), Person(action)
    project.write("draft.txt", "draft")
    controller = await open_controller("1.1", options_with(can_ask=True), person)
    await controller.seek(1, (await controller.history.decisions(1))[0][0])
    assert (await controller.run()).reason == "done"
    [asked] = person.asked
    assert {"l", "p", "y"} <= asked.choices().keys()
    if action == "run":
        assert len(office()["ledger.csv"].splitlines()) == office()["mails"] == 2
    else:
        assert office() == before | {"draft.txt": b"draft"}


LARGE = """
import sqlite3

from pydantic import BaseModel

from graphdebug import START, StateGraph

shop = sqlite3.connect("shop.db", check_same_thread=False)


class State(BaseModel):
    size: int = 0


def read(state):
    key = "'sk-' || hex('a key of the tenant')"
    shop.execute(f"SELECT {key} AS api_key").fetchall()
    return {"size": len(shop.execute("SELECT zeroblob(2000000)").fetchall()[0][0])}


graph = StateGraph(State).add_node("read", read).add_edge(START, "read")
"""


def test_a_large_reply_and_a_credential_are_not_kept(project):
    project.write("flow.py", LARGE)
    assert "is not kept, as it is over 1 MB" in project.run("run", "flow.py", "--input", "{}").err
    assert project.report("calls", "1.1", 1)["reply"]["rows"] == [["<secret api_key>"]]
    assert project.report("calls", "1.1", 2)["reply"] == {"not_kept": "it is over 1 MB"}
    assert project.report("replay", "1.1", "--step", 0)["state"] == {"size": 2_000_000}


@pytest.mark.long
@pytest.mark.parametrize("sample", ["approval", "bank", "support"])
def test_the_samples_replay_and_check_as_the_same(sample, project):
    answer = {"approval": "approved", "bank": "yes", "support": "true"}[sample]
    project.run("run", sample, "--answer", answer, status=0)
    project.run("replay", "1.1", "--step", 0, "--keep-answers", status=0)
    assert "2 the same" in project.run("check", status=0).out


LOGS_IN_BY_KEYWORD = """
import smtplib

from pydantic import BaseModel

from graphdebug import START, StateGraph


class State(BaseModel):
    said: str = ""


def log_in(state):
    try:
        smtplib.SMTP(local_hostname="localhost").login(user="kim", password="made-up")
    except smtplib.SMTPServerDisconnected as error:
        return {"said": str(error)}


graph = StateGraph(State).add_node("log_in", log_in).add_edge(START, "log_in")
"""


def test_a_mail_login_by_keyword_reaches_smtplib(project):
    project.write("flow.py", LOGS_IN_BY_KEYWORD)
    state = project.report("run", "flow.py", "--input", "{}", status=0)["state"]
    assert state == {"said": "please run connect() first"}

"""`check` names exactly the branches that a change touches, and does nothing real."""

import shutil
import subprocess
import sys

import pytest

from tests.check import graphs
from tests.lasting.graphs import DATED_CHAT, FAN_OUT
from tests.released.scenarios import FORMAT_1
from tests.support.screen import using

NEW_PROMPT = ("30 days", "14 days")
NEW_ROUTER = ('in ("option 0", "option 1")', 'in ("option 0",)')


class Desk:
    def __init__(self, project, model, source, size):
        self.project, self.model, self.source = project, model, f"SIZE = {size}\n{source}"
        project.write("flow.py", self.source)
        project.run("explore", "flow.py", "--input", "{}", "--yes", status=0)
        self.refs = [f"1.{number + 1}" for number in range(size**2)]
        self._ledger = (project.folder / "ledger.txt").read_text()
        model.requests.clear()

    def check(self, old="", new="", *words, requests=0):
        """Returns the branches that are not the same after this change, and the report."""
        assert old in self.source
        self.project.write("flow.py", self.source.replace(old, new))
        result = self.project.run("check", *words, "--json")
        branches = result.json["branches"]
        assert [each["branch"] for each in branches] == self.refs
        assert len(self.model.requests) == requests
        assert (self.project.folder / "ledger.txt").read_text() == self._ledger
        others = {each["branch"]: each for each in branches if each["verdict"] != "same"}
        assert result.status == bool(others)
        return others, result.json


@pytest.mark.wide
def test_a_hundred_branches(project, mock_model, monkeypatch):
    monkeypatch.setenv("TZ", "Etc/GMT+12")
    desk = Desk(project, mock_model, graphs.LANGGRAPH, 10)
    monkeypatch.setenv("TZ", "Etc/GMT-14")
    stored = project.database.read_bytes()
    others, report = desk.check()
    assert not others and report["model_calls"] == {"live": 0, "recorded": 10}
    assert project.database.read_bytes() == stored

    for change, touched, text in [
        (NEW_PROMPT, desk.refs[10:20], "[-30-]{+14+} days"),
        (NEW_ROUTER, desk.refs[1::10], "the path: after second it goes to close, not to pay"),
        (("return 40", "return 45"), desk.refs[::10], "refund in pay: amount: expected 40, got 45"),
    ]:
        others, _ = desk.check(*change)
        assert list(others) == touched
        assert all(e["verdict"] == "differs" and text in e["difference"] for e in others.values())


@pytest.mark.long
def test_each_kind_of_difference_on_our_runtime(project, mock_model):
    desk = Desk(project, mock_model, graphs.NATIVE, 3)
    others, _ = desk.check(*NEW_ROUTER)
    assert list(others) == ["1.2", "1.5", "1.8"]
    compared = project.report("diff", "1.5", others["1.5"]["kept"])
    assert compared["state"] == [{"path": "result", "left": "paid 20", "right": "closed"}]
    assert desk.check(*NEW_ROUTER)[0] == others

    others, _ = desk.check("What now?", "And now?")
    assert len(others) == 9 and others["1.1"]["difference"].startswith("the question of second")
    others, _ = desk.check('"closed"', '"shut"')
    assert 'result: expected "closed", got "shut"' in others["1.3"]["difference"]
    others, _ = desk.check('"closed"', "1 / 0")
    assert others["1.3"]["verdict"] == "failed" and "kept" not in others["1.3"]
    others, _ = desk.check('"closed"', 'record("closed")')
    assert {each["verdict"] for each in others.values()} == {"differs"} and len(others) == 3
    others, _ = desk.check("return 40", "return 45")
    assert "paid 40 → 45" in others["1.1"]["difference"]

    mock_model.script("Another note.")
    others, _ = desk.check(*NEW_PROMPT, "--live", requests=1)
    assert list(others) == ["1.4", "1.5", "1.6"] and "Another note." in others["1.4"]["difference"]


@pytest.mark.wide
def test_a_branch_keeps_its_stubs_edits_and_parallel_work(project):
    project.write("flow.py", FAN_OUT)
    project.run("run", "flow.py", "--input", "{}", "--answer", "yes", status=0)
    project.run("replay", "1.1", "--decision", 1, "--set", 'parts=["one"]', "--answer", "no")
    project.run("replay", "1.1", "--step", 0, "--stub", 'gate={"parts": ["stub"]}', status=0)
    assert "3 branches: 3 the same." in project.run("check", status=0).out


@pytest.mark.wide
def test_a_replay_on_another_day_pays_nothing(project, mock_model, monkeypatch):
    project.write("flow.py", DATED_CHAT)
    monkeypatch.setenv("TZ", "Etc/GMT+12")
    project.run("run", "flow.py", "--input", "hi", status=0)
    monkeypatch.setenv("TZ", "Etc/GMT-14")
    assert "talk  [recorded]" in project.run("replay", 1, "--step", 0).out
    project.write("flow.py", DATED_CHAT.replace(*NEW_PROMPT))
    assert project.report("replay", "1.1", "--step", 0)["model_calls"]["live"] == 1
    assert len(mock_model.requests) == 2


@pytest.mark.long
def test_a_run_of_format_1(project):
    shutil.copytree(FORMAT_1, project.folder, dirs_exist_ok=True)
    project.run("check", "claims", "--db", "runs.db", "--trust", status=0)


@pytest.mark.wide
def test_an_imported_thread_is_checked_with_its_own_replies(project, mock_model):
    service = """
    if __name__ == "__main__":
        from langgraph.checkpoint.sqlite import SqliteSaver

        with SqliteSaver.from_conn_string("saved.db") as saver:
            graph.compile(saver).invoke({"messages": ["hi"]}, {"configurable": {"thread_id": "a"}})
    """
    project.write("flow.py", DATED_CHAT + service)
    mock_model.respond = lambda request: "Hello."
    subprocess.run([sys.executable, "flow.py"], cwd=project.folder, check=True)
    project.run("import", "flow.py", "--from", "saved.db", "--thread", "a", status=0)
    [checked] = project.report("check", status=0)["branches"]
    assert (checked["verdict"], len(mock_model.requests)) == ("same", 1)
    assert project.report("check", "--live", status=0)["model_calls"] == {"live": 0, "recorded": 1}


def test_there_must_be_something_to_check(project):
    assert "no finished branch" in project.refusal("check")


@pytest.mark.long
async def test_the_key_lists_the_results_and_opens_one(project, mock_model, monkeypatch):
    desk = Desk(project, mock_model, graphs.NATIVE, 2)
    project.write("flow.py", desk.source.replace(*NEW_ROUTER))
    monkeypatch.chdir(project.folder)
    async with using(ref="1.1") as user:
        await user.see("paid 40")
        await user.do("K", "4 branches: 2 the same, 2 different.", "1.2  differs", "kept as 1.5")
        await user.do("enter", "check of 1.2", "closed", gone=["Checked"])


def test_check_does_not_take_a_stand_in_for_a_model(project):
    project.run("run", "support", "--answer", "true", status=0)
    assert project.run("check", status=0).out.endswith("1 branch: 1 the same.\n")

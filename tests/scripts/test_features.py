"""The other commands, and the screen, on a script."""

import pytest

from tests.scripts.conftest import answers

REFUND = """
    from model import chat

    def price(cents):
        fee = cents // 10
        return cents - fee

    def approve(draft, cents):
        print(draft)
        return input(f"Refund {cents}? [y/n] ") == "y"

    cents = price(4000)
    draft = chat("Draft a refund")
    if approve(draft, cents):
        total = price(cents)
        open("ledger.txt", "a").write(f"{total}\\n")
    print("bye")
"""


@pytest.fixture
def refunded(project, script, mock_model):
    script(REFUND)
    mock_model.script("Dear Ada.")
    return project.report("run", "desk.py", *answers("y"), status=0)


def test_steps_state_and_map(project, refunded):
    paused = project.report("show", 1, "--step", 2)

    assert refunded["path"] == ["desk.py", "chat", "approve"]
    assert paused["state"]["locals"] == {"cents": 3600, "draft": "Dear Ada."}
    said = [
        (each.get("name", each["type"]), each["content"]) for each in refunded["state"]["messages"]
    ]
    assert said == [
        ("human", "Draft a refund"),
        ("ai", "Dear Ada."),
        ("asked", "Refund 3600? [y/n] "),
        ("human", "y"),
        ("printed", "bye"),
    ]
    assert [node["node"] for node in project.report("map", "desk.py")["nodes"]] == [
        "desk.py",
        "approve",
    ]


def test_a_changed_reply_is_part_of_the_new_branchs_past(project, refunded, mock_model):
    project.run("replay", 1, "--call", 1, "--reply", "Dear Bo.", status=3)
    done = project.report("resume", "1.2", *answers("n"), status=0)

    assert done["state"]["printed"] == "Dear Bo.\nRefund 3600? [y/n] bye\n"
    assert len(mock_model.requests) == 1
    assert "Bo" in project.run("diff", "1.1", "1.2").out


def test_lines_go_from_the_prompt_through_functions_and_the_top_level(project, refunded):
    found = project.report("lines", 1, "--step", refunded["step"], status=0)

    sets = [(each["function"], each["line"], each["set"]) for each in found["lines"]]
    assert found["same"]
    assert ("price", 4, {"fee": 360}) in sets
    assert ("<module>", 14, {"total": 3240}) in sets
    assert ("price", 4, {"fee": 400}) not in sets
    assert (project.folder / "ledger.txt").read_text() == "3240\n"


def test_check_finds_a_changed_write_and_ignores_a_renamed_variable(project, script, refunded):
    script(REFUND.replace("total", "net"))
    assert "1 the same" in project.run("check", status=0).out

    script(REFUND.replace("price(cents)\n        open", "cents\n        open"))
    assert "3240 → 3600" in project.run("check", status=1).out


@pytest.mark.long
def test_what_a_script_cannot_do_is_refused(project, refunded):
    def refusal(*words):
        return project.run("replay", 1, "--step", 2, *words, status=2).err

    assert "can't be edited" in refusal("--set", "locals.cents=1")
    assert "can't be stubbed" in refusal("--stub", "price=1")
    assert "arguments after --" in refusal("--config", '{"a": 1}')
    export = project.run("export", "1.1", "-o", "test_x.py", "--from-step", 2, status=2)
    assert "Leave out --from-step" in export.err
    assert len(project.report("runs")[0]["branches"]) == 1


@pytest.mark.long
def test_a_shared_run_replays_offline(project, refunded, mock_model):
    project.run("share", 1, "-o", "shared.db", status=0)
    replay = ["replay", 1, "--db", "shared.db", "--trust", "--offline", "--decision", 1]

    done = project.report(*replay, *answers("n"), status=0)

    assert done["state"]["printed"].endswith("[y/n] bye\n")
    assert len(mock_model.requests) == 1


@pytest.mark.long
def test_the_screen_answers_and_replays(project, script, mock_model, terminal):
    script(REFUND)
    mock_model.script("Dear Ada.")
    terminal.start("desk.py", **mock_model.environment)
    terminal.see("as a script")

    terminal.do("c", "Refund 3600? [y/n]", "1 y", "2 n")
    terminal.do("2 Enter", "bye")
    terminal.do("r", "Replay decision 1")
    terminal.do("1 Enter", "ledger.txt")

    assert not (project.folder / "ledger.txt").exists()
    assert len(mock_model.requests) == 1

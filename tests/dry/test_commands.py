"""Dry runs, stubs and what-ifs from the command line, on the `support` sample."""

import subprocess
import sys

import pytest

long = pytest.mark.long
APPROVE = ("replay", "1.1", "--decision", 1, "--answer", "true")
DEARER = '{"tool_calls": [{"name": "refund", "args": {"order": "1042", "amount": 4200}}]}'


@pytest.fixture
def paid(project):
    """Runs the sample once for real. Returns a function that counts the ledger's lines."""
    project.run("run", "support", "--answer", "true", status=0)
    return lambda: len((project.folder / "support-ledger.txt").read_text().splitlines())


def passes(project, file):
    words = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", file]
    ran = subprocess.run(words, cwd=project.folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout
    return (project.folder / file).read_text()


@long
def test_a_replay_pays_only_with_yes(project, paid):
    assert "as entry 1" in project.report(*APPROVE, "--dry-run", status=0)["output"]
    unasked = project.run(*APPROVE, "--json", status=0)
    assert "refund wrote nothing, and got last time's reply" in unasked.err
    assert paid() == 1

    real = project.run(*APPROVE, "--json", "--yes", status=0)
    assert real.json["may_run_again"][0]["tools"] == ["refund"]
    assert paid() == 2


@long
def test_a_held_run_continues_with_a_stub_with_allow_or_for_real(project, paid):
    held = {"node": "support_agent", "tool": "refund", "effect": "file support-ledger.txt"}
    endings = {
        ("--dry-run", "--stub", "refund=Pretended."): ("Pretended.", 1),
        ("--dry-run", "--allow", "refund"): ("as entry 2", 2),
        ("--yes",): ("as entry 3", 3),
    }
    for words, (output, entries) in endings.items():
        order = ("--input", "Refund 1043", "--answer", "true", "--dry-run")
        report = project.report("run", "support", *order, status=3)
        assert report["status"] == "stopped" and report["held"].items() >= held.items()
        assert output in project.report("resume", "last", *words, status=0)["output"]
        assert paid() == entries


@long
def test_an_edited_reply_is_a_branch_that_diff_explains(project, paid):
    asked = project.report("replay", "1.1", "--call", 3, "--reply", DEARER, "--dry-run", status=3)
    assert asked["interrupts"][0]["payload"]["args"]["amount"] == 4200
    listed = project.report("calls", "1.2", status=0)
    assert [(each["number"], each["kind"], each["source"]) for each in listed] == [
        (1, "model", "live"),
        (2, "tool", "live"),
        (3, "model", "stub"),
    ]
    one = project.report("calls", "1.2", 2, status=0)
    assert (one["request"], one["reply"]) == (
        {"order": "1042"},
        "Order 1042 was a desk lamp for $42.00.",
    )
    assert "{+4200+}" in project.run("diff", "1.1", "1.2", status=0).out

    project.run("replay", "1.1", "--call", 1, "--system", "You work in sales.", status=3)
    difference = project.report("diff", "1.1", "1.3", status=0)["first_call"]
    assert (difference["part"], difference["left"]["number"]) == ("prompt", 1)
    assert "{+sales+}" in difference["words"]

    cheaper = project.report("replay", "1.1", "--call", 2, "--reply", "It cost $4.", status=3)
    assert cheaper["interrupts"][0]["payload"]["args"]["amount"] == 4


@long
def test_stubs_stay_with_the_branch_and_go_into_its_tests(project, paid):
    down = project.report(*APPROVE, "--fail", "refund=the bank is down", status=1)
    assert down["error"] == "support_agent: StubbedFailure: the bank is down"
    assert project.report("resume", "1.2", status=1)["stubs"][0]["used"]
    assert "refund fails: the bank is down" in project.run("diff", "1.1", "1.2", status=0).out
    project.run(*APPROVE, "--stub", "refund=Pretended.", status=0)
    project.run("replay", "1.1", "--call", 5, "--reply", "Only this once.", status=0)

    project.run("export", "1", "--dry-run", "-o", "test_support.py", status=0)
    text = passes(project, "test_support.py")
    assert 'fails={"refund": "the bank is down"}' in text
    assert 'stubs={"refund": "Pretended."}' in text
    assert 'a call of refund returns "Only this once."' in text
    assert paid() == 1


@long
def test_bad_input_is_refused_before_anything_runs(project, paid):
    call = ("replay", "1.1", "--call")
    refusals = {
        (
            *APPROVE,
            "--stub",
            "refnd=1",
        ): "tools are find_order and refund, and its nodes are support_agent",
        (*APPROVE, "--dry-run", "--allow", "x"): "no tool or node x",
        (*APPROVE, "--stub", "refund"): "--stub takes NAME=V",
        (*APPROVE, "--stub", "support_agent=3"): "is an update of the state",
        (*APPROVE, "--stub", "refund=1", "--fail", "refund=no"): "Keep one",
        (*APPROVE, "--reply", "x"): "--call",
        (*call, 9): "has no call 9. It has 1 to 6",
        (*call, 1, "--reply", "[1]"): "a model's reply is text, or an object",
        (*call, 2, "--system", "x"): "is a tool call",
        ("calls", "1.1", 0): "has no call 0",
    }
    for words, cause in refusals.items():
        assert cause in project.refusal(*words), words
    assert len(project.report("runs", status=0)[0]["branches"]) == paid() == 1


@long
def test_a_stub_that_was_never_used_is_reported(project):
    ran = project.run("run", "support", "--answer", "false", "--stub", "refund=1", status=0)
    assert "a stub was never used: refund returns 1" in ran.err


@long
def test_a_terminal_is_asked_first(project, paid, terminal):
    terminal.start(*map(str, APPROVE))
    screen = terminal.see("About to run the tool refund", "l/p/t/f/y>")
    assert "file support-ledger.txt" in screen
    terminal.do("Enter")
    terminal.do("l Enter", "[recorded]", "you>")

    terminal.start("explore", "support")
    terminal.see("About to run the tool refund", "t/f/y>")
    terminal.do("f Enter", "its error>")
    terminal.do("x Enter", "1 failed", "exit status 1")

    terminal.start("export", "1.1", "-o", "test_support.py")
    terminal.see("exit status 0")
    assert paid() == 1


@long
def test_a_test_can_be_dry_stub_and_fail(project):
    project.write(
        "test_by_hand.py",
        """
        import pytest

        from graphdebug.testing import GraphUnderTest

        graph = GraphUnderTest("support", __file__)

        def test_dry():
            with graph.run(dry_run=True) as run:
                run.answer(True)
                with pytest.raises(AssertionError, match="no recording for refund"):
                    run.expect_done()

        def test_stub():
            with graph.run(stubs={"refund": "Pretended."}) as run:
                run.answer(True)
                assert run.output == "Pretended."

        def test_fail():
            with graph.run(fails={"find_order": "no line"}) as run:
                run.expect_failure("support_agent", "no line")
        """,
    )
    passes(project, "test_by_hand.py")
    assert not list(project.folder.rglob("support-ledger.txt"))


@long
def test_a_credential_in_a_stub_is_not_stored(project, monkeypatch):
    monkeypatch.setenv("BANK_TOKEN", token := "tok-5e1f9a7c3b2d4e60")
    report = project.report("run", "support", "--answer", "true", "--stub", f"refund={token}")
    assert report["output"] == "<secret BANK_TOKEN>"
    assert token.encode() not in project.database.read_bytes()

import re

import pytest

from tests.explore.graphs import GATE, write_graph
from tests.explore.test_command import FAULTY


async def test_what_is_not_exported_says_why(project, explore):
    await explore(write_graph(project, FAULTY))
    refusal = project.refusal("export", "1.2", "--output", "test_flow.py")
    assert "1.2 can't be exported: it failed at drop" in refusal
    assert "is not a Python file" in project.refusal("export", "1", "--output", "tests.txt")

    kept = project.write("test_flow.py", "# mine\n")
    assert "exists" in project.refusal("export", "1", "--output", "test_flow.py")
    assert kept.read_text() == "# mine\n"

    exported = project.report("export", "1", "--output", "test_flow.py", "--force", status=0)
    assert [each["branch"] for each in exported["tests"]] == ["1.1"]
    assert exported["skipped"] == [
        {"branch": "1.2", "reason": "it failed at drop. Finish it first"}
    ]
    assert "def test_approved():" in kept.read_text()


@pytest.mark.long
@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            '"approved": "pay", "rejected": "drop"',
            '"approved": "drop", "rejected": "pay"',
            "it goes review → drop",
        ),
        (
            'says("pay")',
            'says("paid")',
            r"on today's code, its state's log\[1\] differs",
        ),
        ('says("pay")', "lambda s: 1 / 0", "run again, it fails at pay: ZeroDivisionError"),
    ],
)
async def test_a_branch_that_the_code_no_longer_gives(project, explore, old, new, reason):
    await explore(write_graph(project))
    write_graph(project, GATE.replace(old, new))
    assert re.search(reason, project.run("export", "1.1", "--output", "test_flow.py", status=2).err)
    assert not (project.folder / "test_flow.py").exists()


PRICE_THEN_ASK = """
    from typing import TypedDict
    from langgraph.graph import START, StateGraph
    from langgraph.types import interrupt

    class State(TypedDict, total=False):
        total: int

    def price(state):
        return {"total": 753}

    def pay(state):
        if interrupt("Pay?") == "yes":
            with open("ledger.csv", "a") as ledger:
                ledger.write(f"Ann {state['total']}, total {state['total']}")

    graph = StateGraph(State).add_sequence([price, pay]).add_edge(START, "price")
    """


@pytest.mark.long
def test_the_advice_keeps_a_fix_that_comes_before_the_question(project):
    project.write("flow.py", PRICE_THEN_ASK)
    project.run("run", "flow.py", "--input", "{}", "--answer", "yes", status=0)
    project.write("flow.py", PRICE_THEN_ASK.replace("753", "699"))
    project.run("replay", "1.1", "--decision", 1, "--answer", "yes", "--pretend", status=0)

    refusal = project.run("export", "1.2", "-o", "test_flow.py", status=2).err
    assert "Ann [753 → 699], total [753 → 699]" in refusal
    project.run(*refusal.rpartition(": graphdebug ")[2].split(), status=0)
    project.run("export", "last", "-o", "test_flow.py", status=0)
    assert "Ann 699" in (project.folder / "test_flow.py").read_text()

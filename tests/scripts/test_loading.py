"""Loading leads to the right mode, and no hint leads into an action."""

import shutil

import pytest

from tests.scripts.conftest import answers, plainly
from tests.support.commands import CASES

GRAPH = """
from pydantic import BaseModel
from graphdebug import START, StateGraph

class State(BaseModel):
    text: str = ""

graph = StateGraph(State)
graph.add_node("shout", lambda state: {"text": state.text.upper()})
graph.add_edge(START, "shout")
"""


def case(project, name):
    shutil.copy(CASES / "faults" / name, project.folder)
    return name


def test_each_hint_leads_to_a_question_and_pays_nothing(project):
    file = case(project, "plain_input_loop.py")

    hints = [project.refusal("run", file), project.refusal("run", file, "--main")]
    paused = project.report("run", file, "--script", status=3)

    assert all("--script" in hint and "--input" not in hint for hint in hints)
    assert "--main" not in hints[0]
    assert paused["interrupts"][0]["payload"] == {"printed": "", "prompt": "Pay 40? "}
    assert not (project.folder / "paid.txt").exists()


@pytest.mark.long
def test_the_script_words_its_own_rejection_and_main_says_that_it_cannot(project):
    file = case(project, "script_owns_rejection.py")

    whole = project.report("run", file, "--script", *answers("n"), status=0)
    partial = project.run("run", file, "--main", *answers("reject"), status=0).out.splitlines()

    assert "Finance said no." in whole["state"]["printed"]
    assert whole["state"]["printed"] == plainly(project.folder, file, "n")
    note = "lines after its first call of a graph do not run, and they prompt: --script"
    assert note in partial[0]
    assert note in partial[-1]
    assert note in project.report("show", 2)["left_out"]


@pytest.mark.parametrize(
    "asking",
    [
        "input()",
        "def main():\n    return input()\nmain()",
        "import asyncio as a\nasync def main():\n    await a.to_thread(input)\na.run(main())",
        "import sys\nfor line in sys.stdin:\n    pass",
        "from getpass import getpass as secret\nsecret()",
    ],
    ids=["top", "function", "thread", "stdin", "alias"],
)
def test_a_file_that_prompts_on_import_is_a_script_before_any_of_it_runs(project, asking):
    project.write("desk.py", f"open('ran.txt', 'a').write('once')\n{asking}")

    assert project.report("map", "desk.py")["engine"] == "script"
    assert not (project.folder / "ran.txt").exists()


def test_naming_the_graph_of_such_a_file_still_loads_it(project):
    project.write("desk.py", GRAPH + "input('Text? ')")

    refusal = project.refusal("run", "desk.py", "--json", "--input", "hi")
    done = project.report("run", "desk.py:graph", "--input", "hi", status=0)

    assert "desk.py:graph" in refusal
    assert done["state"] == {"text": "HI"}


def test_a_prompt_under_the_main_guard_leaves_a_graph_a_graph(project):
    project.write("desk.py", GRAPH + "if __name__ == '__main__':\n    input()")

    assert project.report("map", "desk.py")["engine"] == "native"


def test_it_runs_as_python_would(project, script):
    project.write("tools/__init__.py", "raise RuntimeError('python does not import this')")
    project.write("tools/near.py", "WORD = 'near'")
    project.write(
        "tools/job.py",
        """
        import signal, sys, threading, time
        from near import WORD
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        print(__name__, WORD, sys.argv[1:], threading.active_count())
        threading.Thread(target=lambda: (time.sleep(0.05), print("late"))).start()
        sys.exit(3)
        """,
    )

    done = project.report("run", "tools/job.py", "--script", status=0)
    given = project.run("run", "tools/job.py", "--json", "--script", "--", "-x", "1").json

    assert done["state"]["printed"] == "__main__ near [] 1\nlate\n"
    assert done["state"]["exit_status"] == 3
    assert "['-x', '1']" in given["state"]["printed"]

"""What only a real terminal can show."""

import re
import shutil
import sys

import pytest

from tests.support.commands import CASES
from tests.support.graphs import chain, leaves_mark, marks, wait_until
from tests.support.processes import is_running


def do_the_main_job(terminal, **how):
    terminal.start("approval", **how)
    terminal.see("stopped before draft_action")
    terminal.do("c", "Approval Required")
    terminal.do("1 Enter", "1.1 · done", "Decision: approved")
    terminal.do("r", "Replay decision 1")
    terminal.do("2 Enter", "1.2 · done", "Decision: rejected")
    terminal.do("q", "exit status 0")
    terminal.start("open", "last", **how)
    terminal.see("1.1 approved done", "1.2 rejected done")


@pytest.mark.long
def test_the_main_job_without_colour(terminal):
    do_the_main_job(terminal, NO_COLOR=1, COLORTERM="truecolor")
    shades = re.findall(r"[34]8;2;(\d+);(\d+);(\d+)", terminal.tmux("capture-pane", "-p", "-e"))
    assert all(len(set(shade)) == 1 for shade in shades)


def test_a_key_pressed_while_the_graph_loads_is_not_lost(terminal):
    terminal.start("approval")
    terminal.see("Map")
    terminal.do("c", "Approval Required")


def test_pdb_takes_the_terminal_and_gives_it_back(project, terminal):
    project.write("flow.py", chain(look="secret = 6 * 7\nbreakpoint()\nreturn {'n': secret}"))
    terminal.start("flow.py", "--input", "{}")
    terminal.see("stopped before look")
    terminal.do("c", "(Pdb)")
    terminal.type("p secret + 1000")
    terminal.do("Enter", "1042")
    terminal.do("c Enter", "1.1 · done", "0 → 42")


def test_a_value_is_edited_in_the_editor(project, terminal):
    project.write("flow.py", chain(one="return {'n': 1}"))
    editor = project.write("editor.py", "import sys; open(sys.argv[1], 'w').write('99')")
    terminal.start("flow.py", "--input", "{}", VISUAL=f"{sys.executable} {editor}")
    terminal.see("stopped before one")
    terminal.do("e", "Edit the state")
    terminal.do("C-e", "99")
    terminal.do("Enter", "✎ n = 99")


@pytest.mark.parametrize("ending", ["ctrl-c", "closed"])
@pytest.mark.long
def test_a_sudden_end_keeps_the_steps_and_leaves_no_process(project, terminal, ending):
    wait = f"{leaves_mark('pids')}\nprint(os.getppid(), file=open('pids', 'a'), flush=True)"
    project.write("flow.py", chain(one="return {'n': 1}", wait=f"{wait}\ntime.sleep(600)"))
    terminal.start("flow.py", "--input", "{}")
    terminal.see("stopped before one")
    terminal.do("c", "running…")
    wait_until(lambda: len(marks(project.folder / "pids")) == 2)
    terminal.do("C-c", "exit status 130") if ending == "ctrl-c" else terminal.close()
    wait_until(lambda: not any(map(is_running, marks(project.folder / "pids"))))
    report = project.report("show", "last")
    assert (report["status"], report["path"]) == ("stopped", ["one"])


def test_a_bad_target_is_an_error_of_the_command(terminal):
    terminal.start("missing.py")
    terminal.see("graphdebug: ", "missing.py", "exit status 2")


def stop_when(terminal, condition):
    terminal.see("stopped before")
    terminal.do("B", "Breakpoints")
    terminal.do("c", "Stop when")
    terminal.type(condition)
    terminal.do("Enter", f"● when {condition}")
    terminal.do("Escape", "c continue")
    terminal.do("c", "nothing chosen yet")
    terminal.do("1 Enter", f"Stopped: breakpoint when {condition}")


def edit_and_continue(terminal, value):
    terminal.do("e", "Edit the state")
    terminal.type(value)
    terminal.do("Enter", "Edited, as branch 1.2")
    terminal.do("c", "1.2 · done")


@pytest.mark.long
def test_a_condition_an_edit_and_a_comparison_on_the_bank(terminal):
    terminal.start("bank", size=(140, 45))
    stop_when(terminal, "balance < 600")
    terminal.do("Tab Home", "w who wrote")
    edit_and_continue(terminal, "42")
    terminal.do("d", "edit: balance = 42", "1.1  500.0", "1.2  42.0")


@pytest.mark.long
def test_a_condition_an_edit_and_a_comparison_on_langgraph(project, terminal):
    for name in ("route.py", "tracing.py"):
        shutil.copy(CASES / "langgraph" / name, project.folder)
    terminal.start("route.py", "--input", '{"amount": 40}', size=(140, 45))
    stop_when(terminal, "state.get('verdict')")
    terminal.do("Tab Home", "w who wrote")
    edit_and_continue(terminal, "75")
    terminal.do("d", "edit: amount = 75", 'only in 1.2  "paid 75"')

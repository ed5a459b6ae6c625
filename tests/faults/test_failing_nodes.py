"""A node that raises, exits or is killed, and a debugger that is."""

import signal

import pytest

from tests.support.graphs import chain, leaves_mark, marks, wait_until
from tests.support.processes import is_running

GATE = "return {'value': interrupt('Go on?')}"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("raise ValueError('no')", "act: ValueError: no"),
        ("sys.exit(4)", "sys.exit(4)"),
        ("os._exit(5)", "exited with status 5"),
        ("os.kill(os.getpid(), 9)", "killed by SIGKILL"),
    ],
)
@pytest.mark.long
def test_resume_retries_with_the_decision_and_replay_changes_it(project, fault, reason):
    act = f"if state.value == 'yes' and not Path('mended').exists(): {fault}"
    project.write("flow.py", chain(gate=GATE, act=act))
    failed = project.report("run", "flow.py", "--answer", "yes", status=1)
    assert failed["status"] == "failed" and reason in failed["error"]
    project.run("replay", "1.1", "--decision", 1, "--answer", "no", status=0)
    project.write("mended", "")
    assert project.report("resume", "1.1", status=0)["decisions"] == failed["decisions"]


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
@pytest.mark.long
def test_a_signal_loses_no_step_and_no_decision(project, sent, status):
    act = f"{leaves_mark('pid')}\nwhile not Path('go').exists(): time.sleep(0.01)"
    project.write("flow.py", chain(gate=GATE, act=act))
    with project.start("run", "flow.py", "--answer", "yes") as command:
        [worker] = wait_until(lambda: marks(project.folder / "pid"))
        command.send_signal(sent)
        assert "Traceback" not in command.communicate()[1] and command.returncode == status
    wait_until(lambda: not is_running(worker))
    assert project.report("show", "last")["path"] == ["gate"]
    project.write("go", "")
    assert project.report("resume", "last", "--yes", status=0)["state"]["value"] == "yes"

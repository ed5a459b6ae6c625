"""The graph's threads, children and streams behave as in a program of its own."""

import os
import signal

import pytest

from tests.support.graphs import chain, marks, wait_until
from tests.support.processes import is_running


@pytest.mark.long
def test_background_work_finishes_at_a_normal_exit(project):
    work = """
        import subprocess, threading
        threading.Thread(target=lambda: (time.sleep(4), Path("thread.txt").touch())).start()
        subprocess.Popen("while [ ! -e go ]; do sleep 0.05; done; touch child.txt", shell=True)
    """
    project.write("flow.py", chain(start=work))
    try:
        assert "background work" in project.run("run", "flow.py", status=0).err
    finally:
        (project.folder / "go").touch()
    assert (project.folder / "thread.txt").exists()
    wait_until((project.folder / "child.txt").exists)


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM", "SIGKILL"])
def test_no_child_outlives_a_killed_debugger(project, name):
    waits = """
        import subprocess
        child = subprocess.Popen(["sleep", "200"])
        print(os.getpid(), child.pid, file=open("pids", "w"), flush=True)
        child.wait()
    """
    project.write("flow.py", chain(wait=waits))
    with project.start("run", "flow.py") as debugger:
        pids = wait_until(lambda: marks(project.folder / "pids"))
        assert all(map(is_running, pids))
        os.kill(debugger.pid, getattr(signal, name))
    wait_until(lambda: not any(map(is_running, pids)))


def test_a_program_may_wrap_its_output_anew(project):
    wraps = "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')\n"
    project.write("flow.py", wraps + chain(greet="print('héllo')"))
    assert "héllo" in project.run("run", "flow.py", status=0).out


def effects_of(project, *options):
    project.run("run", "flow.py", *options, status=0)
    events = project.report("show", "last", "--events")["events"]
    return [event["detail"] for event in events if event["kind"] == "effect"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.long
def test_a_process_pool_is_one_effect_and_works_offline(project, method):
    pool = f"""
        import concurrent.futures, math, multiprocessing
        context = multiprocessing.get_context("{method}")
        with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
            assert list(pool.map(math.isqrt, [4, 9])) == [2, 3]
    """
    project.write("flow.py", chain(square=pool))
    assert effects_of(project, "--offline") == ["a multiprocessing worker"]


def test_changes_to_files_and_folders_are_effects(project):
    project.write("ledger.txt", "1")
    (project.folder / "old").mkdir()
    changes = """
        import shutil
        os.truncate("ledger.txt", 0)
        os.symlink("ledger.txt", "link")
        shutil.rmtree("old")
        os.makedirs("new")
        os.makedirs("new", exist_ok=True)
    """
    project.write("flow.py", chain(tidy=changes))
    assert effects_of(project) == [
        "ledger.txt (truncated)",
        "link (linked)",
        "old (folder removed)",
        "new (folder made)",
    ]


def test_pdb_set_trace_is_a_breakpoint(project):
    project.write("flow.py", chain(look="import pdb\npdb.set_trace()\nreturn {'n': 42}"))
    result = project.run("run", "flow.py", "--json", status=0)
    assert (result.json["state"]["n"], "pdb has no terminal" in result.err) == (42, True)


@pytest.mark.wide
def test_a_value_under_the_stated_bound_is_stored(project):
    project.write(
        "flow.py",
        chain(
            fill="return {'value': 'x' * 120_000_000}",
            count="return {'n': len(state.value), 'value': None}",
        ),
    )
    assert project.report("run", "flow.py", status=0)["state"]["n"] == 120_000_000

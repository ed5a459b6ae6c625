"""The diagnostic log, and the internal errors that point to it."""

import os

from tests.support.graphs import chain

KEY = "sk-live-0123456789abcdefghij"


def with_log(**variables):
    return os.environ | {"GRAPHDEBUG_LOG": "debug.log", **variables}


def test_both_processes_write_it_and_no_credential_is_in_it(project):
    configures_logging = (
        "import logging.config\nlogging.config.dictConfig({'version': 1})\n"
        "logging.basicConfig(level='DEBUG')\n"
    )
    leak = "print(os.environ['SHOP_KEY'])\nraise KeyError(state.value)"
    project.write("app/flow.py", configures_logging + chain(leak=leak))
    project.write("app/langgraph.json", '{"graphs": {"flow": "./flow.py:graph"}}')
    words = ("--input", f'{{"value": "{KEY}"}}', "--config", f'{{"token": "{KEY}"}}')
    result = project.run("run", "app", *words, env=with_log(SHOP_KEY=KEY), status=1)

    log = (project.folder / "debug.log").read_text()
    assert "debugger[" in log and "worker[" in log and "step 1: failure" in log
    assert "received next_step" in log and "received next_step" not in result.out + result.err
    assert KEY not in log


def test_a_dry_run_does_not_hold_it_as_a_write(project):
    project.write("flow.py", chain(one="pass", two="pass"))
    assert project.report("run", "flow.py", "--dry-run", env=with_log())["status"] == "done"


def test_a_log_that_cannot_be_written_is_refused(project):
    assert "GRAPHDEBUG_LOG" in project.refusal("runs", env=with_log(GRAPHDEBUG_LOG="no/such/file"))


def test_an_internal_error_of_the_debugger_points_to_the_log(project):
    project.write(
        "site/sitecustomize.py",
        "import graphdebug.store.store as store\nstore.Store.runs = None",
    )
    broken = {"PYTHONPATH": str(project.folder / "site")}
    [line] = project.run("runs", env=os.environ | broken, status=1).err.splitlines()
    assert "TypeError" in line and "GRAPHDEBUG_LOG=FILE" in line
    assert "debug.log" in project.run("runs", env=with_log(**broken), status=1).err
    assert "runs.py" in (project.folder / "debug.log").read_text()


def test_an_internal_error_of_the_worker_points_to_the_log(project):
    breaks_worker = "import graphdebug.core.patch as patch\npatch.diff = None\n"
    project.write("flow.py", breaks_worker + chain(one="pass"))
    assert "debug.log" in project.refusal("run", "flow.py", env=with_log())
    assert "internal error: TypeError" in (project.folder / "debug.log").read_text()

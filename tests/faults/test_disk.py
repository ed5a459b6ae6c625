"""A full disk, a read-only folder and a damaged file."""

import ctypes
import os
import random
import resource
import shutil
import signal
import sqlite3

import pytest

from graphdebug.cli import main
from tests.support.graphs import chain

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def test_a_full_disk_keeps_the_earlier_steps(project):
    steps = {f"step{n}": "return {'log': [os.urandom(50_000).hex()]}" for n in range(20)}
    project.write("flow.py", chain(**steps))

    def allow_one_megabyte():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    refusal = project.refusal("run", "flow.py", preexec_fn=allow_one_megabyte)
    assert "the disk may be full" in refusal
    kept = project.report("show", "last")["state"]["log"]
    log = project.report("resume", "last", status=0)["state"]["log"]
    assert 0 < len(kept) < len(log) == 20 and log[: len(kept)] == kept


@pytest.mark.long
def test_runs_can_be_read_on_a_full_disk(project):
    project.run("run", "approval", status=3)
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}
    assert project.report("show", "last", status=0, **full)["status"] == "paused"


@pytest.mark.long
@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM])
def test_the_file_alone_has_the_run_after_a_signal(project, ending):
    project.write(
        "flow.py",
        chain(
            first="return {'log': ['kept']}", wait="print('waiting')\nimport time; time.sleep(300)"
        ),
    )
    with project.start("run", "flow.py") as process:
        assert any("waiting" in line for line in process.stdout)
        process.send_signal(ending)
        assert process.wait() == -ending
    copy = shutil.copy(project.database, project.folder / "copy.db")
    assert project.report("show", "last", "--db", copy)["state"]["log"] == ["kept"]


@pytest.mark.long
@pytest.mark.timeout(25)
def test_rm_does_not_wait_for_a_reader(project):
    project.run("run", "approval", status=3)
    reader = sqlite3.connect(project.database, isolation_level=None)
    reader.execute("BEGIN")
    assert reader.execute("SELECT count(*) FROM runs").fetchone() == (1,)
    project.run("rm", 1, status=0)
    reader.close()
    assert "no runs" in project.refusal("show", "last")


async def test_only_a_decision_or_an_effect_waits_for_the_disk(project, store, open_controller):
    steps = {"plan": "pass", "gate": "interrupt('?')", "pay": "open('paid', 'w').close()"}
    project.write("flow.py", chain(**steps, end="pass"))
    controller, waited = await open_controller("flow.py"), []
    await controller.start()
    while controller.head.checkpoint.status != "done":
        if controller.head.checkpoint.interrupts:
            await controller.answer(controller.waiting().id, "yes")
        else:
            await controller.run(1)
        if await store._database.read("PRAGMA synchronous") == [(2,)]:
            waited.append(controller.head.checkpoint.finished or controller.head.checkpoint.kind)
    assert waited == ["decision", ("pay",)]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs /dev/full")
def test_output_that_cannot_be_written_is_an_error(project):
    with open("/dev/full", "w") as full:
        assert "can't write the output" in project.refusal("runs", "--json", stdout=full)


def obey_permissions():
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE)


@pytest.mark.long
def test_a_read_only_folder_can_still_be_read(project):
    project.run("run", "approval", status=3)
    project.database.chmod(0o400)
    project.database.parent.chmod(0o500)
    limited = {"preexec_fn": obey_permissions}
    try:
        assert project.report("show", "last", **limited)["status"] == "paused"
        for words in (["run", "approval"], ["resume", "last", "--answer", "approved"], ["rm", 1]):
            assert "read-only" in project.refusal(*words, **limited)
        new = project.database.with_name("new.db")
        assert "can't write" in project.refusal("run", "approval", "--db", new, **limited)
    finally:
        project.database.parent.chmod(0o700)


@pytest.mark.parametrize("rounds", [40, pytest.param(400, marks=pytest.mark.wide)])
def test_a_damaged_database_never_gives_a_traceback(project, capsys, rounds):
    project.run("run", "approval", "--answer", "approved", status=0)
    project.run("replay", "last", "--decision", 1, "--answer", "rejected", status=0)
    whole, chance, refusals = project.database.read_bytes(), random.Random(1), []
    used = [position for position, byte in enumerate(whole) if byte]
    for number in range(rounds):
        data, start = bytearray(whole), chance.choice(used)
        length = chance.choice([1, 1, 8, 500])
        data[start : start + length] = chance.randbytes(length)
        file = project.folder / f"{number}.db"
        file.write_bytes(data[:start] if number % 10 == 0 else data)
        for words in (["runs"], ["show", "1.1", "--events"], ["diff", "1.1", "1.2", "--json"]):
            if main([*words, "--db", str(file)]):
                refusals += capsys.readouterr().err.splitlines()
        file.unlink()
    assert all(line.startswith("graphdebug: ") for line in refusals)
    assert any("is damaged" in line for line in refusals)

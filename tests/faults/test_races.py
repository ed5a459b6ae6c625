"""Several commands on one database."""

import json

import pytest

from tests.support.graphs import chain, leaves_mark, marks, wait_until


def reports_of(commands):
    outputs = [command.communicate(timeout=120) for command in commands]
    assert [err for _, err in outputs] == [""] * len(commands)
    return [json.loads(out) for out, _ in outputs]


@pytest.mark.long
def test_eight_commands_at_once_lose_nothing(project):
    steps = {f"step{n}": f"return {{'log': [str(state.n) * {n} * 20]}}" for n in range(30)}
    project.write("flow.py", chain(**steps, gate="return {'value': interrupt('?')}"))
    reports = reports_of(
        [
            project.start("run", "flow.py", "--input", f'{{"n": {n}}}', "--answer", n, "--json")
            for n in range(8)
        ]
    )
    assert sorted(report["branch"] for report in reports) == [f"{n}.1" for n in range(1, 9)]
    for n, report in enumerate(reports):
        log = [str(n) * step * 20 for step in range(30)]
        assert project.report("show", report["branch"])["state"] == {"n": n, "value": n, "log": log}


def test_two_answers_from_one_tip_make_two_branches(project):
    # Each command has read the tip by the time its worker imports the graph.
    barrier = f"{leaves_mark('loaded')}\nwhile Path('wait').exists(): time.sleep(0.01)\n"
    asks = "return {'log': [interrupt('?')]}"
    project.write("flow.py", chain(one=asks, two=asks) + barrier)
    project.run("run", "flow.py", status=3)
    wait = project.write("wait", "")
    commands = [project.start("resume", "1.1", "--answer", each, "--json") for each in "ab"]
    wait_until(lambda: len(marks(project.folder / "loaded")) == 3)
    wait.unlink()
    reports = reports_of(commands)
    assert sorted(report["branch"] for report in reports) == ["1.1", "1.2"]
    for answer, report in zip("ab", reports, strict=True):
        stored = project.report("show", report["branch"])
        assert (stored["state"]["log"], stored["interrupts"][0]["node"]) == ([answer], "two")

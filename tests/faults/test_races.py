"""Several commands on one database."""

import json

import pytest

from tests.support.graphs import chain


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

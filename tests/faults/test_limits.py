"""Odd and huge values neither crash nor change silently."""

import pytest

from tests.support.graphs import chain

ODD_VALUES = {
    "float('nan')": "<float nan>",
    "-0.0": -0.0,
    "2**64": 2**64,
    "1 << 20_000": "<int 0x1" + "0" * 5_000 + ">",
    "{1: 'a', '1': 'b', (2, 3): None}": {"<int 1>": "a", "1": "b", "[2, 3]": None},
    "b'\\xff\\x00'": "<bytes b'\\xff\\x00'>",
    "'\\ud83d'": "\ud83d",
    "'^' + 'A' * 22": "^" + "A" * 22,
    "{'$': 'int', 'value': '0x1'}": {"$": "int", "value": "0x1"},
}


def test_odd_values_come_back_as_they_were(project):
    values = f"[{', '.join(ODD_VALUES)}]"
    check = (
        f"interrupt('?')\nsys.set_int_max_str_digits(0)\nassert repr(state.value) == repr({values})"
    )
    project.write("flow.py", chain(write=f"return {{'value': {values}}}", check=check))
    assert project.report("run", "flow.py", status=3)["state"]["value"] == [*ODD_VALUES.values()]
    project.run("show", "last", status=0)
    project.run("resume", "last", "--answer", "ok", status=0)


@pytest.mark.parametrize(
    ("making", "cause"),
    [
        ("value = []; value.append(value)", "holds itself"),
        ("value = []\nfor _ in range(5000): value = [value]", "nested over 100 deep"),
        ("value = [1]\nfor _ in range(40): value = [value, value]", "repeats its own parts"),
        ("import threading; value = threading.Lock()", "lock"),
        pytest.param("value = 'x' * 300 * 2**20", "too large", marks=pytest.mark.wide),
    ],
)
def test_a_value_that_cannot_be_stored_fails_its_step_by_name(project, making, cause):
    project.write("flow.py", chain(write=f"{making}\nreturn {{'value': value}}"))
    report = project.report("run", "flow.py", status=1)
    assert cause in report["error"] and "value" in report["error"]
    assert report["state"]["value"] is None


@pytest.mark.long
def test_endless_output_is_cut_with_a_mark(project):
    max_line, max_events = 2 * 2**20, 10_000
    talk = f"print('x' * {3 * max_line})\nfor n in range({5 * max_events}): print(n)"
    project.write("flow.py", chain(talk=talk))
    project.run("run", "flow.py", "--json", status=0)
    events = project.report("show", "last", "--events")["events"]
    printed = [event["text"] for event in events if event["kind"] == "print"]
    assert len(printed) == max_events and len(printed[0]) <= max_line and "[cut" in printed[0]
    assert any(event["kind"] == "notice" and "cut" in event["text"] for event in events)


@pytest.mark.long
def test_each_way_past_a_bound_is_cut_or_refused_on_langgraph(project):
    flow = """
        from typing import TypedDict
        from langgraph.config import get_stream_writer
        from langgraph.graph import START, StateGraph

        class State(TypedDict):
            value: object

        def work(state):
            for number in range(40):
                get_stream_writer()(str(number) * 2**19)
            if state["value"] == "error":
                raise ValueError("x" * 50 * 2**20)
            value = [1]
            for _ in range(40):
                value = [value, value]
            return {"value": value}

        graph = StateGraph(State).add_node(work).add_edge(START, "work")
    """
    project.write("flow.py", flow)
    report = project.report("run", "flow.py", "--input", '{"value": "error"}', status=1)
    assert len(report["traceback"]) < 200_000 and "[cut" in report["traceback"]
    events = project.report("show", "last", "--events")["events"]
    assert any(each["kind"] == "notice" and "custom events" in each["text"] for each in events)
    assert project.database.stat().st_size < 20 * 2**20
    report = project.report("run", "flow.py", "--input", '{"value": 1}', status=1)
    assert "value holds a list that repeats its own parts" in report["error"]
    with (project.folder / "in.json").open("w") as file:
        file.truncate(300 * 2**20)
    assert "in.json is too large" in project.refusal("run", "flow.py", "--input", "@in.json")


def test_an_input_nested_too_deep_is_refused(project):
    project.write("deep.json", "[" * 50_000 + "]" * 50_000)
    assert "nested over 100 deep" in project.refusal("run", "approval", "--input", "@deep.json")

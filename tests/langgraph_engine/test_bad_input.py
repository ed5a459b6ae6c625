import re

import pytest

from tests.langgraph_engine.cases import straight
from tests.langgraph_engine.flows import answer, write_flow
from tests.support.controllers import edit, refused

long = pytest.mark.long


@long
async def test_input_and_answers_that_are_refused(project, open_controller, store):
    source = """
        def read(state):
            return {"log": [state["note"]]}

        graph = chain(read=read, gate=gate).compile(interrupt_before=["gate"])
    """
    controller = await open_controller(write_flow(project, source))
    for given, cause in [
        ({"log": []}, "read reads 'note', which the input lacks"),
        ({"nte": "x"}, "the graph has no field nte"),
        ({"log": 7, "note": "x"}, "the input does not fit"),
    ]:
        with refused(f"{cause}.*The graph takes log and note"):
            await controller.start(given)
    with refused("takes an object with log and note"):
        await controller.start([1])
    assert await store.runs() == []

    await controller.start({"note": "x"})
    assert (await controller.run()).reason == "static pause"
    with refused("waits for no answer"):
        await controller.answer("any", "yes")
    await controller.run()
    with refused(f"no interrupt 123 is .* It has {controller.waiting().id}"):
        await controller.answer("123", "yes")
    assert await answer(controller, None) == {"log": ["x", None], "note": "x"}


@long
def test_a_pydantic_state_names_the_field_that_does_not_fit(project):
    source = """
        from pydantic import BaseModel

        class Order(BaseModel):
            amount: int
            note: str = ""

        graph = chain(Order, a=lambda s: {"note": "seen"})
    """
    refusal = project.refusal("run", write_flow(project, source), "--input", '{"amount": "many"}')
    assert re.search(r"does not fit: amount.*takes amount and note", refusal)


@long
async def test_a_raised_node_interrupt_takes_an_edit_and_no_answer(run_flow):
    source = """
        from langgraph.errors import NodeInterrupt

        def check(state):
            if not state.get("note"):
                raise NodeInterrupt("It needs a note")
            return {"log": ["passed"]}

        graph = chain(check=check)
    """
    controller = await run_flow(source)
    with refused("check takes no answer") as refusal:
        await answer(controller, "yes")
    assert refusal.value.code == "needs_edit"
    await edit(controller, "note=here")
    await straight(controller)
    assert controller.head.state["log"] == ["passed"]


@long
async def test_a_value_that_cannot_be_stored_is_named_with_its_key_and_type(run_flow):
    controller = await run_flow("graph = chain(a=lambda s: {'note': threading.Lock()}, gate=gate)")
    assert "note holds a _thread.lock, which can't be" in controller.head.checkpoint.failure.message


@long
async def test_a_key_error_with_a_list_is_shown_as_it_was_raised(run_flow):
    controller = await run_flow("def a(state):\n raise KeyError(['note'])\ngraph = chain(a=a)")
    assert str(controller.head.checkpoint.failure) == "a: KeyError: ['note']"


@long
def test_an_untested_major_version_is_refused(project):
    project.write("langgraph-2.0.0.dist-info/METADATA", "Name: langgraph\nVersion: 2.0.0\n")
    refusal = project.refusal("run", write_flow(project, "graph = chain(gate=gate)"))
    assert "LangGraph 2.0.0: that major version has not been" in refusal


@pytest.mark.parametrize(("read", "blames_input"), [("state", True), ("other", False)])
@pytest.mark.long
async def test_the_input_is_blamed_only_for_a_key_of_the_state(run_flow, read, blames_input):
    node = f"def b(state):\n other = {{}}\n {read}['note']\n"
    controller = await run_flow(f"{node}graph = chain(a=lambda state: None, b=b)")
    assert ("The input may lack it" in str(controller.head.checkpoint.failure)) == blames_input

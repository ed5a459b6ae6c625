"""Threads that plain LangGraph made from the cases, read from SQLite."""

import pytest
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from graphdebug.core.saved_threads import NOT_SAVED
from graphdebug.debugger.forms import form_for
from tests.importing.checks import finish, replay_each_script
from tests.importing.service import FOLDER, serve_case
from tests.langgraph_engine.cases import EXPECTED, is_subset
from tests.support.controllers import back_to_decision, edges_taken, refused

# The order of parallel answers is not saved, and the functional API's replays are refused.
UNORDERED, FUNCTIONAL = {"parallel", "send"}, {"functional"}


@pytest.fixture
def open_case(load_case, source, imported, trace):
    async def opener(name: str, thread: str):
        if not source.exists():
            async with AsyncSqliteSaver.from_conn_string(str(source)) as saver:
                await serve_case(load_case(name), saver)
        trace.write_text("")
        controller = await imported(thread, str(FOLDER / f"{name}.py"))
        assert trace.read_text() == "", "importing runs no node"
        return controller

    return opener


@pytest.mark.sampled("subgraph")
@pytest.mark.long
@pytest.mark.parametrize("name", sorted(EXPECTED))
async def test_a_paused_thread_resumes(name, open_case, trace):
    script = EXPECTED[name]["scripts"][0]
    for count in range(len(script["answers"])):
        controller = await open_case(name, f"paused-{count}")
        assert controller.head.checkpoint.status == "paused"
        assert len(await controller.history.decisions(1)) == count
        await finish(controller, script, count, trace)


@pytest.mark.sampled("agent_middleware")
@pytest.mark.long
@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - UNORDERED - FUNCTIONAL))
async def test_a_finished_thread_replays_to_each_other_outcome(name, open_case, trace):
    await replay_each_script(await open_case(name, "finished"), name, trace)


@pytest.mark.sampled("nested", "send")
@pytest.mark.long
@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - FUNCTIONAL))
async def test_an_import_has_the_path_and_decisions_of_a_live_run(
    name, open_case, open_controller, trace
):
    copied, script = await open_case(name, "finished"), EXPECTED[name]["scripts"][0]
    live = await open_controller(str(FOLDER / f"{name}.py"))
    await live.start(EXPECTED[name]["input"])
    while (await live.run()).reason == "static pause":
        continue
    await finish(live, script, 0, trace)
    assert sorted(await copied.history.path(1)) == sorted(await live.history.path(1))
    assert edges_taken(copied) == edges_taken(live)
    theirs, ours = [[made for _, made in await s.history.decisions(1)] for s in (copied, live)]
    assert len(theirs) == len(ours)
    graph = await live.load()

    def form_at(made):
        return form_for(made.interrupt, graph)

    for made in theirs:
        assert any(
            made.interrupt.path == each.interrupt.path
            and made.answer in (each.answer, NOT_SAVED)
            and made.interrupt.payload in (each.interrupt.payload, NOT_SAVED)
            and made.interrupt.schema == each.interrupt.schema
            and (made.interrupt.payload == NOT_SAVED or form_at(made) == form_at(each))
            for each in ours
        ), made


@pytest.mark.long
async def test_the_order_of_parallel_answers_is_marked_as_a_guess(open_case):
    controller = await open_case("parallel", "finished")
    assert any("a guess" in getattr(e, "text", "") for _, e in await controller.history.events(1))
    last = await back_to_decision(controller, 2)
    await controller.answer(last.interrupt.id, "no")
    await controller.run()
    wanted = {"legal": "yes", "finance": "yes", last.interrupt.payload["team"]: "no"}
    [script] = [
        script
        for script in EXPECTED["parallel"]["scripts"]
        if {each["payload"]["team"]: each["answer"] for each in script["answers"]} == wanted
    ]
    assert is_subset(script["outcome"], controller.head.state)


@pytest.mark.long
async def test_what_a_second_question_overwrote_is_marked(open_case):
    controller = await open_case("two_questions", "finished")
    (_, first), (step, second) = await controller.history.decisions(1)
    assert (first.interrupt.payload, first.answer) == (NOT_SAVED, "Lisbon")
    assert (second.interrupt.payload, second.answer) == ("How many nights in Lisbon?", NOT_SAVED)
    await controller.seek(1, step)
    with refused(r"can't be replayed exactly: .* does not have its answer"):
        await controller.run(1)


@pytest.mark.long
async def test_a_decision_among_task_calls_is_refused_with_the_reason(open_case, store):
    controller = await open_case("functional", "finished")
    assert is_subset(EXPECTED["functional"]["scripts"][0]["outcome"], controller.head.state)
    made = await back_to_decision(controller, 2)
    with refused("does not say which @task calls had finished"):
        await controller.answer(made.interrupt.id, "discard")
    assert len((await store.run(1)).branches) == 1

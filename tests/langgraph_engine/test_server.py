"""A manifest's graph gets what `langgraph dev` would give it."""

import json

import pytest

from tests.langgraph_engine.flows import answer, notices_about, write_flow
from tests.support.controllers import refused

pytestmark = pytest.mark.long

FACTORIES = """
    import contextlib
    from langchain_core.runnables import RunnableConfig
    from langgraph.config import get_store
    from langgraph_sdk.runtime import ServerRuntime

    @dataclasses.dataclass
    class Plan:
        tier: str = "free"

    def build(tier):
        def ask(state, runtime):
            return {"log": [tier, runtime.context.tier, interrupt("Send?")]}

        return StateGraph(State, Plan).add_node(ask).add_edge(START, "ask").compile()

    @contextlib.asynccontextmanager
    async def by_runtime(runtime: ServerRuntime[Plan]):
        yield build(runtime.execution_runtime.context.tier)

    def by_both(server: "ServerRuntime", settings):
        assert server.store is get_store()
        assert server.execution_runtime.context == {"tier": "gold"}
        return build(settings["configurable"]["tier"])

    def rebound(config: RunnableConfig):
        return build(config["configurable"]["tier"]).with_config(config)
"""


@pytest.fixture
def serve(project, open_controller):
    async def serve(source, name="graph", settings=(), **overrides):
        write_flow(project, source)
        manifest = {"graphs": {"agent": f"./flow.py:{name}"}, **dict(settings)}
        project.write("langgraph.json", json.dumps(manifest))
        controller = await open_controller(".", **overrides)
        await controller.start({"log": []})
        await controller.run()
        return controller

    return serve


@pytest.mark.parametrize(
    ("name", "option"), [("by_runtime", "context"), ("by_both", "context"), ("rebound", "config")]
)
async def test_a_factory_gets_the_runtime_and_the_config(serve, name, option):
    controller = await serve(FACTORIES, name, **{option: {"tier": "gold"}})
    assert await answer(controller, "yes") == {"log": ["gold", "gold", "yes"]}


async def test_the_store_is_indexed_in_a_later_process_too(project, serve, open_controller):
    embed = """
        def embed(texts):
            return [[float(word in text) + 0.01 for word in ("tea", "jazz")] for text in texts]
    """
    project.write("vectors.py", embed)
    source = """
        def remember(state, *, store):
            for fact in ("likes tea", "plays jazz"):
                store.put(("facts",), fact, {"text": fact})

        def recall(state, *, store):
            [hit] = store.search(("facts",), query=interrupt("What?"), limit=1)
            return {"log": [hit.value["text"], hit.score > 0.9]}

        graph = chain(remember=remember, recall=recall).compile()
    """
    index = {"dims": 2, "embed": "./vectors.py:embed", "fields": ["text"]}
    first = await serve(source, settings={"store": {"index": index}})
    assert await answer(await open_controller(first.ref), "jazz") == {"log": ["plays jazz", True]}
    with refused(r"store\.index did not load: .*'nothing'"):
        await serve(source, settings={"store": {"index": index | {"embed": "vectors.py:nothing"}}})


async def test_the_config_has_the_servers_ids_and_unused_settings_get_a_notice(serve):
    source = """
        def look(state, config):
            keys = ("graph_id", "assistant_id", "run_id")
            return {"log": [[config["configurable"][key] for key in keys]]}

        graph = chain(one=look, two=look, gate=gate, three=look).compile()
    """
    settings = {"auth": {"path": "a.py:auth"}, "store": {"ttl": {}}, "python_version": "3.12"}
    controller = await serve(source, settings=settings)
    one, two, _, three = (await answer(controller, "yes"))["log"]
    assert one == two
    assert one[:2] == three[:2] == ["agent", "fe096781-5601-53d2-b2f6-0d3403f7e9ca"]
    assert one[2] != three[2]
    notices = await notices_about(controller, "manifest")
    assert [text.split()[2] for text in notices] == ["auth", "store.ttl"]

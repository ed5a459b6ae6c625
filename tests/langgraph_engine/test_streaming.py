"""A model streams if the program asks it to, or with --stream, and never otherwise."""

import json

import pytest

from graphdebug.debugger.session.listener import Listener
from graphdebug.testing import GraphUnderTest
from tests.langgraph_engine.flows import answer, write_flow
from tests.support.mock_openai import Raw, Refusal, call, chunk
from tests.support.policies import options_with
from tests.support.screen import using

long = pytest.mark.long

CHAT = """
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_openai import ChatOpenAI

    class Meter(BaseCallbackHandler):
        def on_llm_end(self, response, **_):
            self.usage = (response.llm_output or {}).get("token_usage")

    model = ChatOpenAI(model="mock-model", max_retries=0)

    def invokes(state):
        meter = Meter()
        reply = model.invoke("Hi", {"callbacks": [meter]})
        return {"log": [reply.text, meter.usage and meter.usage["total_tokens"]]}

    def streams(state):
        return {"log": ["".join(part.text for part in model.stream("Hi"))]}

    graph = chain(invokes=invokes, streams=streams, again=invokes)
"""

# An API whose streams and whole replies differ in form, through a model as small as can be.
OTHER_API = """
    import json, os, httpx
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, AIMessageChunk
    from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

    def post(messages, **more):
        body = {"model": "m", "max_tokens": 9, **more}
        body["messages"] = [{"role": "user", "content": messages[-1].text}]
        return httpx.post(os.environ["OPENAI_BASE_URL"] + "/messages", json=body)

    class Model(BaseChatModel):
        _llm_type = "other"

        def _generate(self, messages, *_, **__):
            text = post(messages).json()["content"][0]["text"]
            return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])

        def _stream(self, messages, *_, **__):
            for line in post(messages, stream=True).text.split("data: ")[1:]:
                if text := json.loads(line).get("delta", {}).get("text"):
                    yield ChatGenerationChunk(message=AIMessageChunk(text))

    def ask(state):
        return {"log": [Model().invoke(f"Question {len(state['log'])}").text]}

    graph = chain(gate=gate, ask=ask)
    graph.add_conditional_edges("ask", lambda state: "ask" if len(state["log"]) < 4 else END)
"""


def whole(text):
    reply = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
    return Raw([json.dumps(reply).encode()], "application/json")


def in_parts(text):
    return Raw(
        [
            {"type": "message_start", "message": {"content": [], "usage": {}}},
            {
                "type": "content_block_start",
                "index": 0,
                "content_block": {"type": "text", "text": ""},
            },
            {"type": "content_block_delta", "index": 0, "delta": {"text": text}},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {}},
            {"type": "message_stop"},
        ]
    )


def streamed(mock):
    return [bool(request.get("stream")) for request in mock.requests]


class Tokens(Listener):
    def __init__(self):
        self.nodes = set()

    def on_event(self, event):
        if event.kind == "token":
            self.nodes.add(event.node)


@pytest.mark.long
async def test_only_the_programs_own_stream_is_one(run_flow, mock_model):
    mock_model.respond = lambda request: "Hello there"
    tokens = Tokens()
    controller = await run_flow(CHAT, listener=tokens)
    assert controller.head.state["log"] == ["Hello there", 18, "Hello there", "Hello there", 18]
    assert streamed(mock_model) == [False, True, False]
    assert tokens.nodes == {"streams"}


@long
async def test_a_server_that_refuses_streams_gives_a_reply(run_flow, mock_model):
    mock_model.respond = lambda request: (
        Refusal(400, "no streams") if request.get("stream") or "stream_options" in request else "Hi"
    )
    controller = await run_flow(CHAT + "    graph = chain(invokes=invokes)")
    assert controller.head.state["log"] == ["Hi", 18]


@long
async def test_a_reply_that_is_cut_off_fails(run_flow, mock_model):
    mock_model.respond = lambda request: (
        Raw([chunk(role="assistant", content="rep")])
        if request.get("stream")
        else Raw([b'{"choices": [{"mess'], "application/json", drop=True)
    )
    controller = await run_flow(CHAT)
    assert (controller.head.checkpoint.failure.node, controller.head.state["log"]) == (
        "invokes",
        [],
    )


@long
async def test_a_tool_runs_though_the_servers_streams_lack_an_index(run_flow, mock_model):
    source = """
        from langchain.agents import create_agent
        from langchain_openai import ChatOpenAI

        def pay(name: str, amount: int) -> str:
            "Pays."
            return f"paid {name} {amount}"

        graph = create_agent(ChatOpenAI(model="mock-model", max_retries=0), [pay])
    """
    parts = [{"name": "pay", "arguments": ""}, {"arguments": '{"name": "Alice", "amount": 500}'}]
    broken = Raw([chunk(tool_calls=[{"id": "", "function": part}]) for part in parts])

    def respond(request):
        if (last := request["messages"][-1])["role"] == "tool":
            return last["content"]
        return broken if request.get("stream") else call("pay", name="Alice", amount=500)

    mock_model.respond = respond
    controller = await run_flow(source, {"messages": ["hi"]})
    assert controller.head.state["messages"][-1]["content"] == "paid Alice 500"


@long
async def test_the_switch_shows_in_the_heading_and_acts_on_the_next_step(
    project, mock_model, monkeypatch
):
    monkeypatch.chdir(project.folder)
    write_flow(project, CHAT + "    graph = chain(one=invokes, two=invokes, three=invokes)")
    async with using("flow.py", input='{"log": []}') as user:
        await user.do("s", "before two · sync", gone=["--stream"])
        await user.do("S", "sync · --stream")
        await user.do("s", "before three")
        await user.do("S", gone=["--stream"])
        await user.do("s", "1.1 · done")
    assert streamed(mock_model) == [False, True, False]


@long
def test_suggested_commands_repeat_it(project):
    out = project.run("run", "approval", "--stream", status=3).out
    assert out.splitlines()[0].endswith("sync · --stream · live")
    assert "graphdebug resume 1.1 --stream --answer V" in out


@pytest.mark.wide
async def test_a_replay_and_an_export_find_streamed_recordings_in_any_api(
    project, run_flow, open_controller, mock_model
):
    mock_model.script(in_parts("a"), whole("b"), in_parts("c"))
    first = await run_flow(OTHER_API, options=options_with(stream=True))
    await first.answer(first.waiting().id, "yes")
    await first.run(2)
    for _ in range(2):
        first.session.toggle_streaming()
        await first.run(1)
    assert first.head.state == {"log": ["yes", "a", "b", "c"]}

    later = await open_controller(first.ref)
    await later.seek(1, 1)
    assert await answer(later, "no") == {"log": ["no", "a", "b", "c"]}

    file = project.folder / "test_flow.py"
    project.run("export", "1.1", "--output", file, status=0)
    exported = {"__file__": str(file)}
    exec(file.read_text(), exported)
    exported["test_yes"]()
    assert streamed(mock_model) == [True, False, True]


@long
@pytest.mark.parametrize(("options", "streams"), [({}, False), ({"stream": True}, True)])
def test_a_test_streams_only_if_it_says_so(project, mock_model, monkeypatch, options, streams):
    monkeypatch.setenv("GRAPHDEBUG_RECORD", "1")
    write_flow(project, CHAT + "    graph = chain(invokes=invokes)")
    graph = GraphUnderTest("flow.py", project.folder / "test_flow.py", **options)
    with graph.run({"log": []}, recording="one") as run:
        run.expect_done()
    assert streamed(mock_model) == [streams]

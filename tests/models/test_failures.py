"""A call that fails names its cause, and the run continues once that is fixed."""

import socket
import threading

import pytest

from graphdebug import Model, ModelError
from tests.models.chat import HELLO, new_run, said
from tests.models.steps import begin, events, go, graph
from tests.support.mock_openai import KEY, MODEL, Raw, Refusal, Reply, call, chunk
from tests.support.policies import options_with

REFUSALS = {
    "rate limit": (Refusal(429, "Slow down"), "rate limit of .* .HTTP 429: Slow down.. Wait"),
    "quota": (Refusal(429, "Pay up", "insufficient_quota"), "has no quota left"),
    "server fault": (Refusal(503, "Loading"), "failed .HTTP 503: Loading.. Resume"),
    "bad request": (Refusal(400, "Too long"), "refused the request .HTTP 400: Too long"),
    "region": (
        Refusal(403, "Not in your region"),
        r"access .HTTP 403: Not in your region.\. Fix that",
    ),
    "wrong path": (Refusal(404, "Not Found"), "has no chat API.* ends in /v1"),
}
SETTINGS = {
    "no key": ("OPENAI_API_KEY", "", "wants an API key, and none is set. Set OPENAI_API_KEY"),
    "wrong key": ("OPENAI_API_KEY", "wrong", "refused the API key .*provided: <secret>"),
    "mangled key": ("OPENAI_API_KEY", "sk-…", "a character that no key has"),
    "unknown model": ("OPENAI_MODEL", "gtp", "has no model gtp .* --model"),
    "no model": ("OPENAI_MODEL", "", "no model is named. Pass --model"),
}


@pytest.fixture
def closed_url():
    """A port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


def fails_with(cause):
    run = new_run(Model(retries=0))
    with pytest.raises(ModelError, match=cause) as raised:
        run.start(HELLO)
    assert "\n" not in str(raised.value)
    return run


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_is_explained(mock_model, name):
    refusal, cause = REFUSALS[name]
    mock_model.script(refusal, "Fixed")
    assert said(fails_with(cause).resume(), "ai") == ["Fixed"]


@pytest.mark.parametrize("name", SETTINGS)
def test_a_wrong_setting_is_named(mock_model, monkeypatch, name):
    variable, value, cause = SETTINGS[name]
    with monkeypatch.context() as wrong:
        wrong.setenv(variable, value)
        run = fails_with(cause)
    assert said(run.resume(), "ai") == ["Reply number 1."]


def test_a_refused_connection_names_the_server(mock_model, monkeypatch, closed_url):
    with monkeypatch.context() as wrong:
        wrong.setenv("OPENAI_BASE_URL", closed_url)
        run = fails_with(f"connection to {closed_url} failed .*refused.* fix OPENAI_BASE_URL")
    assert said(run.resume(), "ai") == ["Reply number 1."]


async def test_a_model_with_neither_key_nor_server_is_not_called(open_controller):
    controller = await open_controller(
        "approval", options_with(offline=True, yes=True), model="gpt-5"
    )
    report = await begin(controller, {"request": "Plan"})

    assert report["error"].startswith("draft_action: there is no API key for gpt-5. Set OPENAI_")


@pytest.mark.long
def test_a_mended_run_goes_on_in_a_new_process(project, mock_model):
    failed = project.run("run", "approval", "--model", "gtp", status=1)
    [line] = failed.err.splitlines()
    assert line.startswith(f"graphdebug: draft_action: {mock_model.url} has no model gtp")

    report = project.report("resume", "last", "--model", MODEL, status=3)
    assert (report["branch"], report["state"]["suggested_action"]) == ("1.1", "Reply number 1.")


@pytest.mark.long
async def test_retries_timeouts_and_bad_replies_are_in_the_event_log(
    open_controller, mock_model, project
):
    project.write(
        "flow.py",
        """
        from graphdebug import START, Model, StateGraph
        from sample_graphs.bank import Account, transferMoney

        graph = StateGraph(Account).add_edge(START, "agent")
        graph.add_agent_node("agent", model=Model(timeout=1, retries=1), tools=[transferMoney])
        """,
    )
    released = threading.Event()

    def stalling():
        yield chunk(content="Half a")
        released.wait(60)

    slow_down = Refusal(429, "Slow down")
    not_json = Reply(calls=[("transferMoney", "{amount: 5")])
    misfit = call("transferMoney", recipient="Ada", amount=-5)
    mock_model.script(slow_down, slow_down, Raw(stalling()), not_json, misfit, slow_down, "Done")
    controller = await open_controller("flow.py")
    await controller.start(HELLO)
    for cause in ("rate limit", "timed out after 1 s", "not a JSON object", "greater than 0"):
        report = await go(controller)
        assert cause in report["error"] and report["traceback"] is None
        assert len(report["state"]["messages"]) == 1
    released.set()

    assert (await go(controller))["output"] == "Done"
    # The SDK does not read the body of a response that it retries.
    unread = "HTTP 429: Too Many Requests"
    assert [event.get("error") for event in await events(controller, "model")] == [
        *[unread, "HTTP 429: Slow down"],
        "the reply was cut off: it timed out (ReadTimeout)",
        *[None, None, unread, None],
    ]
    notices = [event["text"] for event in await events(controller, "notice")]
    assert notices == [f"retry 1 of the call to {MODEL}"] * 2


@pytest.mark.wide
async def test_another_client_s_failures_name_their_cause_too(
    open_controller, mock_model, monkeypatch, closed_url
):
    controller = await open_controller(graph("on_chat_openai.py:approval"))
    await controller.start({"request": "Plan"})
    for variable, value, cause in [
        ("OPENAI_API_KEY", "", "OPENAI_API_KEY"),
        ("OPENAI_API_KEY", KEY[::-1], "Incorrect API key provided: <secret"),
        ("OPENAI_MODEL", "gtp", "`gtp` does not exist"),
        ("OPENAI_BASE_URL", closed_url, "Connection error"),
    ]:
        with monkeypatch.context() as wrong:
            wrong.setenv(variable, value)
            assert cause in (await go(await open_controller(controller.ref)))["error"]
    mended = await open_controller(controller.ref)
    assert (await go(mended))["status"] == "paused"
    assert "ConnectError" in (await events(mended, "model"))[-2]["error"]

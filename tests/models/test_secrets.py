"""The provider's key reaches neither the database nor the terminal."""

import sqlite3
import stat
from contextlib import closing

import pytest

from graphdebug.core.secrets import keys_in_source
from tests.models.steps import begin, events, go, replay
from tests.support.mock_openai import KEY, MODEL

WRONG_KEY = "sk-wrong-77c1d0e5b9a24f63a8e1"


def assert_not_stored(project, *keys):
    """Half of a key is as bad as the whole."""
    stored = b"".join(file.read_bytes() for file in project.database.parent.iterdir())
    with closing(sqlite3.connect(project.database)) as database:
        stored += "".join(database.iterdump()).encode()
    assert b"<secret" in stored, "what is stored can't be searched as text"
    assert [key for key in keys if key[6:18].encode() in stored] == []


def test_an_error_that_echoes_the_key_does_not_pass_it_on(project, mock_model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", WRONG_KEY)
    failed = project.run("run", "approval", status=1)
    shown = project.run("show", "last", "--events", "--json", status=0)

    assert mock_model.refused == [f"Incorrect API key provided: {WRONG_KEY}"]
    assert "refused the API key" in failed.err
    assert WRONG_KEY[6:18] not in failed.out + failed.err + shown.out
    assert_not_stored(project, WRONG_KEY)


async def test_the_database_and_its_log_are_for_their_owner_only(open_controller, project):
    await begin(await open_controller("approval"), {"request": "Plan"})

    files = list(project.database.parent.glob("runs.db*"))
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * 3


async def test_a_key_is_concealed_wherever_the_graph_puts_it_and_the_graph_gets_it_back(
    open_controller, project, monkeypatch
):
    in_env_file, in_constant, in_call = KEY, WRONG_KEY, "4b1e9d27c6a04f58b3d7e2a9c1f60485"
    project.write(".env", f"OPENAI_API_KEY={in_env_file}")
    project.write(
        "flow.py",
        f"""
        import dotenv, os, subprocess
        from pydantic import BaseModel
        from graphdebug import START, StateGraph, interrupt

        dotenv.load_dotenv()
        WRITTEN_OUT = "{in_constant}"

        class State(BaseModel):
            keys: list[str] = []

        def all_keys():
            return [os.environ["OPENAI_API_KEY"], WRITTEN_OUT, *dict(api_key="{in_call}").values()]

        def leak(state):
            print(all_keys(), WRITTEN_OUT)
            subprocess.run(["echo", *all_keys()])
            return {{"keys": all_keys()}}

        def gate(state):
            mine = all_keys()
            interrupt({{"keys": state.keys, "constant": WRITTEN_OUT}})
            raise ValueError(f"got back: {{state.keys == mine}}; {{mine}}")

        graph = StateGraph(State).add_node("leak", leak).add_node("gate", gate)
        graph.add_edge(START, "leak").add_edge("leak", "gate")
        """,
    )
    controller = await open_controller("flow.py")
    paused = await begin(controller, {})
    failed = await go(await open_controller(controller.ref), "yes")

    assert paused["state"]["keys"][0] == "<secret OPENAI_API_KEY>"
    assert "got back: True; ['<secret OPENAI_API_KEY>', '<secret " in failed["error"]
    assert_not_stored(project, in_env_file, in_constant, in_call)


async def test_a_key_that_only_a_request_shows_is_concealed_from_then_on(
    open_controller, mock_model, project
):
    key = "from-a-vault-93b0c4e1"
    project.write("vault.txt", key)
    project.write(
        "flow.py",
        f"""
        import os, httpx
        from pydantic import BaseModel
        from graphdebug import START, StateGraph

        def ask(state):
            headers = {{"authorization": "Bearer " + open("vault.txt").read()}}
            body = {{"model": "{MODEL}", "messages": []}}
            url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
            raise ValueError(httpx.post(url, json=body, headers=headers, verify=False).text)

        class State(BaseModel):
            pass

        graph = StateGraph(State).add_node("ask", ask).add_edge(START, "ask")
        """,
    )
    controller = await open_controller("flow.py")

    assert "provided: <secret " in (await begin(controller, {}))["error"]
    assert "provided: <secret>" in (await events(controller, "model"))[0]["error"]
    assert_not_stored(project, key)


async def test_a_typed_key_is_kept_outside_the_database(open_controller, project):
    project.write(
        "flow.py",
        """
        from pydantic import BaseModel
        from graphdebug import START, StateGraph, interrupt

        class State(BaseModel):
            api_key: str
            starts: list[str] = []

        def gate(state, context):
            interrupt()
            return {"starts": [state.api_key[:5], context.data["openai_api_key"][:5]]}

        graph = StateGraph(State).add_node("gate", gate).add_edge(START, "gate")
        """,
    )
    controller = await open_controller("flow.py", context={"openai_api_key": WRONG_KEY})
    assert (await begin(controller, {"api_key": KEY}, "yes"))["state"]["starts"] == [
        "sk-mo",
        "sk-wr",
    ]
    assert await events(controller, "notice") == []

    later = await open_controller(controller.ref)
    assert (await replay(later, "yes"))["state"]["starts"] == ["sk-mo", "sk-wr"]
    (project.folder / ".graphdebug" / "runs.db-secrets").unlink()
    assert_not_stored(project, KEY, WRONG_KEY)


def test_an_import_error_does_not_show_the_key_on_its_line(project):
    project.write("flow.py", f'client = Undefined(api_key="{WRONG_KEY}")')
    shown = project.run("run", "flow.py", status=2).err

    assert 'Undefined(api_key="<secret ' in shown and WRONG_KEY not in shown


@pytest.mark.parametrize(
    ("source", "is_key"),
    [
        ('API_KEY: str = "{}"', True),
        ("os.environ['GEMINI_API_KEY'] = '{}'", True),
        ('Chat(api_key=SecretStr("{}"))', True),
        ('{{"apiKey": "{}"}}', True),
        ('Chat(api_key=key, model="{}")', False),
        ('api_key = os.getenv("{}")', False),
    ],
)
def test_only_what_source_text_gives_as_a_key_is_taken_for_one(source, is_key):
    text = "some-long-name-20241022"
    assert list(keys_in_source(source.format(text))) == [text] * is_key


async def test_a_key_that_a_request_has_used_comes_back_in_a_later_command(
    open_controller, mock_model, project
):
    project.write(
        "flow.py",
        f"""
        import os, httpx
        from pydantic import BaseModel
        from graphdebug import START, StateGraph, interrupt

        class State(BaseModel):
            key: str = ""
            is_intact: bool = False

        def ask(state):
            key = os.environ["OPENAI_API_KEY"]
            body = {{"model": "{MODEL}", "messages": [{{"role": "user", "content": "Hi"}}]}}
            url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
            httpx.post(url, json=body, headers={{"authorization": "Bearer " + key}}, verify=False)
            return {{"key": key}}

        def gate(state):
            interrupt()
            return {{"is_intact": state.key == os.environ["OPENAI_API_KEY"]}}

        graph = StateGraph(State).add_node("ask", ask).add_node("gate", gate)
        graph.add_edge(START, "ask").add_edge("ask", "gate")
        """,
    )
    mock_model.script("Hello")
    controller = await open_controller("flow.py")
    await begin(controller, {})
    done = await go(await open_controller(controller.ref), "yes")

    assert done["state"] == {"key": "<secret OPENAI_API_KEY>", "is_intact": True}

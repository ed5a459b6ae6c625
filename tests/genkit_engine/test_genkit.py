"""What is Genkit's own. The contract for agent loops covers the rest."""

import shutil
from pathlib import Path

import pytest

from tests.support.controllers import refused
from tests.support.mock_openai import call

pytestmark = pytest.mark.long

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(autouse=True)
def programs(project):
    shutil.copytree(PROGRAMS, project.folder, dirs_exist_ok=True)


@pytest.fixture
def load(open_controller):
    async def load(target, **overrides):
        controller = await open_controller(target, **overrides)
        await controller.load()
        return controller

    return load


async def say(controller, given, *answers):
    await controller.start(given)
    await controller.run()
    for answer in answers:
        await controller.answer(controller.waiting().id, answer)
        await controller.run()
    return controller.head.state["output"]


def kinds_of(interrupt):
    return [each["properties"]["type"]["const"] for each in interrupt.schema["oneOf"]]


@pytest.mark.wide
def test_the_bank_is_rewound(project, mock_model):
    mock_model.script(call("transfer_money", recipient="Alice", amount=500))
    mock_model.respond = lambda request: request["messages"][-1]["content"]
    words = ("bank.py", "--input", "Transfer $500 to Alice", "--rewind", "bank.BALANCE")
    approved = project.report("run", *words, "--answer", "yes", status=0)
    assert approved["output"] == "Sent $500 to Alice. $500 is left."
    assert approved["state"]["globals"] == {"bank": {"BALANCE": 500}}

    declined = project.report("replay", "1.1", "--decision", "1", "--answer", "no", status=0)
    assert "declined" in declined["output"]
    assert declined["state"]["globals"] == {"bank": {"BALANCE": 1000}}
    assert len(mock_model.requests) == 3


async def test_a_prompt_takes_variables_edited_arguments_and_a_follow_up(load):
    controller = await load("shapes.py:teller")
    with refused("the prompt needs wish"):
        await controller.start({})
    await say(controller, {"wish": "pay"})
    assert kinds_of(controller.waiting()) == ["approve", "reject", "respond", "edit"]
    await controller.answer(controller.waiting().id, {"type": "edit", "args": {"amount": 3}})
    await controller.run()
    first = "Be brief. | I wish: pay | paid 3 of {'amount': 5} with {}"
    assert controller.head.state["output"] == first

    follow_up = {"messages": [{"role": "user", "content": "Thanks"}]}
    assert await say(controller, follow_up) == f"{first} | Thanks"
    assert await say(controller, {"wish": "tea"}) == f"{first} | Thanks | I wish: tea"


async def test_an_agent_keeps_its_session_and_offers_what_genkit_allows(load):
    controller = await load("shapes.py", context={"user": "ada"})
    await say(controller, "note pay confirm")
    pay, confirm = controller.head.checkpoint.interrupts
    assert (kinds_of(pay), kinds_of(confirm)) == (
        ["approve", "reject", "respond"],
        ["reject", "respond"],
    )
    session = controller.head.state["session"]
    assert (session["custom"], session["artifacts"][0]["name"]) == ({"notes": 1}, "memo")

    pause = controller.head.checkpoint.step
    for result in ("Sure", "No way"):
        await controller.seek(1, pause)
        await controller.answer(pay.id, {"type": "approve", "metadata": {"by": "bob"}})
        await controller.run()
        await controller.answer(confirm.id, {"type": "respond", "result": result})
        await controller.run()
        assert controller.head.state["output"].endswith(
            f"noted for ada paid 5 of None with {{'by': 'bob'}} {result}"
        )
        assert controller.head.state["session"] == session

    await say(controller, "note delegate")
    assert controller.head.state["session"]["custom"] == {"notes": 2}
    events = await controller.history.events(controller.branch)
    [warning] = [event for _, event in events if event.kind == "warning"]
    assert warning.node == "delegate" and "generate paused at pay" in warning.text


async def test_the_genkit_object_runs_with_all_its_tools(load):
    output = await say(await load("shapes.py:ai"), "confirm", {"type": "reject", "message": "No"})
    assert output == "confirm | {'status': 'declined', 'message': 'No'}"


async def test_a_prompt_file_is_picked_by_name(project, load):
    project.write("prompts/greet.prompt", "---\nmodel: parrot\n---\nHello there")
    controller = await load("shapes.py:ai", config={"prompt": "greet"})
    assert await say(controller, None) == "Hello there"


@pytest.mark.parametrize(
    ("target", "complaint"),
    [("shapes.py:custom", "custom is a custom agent"), ("flow.py", "greet is a flow")],
)
async def test_what_has_no_checkpoints_is_refused(project, load, target, complaint):
    source = "from genkit import Genkit\nai = Genkit()\n@ai.flow()\nasync def greet(): ..."
    project.write("flow.py", source)
    with refused(f"{complaint}, which can't be stepped"):
        await load(target)


async def test_a_factory_comes_before_the_genkit_object(project, load):
    source = "from shapes import ai\ndef make_agent():\n    return ai.define_agent(name='made')"
    project.write("factory.py", source)
    assert (await (await load("factory.py")).load()).name == "made"


@pytest.mark.parametrize(
    ("call", "output"),
    [
        ("ai.generate(system='Hm.', prompt='pay', tools=[pay])", "Hm. | pay | paid 5"),
        ("teller({'wish': 'pay'})", "Be brief. | I wish: pay | paid 5"),
        ("clerk.chat(state={'notes': 7}).send('pay')", "pay | paid 5"),
    ],
    ids=["generate", "prompt", "agent"],
)
def test_main_takes_over_a_script(project, call, output):
    project.write("script.py", f"from shapes import *\nai.run_main({call})")
    report = project.report("run", "script.py", "--main", "--answer", "yes", status=0)
    assert report["output"].startswith(output)


def test_a_config_that_genkit_does_not_get_is_named(project):
    result = project.run("run", "shapes.py:clerk", "--input", "hi", "--config", '{"seed": 7}')
    assert "Genkit is not given --config's seed" in result.err + result.out


def test_check_needs_no_plugin_to_list_its_models(project, mock_model):
    source = f"""
        import urllib.request
        from genkit import Genkit
        from genkit_openai import OpenAI

        class Listing(OpenAI):
            async def init(self):
                urllib.request.urlopen("{mock_model.origin}/models").close()
                return []

        ai = Genkit(plugins=[Listing()], model="openai/mock-model")
        """
    project.write("listing.py", source)
    project.run("run", "listing.py", "--input", "Hi", status=0)
    project.run("check", status=0)
    assert (len(mock_model.visits), len(mock_model.requests)) == (1, 1)


def test_the_form_offers_the_keys_that_a_tool_reads_and_a_bare_answer_fills_them(project):
    def output(wish, answer):
        words = ("metadata.py:clerk", "--input", wish, "--answer", answer)
        return project.report("run", *words, status=0)["output"]

    assert output("refund", "approve") == "refund | refunded 5"
    assert output("ship", "fast") == "ship | shipped fast"
    explored = project.report("explore", "1.1", status=0)["branches"]
    answers = [(each["decisions"][0]["answer"], each["output"]) for each in explored]
    approval = {"type": "approve", "metadata": {"approved": False}}
    assert (approval, "refund | refused") in answers
    assert [said for answer, said in answers if answer["type"] == "edit"] == [
        "refund | refunded 5",
        "refund | refused",
    ]

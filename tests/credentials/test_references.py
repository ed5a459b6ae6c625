"""A credential is stored as a reference, and every other value comes back exactly."""

import json
import os
import random
import shutil
import stat
import subprocess
import sys

import pytest

from graphdebug.core.errors import UsageError
from tests.support.controllers import refused
from tests.support.graphs import chain

KEY = "sk-live-4f9c2b7e1d8a4c35b6e0"
ROTATED = "sk-live-0a1b2c3d4e5f60718293"
# It writes down what it has after the pause, where no mask can reach.
KEEPS_VALUE = chain(
    review="interrupt({'send this?': state.value})",
    send="import json\nPath('outbox.json').write_text(json.dumps(state.value))",
)


def with_variables(**variables):
    return os.environ | variables


def sent(project):
    return json.loads((project.folder / "outbox.json").read_text())


def database_bytes(project):
    return project.database.read_bytes()


def start(project, value, env):
    project.write("flow.py", KEEPS_VALUE)
    return project.report(
        "run", "flow.py", "--input", json.dumps({"value": value}), env=env, status=3
    )


def test_text_that_spells_a_reference_stays_text(project):
    text, env = "see <secret OPENAI_API_KEY>", with_variables(OPENAI_API_KEY=KEY)
    paused = start(project, text, env)
    assert paused["input"]["value"] == paused["state"]["value"] == text
    project.run("resume", "last", "--answer", "y", env=env, status=0)
    assert sent(project) == text


@pytest.mark.sampled("OBJECT_KEY-reports", "PRICE")
@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("OBJECT_KEY", "reports/2024-q1.csv"),
        ("OBJECT_KEY", "invoice-2024-000123"),
        ("SSH_KEY", "~/.ssh/id_ed25519"),
        ("NEXT_PAGE_TOKEN", "CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"),
        ("PRICE_PER_TOKEN", 0.000125),
        ("ADMIN_TOKEN", 1234567890.25),
    ],
)
@pytest.mark.long
def test_a_path_a_number_or_a_key_of_data_is_left_alone(project, variable, value):
    paused = start(project, value, with_variables(**{variable: str(value)}))
    assert paused["interrupts"][0]["payload"] == {"send this?": value}
    project.run(
        "resume", "last", "--answer", "y", env=with_variables(**{variable: "other/2025.csv"})
    )
    assert sent(project) == value


@pytest.mark.long
def test_a_credential_comes_back_from_its_variable_or_the_move_is_refused(project):
    paused = start(project, f"Bearer {KEY}", with_variables(SHOP_TOKEN=KEY))
    assert paused["state"]["value"] == "Bearer <secret SHOP_TOKEN>"
    assert KEY.encode() not in database_bytes(project)
    assert "Set SHOP_TOKEN" in project.report("resume", "last", "--answer", "y", status=2)["error"]
    project.run("resume", "last", "--answer", "y", env=with_variables(SHOP_TOKEN=ROTATED), status=0)
    assert sent(project) == f"Bearer {ROTATED}"


@pytest.mark.long
def test_a_mask_that_was_copied_from_the_screen_is_not_sent_as_text(project):
    env = with_variables(SHOP_TOKEN=KEY)
    start(project, KEY, env)
    replay = ("replay", "last", "--step", 1)
    for words in (("--set", "value=new <secret SHOP_TOKEN>"), ("--answer", "<secret SHOP_TOKEN>")):
        assert "only stands for" in project.report(*replay, *words, env=env, status=2)["error"]


def test_variables_that_the_program_sets_are_masked(project):
    lines = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcw", "ggSjAgEAAoIBAQC7VJTUt9Us8cKjMzEfYyji"]
    pem = "\n".join(["-----BEGIN PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----"])
    project.write(".env.local", f'SEARCH_API_KEY={KEY}\nSIGNING_KEY="{pem}"\n')
    search = f"""
        os.environ["SESSION_TOKEN"] = minted = "{ROTATED[::-1]}"[::-1]
        print(os.environ["SIGNING_KEY"])
        headers = {{"Auth": os.environ["SEARCH_API_KEY"], "pem": os.environ["SIGNING_KEY"]}}
        raise TimeoutError(f"search is down: {{headers}} {{minted}}")
    """
    loads = "from dotenv import load_dotenv\nload_dotenv('.env.local')\n"
    project.write("flow.py", loads + chain(search=search))
    failed = project.run("run", "flow.py", status=1)
    everything = failed.out + failed.err + database_bytes(project).decode("latin-1")
    assert "<secret SEARCH_API_KEY>" in failed.err
    assert [each for each in (KEY, ROTATED, *lines) if each in everything] == []


CONFIG = {
    "access_token": "ya29.a0AfH6SMBx7-Qq",
    "database": "postgresql://kim:hunter2@db/shop",
    "storage": {"api_key": "q8Zr/0x+Yk3LmN5pQw=="},
    "search": {"apiKey": "onlylettersinthiskey"},
    "password": "letmein",
    "headers": {"Authorization": "Bearer 0123456789abcdef"},
    "max_tokens": 200,
    "user": "kim",
}
IN_CONFIG = ["ya29.a0Af", "hunter2", "q8Zr/0x", "onlyletters", "letmein", "0123456789abcdef"]
USES_CONFIG = (
    chain(
        review="interrupt('Go?')",
        send="""
            import json
            Path('outbox.json').write_text(json.dumps(context.config['configurable']))
            return {'value': context.config['configurable']}
        """,
    )
).replace("def send(state)", "def send(state, context)")


@pytest.fixture
def configured(project):
    project.write("flow.py", USES_CONFIG)
    project.run("run", "flow.py", "--config", json.dumps(CONFIG), status=3)
    return project


@pytest.mark.long
def test_credentials_in_a_config_come_back_and_are_in_no_file_that_is_shared(configured):
    project = configured
    done = project.run("resume", "last", "--answer", "y", status=0)
    assert sent(project) == CONFIG
    project.run("export", 1, "--output", "test_flow.py", "--allow", "send", status=0)
    exported = (project.folder / "test_flow.py").read_text()
    shared = done.out + exported + database_bytes(project).decode("latin-1")
    assert [each for each in IN_CONFIG if each in shared] == []
    vault = project.database.with_name("runs.db-secrets")
    assert stat.S_IMODE(vault.stat().st_mode) == 0o600

    assert "GRAPHDEBUG_SECRET_ACCESS_TOKEN" in exported
    env = with_variables(GRAPHDEBUG_SECRET_ACCESS_TOKEN="given-for-the-test-1")
    pytest_run = [sys.executable, "-m", "pytest", "-W", "error", "-p", "no:asyncio", "test_flow.py"]
    subprocess.run(pytest_run, cwd=project.folder, env=env, check=True)
    assert sent(project)["access_token"] == "given-for-the-test-1"
    assert sent(project)["password"].startswith("dummy")

    project.run("rm", 1, status=0)
    assert "ya29" not in vault.read_text()


def test_a_copy_of_the_database_says_which_variable_it_needs(project):
    project.write("flow.py", USES_CONFIG)
    project.run("run", "flow.py", "--config", json.dumps({"access_token": KEY}), status=3)
    shutil.copy(project.database, project.database.with_name("copy.db"))
    resume = ("resume", "last", "--db", ".graphdebug/copy.db", "--answer", "y")
    assert "Set GRAPHDEBUG_SECRET_ACCESS_TOKEN" in project.refusal(*resume)
    project.run(*resume, env=with_variables(GRAPHDEBUG_SECRET_ACCESS_TOKEN=ROTATED), status=0)
    assert sent(project) == {"access_token": ROTATED}


VARIABLES = {
    "SHOP_TOKEN": KEY,
    "SHOP_API_KEY": KEY + "-longer",
    "ODD_SECRET": 'a "quoted\\ <secret SHOP_TOKEN> 12',
    "DATABASE_URL": "postgresql://kim:pw@db/shop",
    "OBJECT_KEY": "reports/2024-q1.csv",
}
PIECES = [
    *VARIABLES.values(),
    *(f"<secret {name}>" for name in [*VARIABLES, "api_key", "url_password", "d845b3"]),
    *(
        "<secret",
        "<secret ",
        "<secret\\ ",
        "<secret\\\\ ",
        "SHOP_TOKEN>",
        ">",
        " ",
        "\\",
        '"',
        "\n",
    ),
    *(KEY[:-1], KEY[1:], KEY.upper(), ":pw@", "://", "https://ann:s3cret@host", "é\0", "0.000125"),
]


def any_value(chance, depth=0):
    def text():
        return "".join(chance.choices(PIECES, k=chance.randrange(4)))

    kind = chance.random() if depth < 2 else 1
    if kind < 0.3:
        keys = [chance.choice([text(), "api_key", "password"]) for _ in range(3)]
        return {key: any_value(chance, depth + 1) for key in keys}
    return [any_value(chance, depth + 1) for _ in range(3)] if kind < 0.5 else text()


ROUND_TRIP = chain(
    read="import json\nreturn {'value': [state.value, json.loads(Path('in.json').read_text())]}",
    first="return {'value': [*state.value, interrupt('One?')]}",
    second="return {'value': [*state.value, interrupt('Two?')]}",
    send="import json\nPath('outbox.json').write_text(json.dumps(state.value))",
)


@pytest.mark.sampled("2", "3")
@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.long) for n in range(2, 12))]
)
async def test_random_text_survives_a_pause_and_a_new_process(
    project, open_controller, monkeypatch, seed
):
    chance = random.Random(seed)
    given, ticket, answer = ([any_value(chance) for _ in range(60)] for _ in range(3))
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    project.write("flow.py", ROUND_TRIP)
    (project.folder / "in.json").write_text(json.dumps(ticket))
    controller = await open_controller("flow.py")
    await controller.start({"value": given})
    await controller.run()

    async def answer_in_a_new_process(value):
        later = await open_controller(controller.ref)
        await later.answer(later.waiting().id, value)
        await later.run()

    # An answer that names a credential of the state is refused. Any other must arrive as it is.
    with refused("only stands for"):
        await answer_in_a_new_process(answer)
    answer = [each for each in answer if not await is_refused(controller, each)]
    assert len(answer) > 10
    await answer_in_a_new_process(answer)
    await answer_in_a_new_process("last")
    assert sent(project) == [given, ticket, answer, "last"]
    stored = b"".join(file.read_bytes() for file in project.database.parent.glob("runs.db-wal"))
    assert KEY.encode() not in stored + database_bytes(project)


async def is_refused(controller, value):
    try:
        await controller.check_answer(controller.waiting(), value)
    except UsageError:
        return True
    return False

"""Credentials in everyday forms reach no file and no output, and the graph still gets them."""

import json
import sqlite3
from urllib.parse import quote_plus

import pytest

from tests.credentials.dummies import IN_TEXT, in_base64, joined
from tests.export.test_exported_files import run_tests_of
from tests.support.graphs import chain

IMPORTS = "import base64, json, httpx\nfrom urllib.parse import quote_plus\n"
ENCODES = IMPORTS + chain(
    connect="""
        password = os.environ["SHOP_PASSWORD"]
        basic = "Basic " + base64.b64encode(f"shop:{password}".encode()).decode()
        link = "https://shop.invalid/login?password=" + quote_plus(password)
        strings = [os.environ[name] for name in ("DATABASE_DSN", "SQL_CONNECTION_STRING")]
        return {"value": [basic, link, *strings]}
    """,
    review="interrupt(state.value)",
    notify="""
        mock = os.environ["MOCK"]
        httpx.post(os.environ["SLACK_WEBHOOK_URL"], json={"text": "done"})
        httpx.post(mock + "/pay", content=f"<key>{os.environ['STRIPE_KEY_LIVE']}</key>")
        httpx.get(mock + "/file", params={"sig": os.environ["BLOB_SAS"]})
        httpx.post(mock + "/login", json={"user": "shop", "pwd": os.environ["DB_PASS"]})
        httpx.post(mock + "/pg", content=os.environ["PGPASSWORD"])
        httpx.get(mock + "/me", headers={"authorization": state.value[0]})
        print(*state.value)
        Path("outbox.json").write_text(json.dumps(state.value))
    """,
)
PASSWORD = "DUMMY1/pw+9@x"
VARIABLES = {
    "SHOP_PASSWORD": PASSWORD,
    "DATABASE_DSN": "host=db user=shop password=DUMMY2pw9x7",
    "SQL_CONNECTION_STRING": "Server=db;Uid=shop;Pwd=DUMMY3pw9x7;",
    "STRIPE_KEY_LIVE": joined("sk", "_live_", "DUMMY5abcdef1234567890"),
    "BLOB_SAS": "DUMMY6sas9x7abcdefg",
    "DB_PASS": "DUMMY7pw9x7",
    "PGPASSWORD": "DUMMY8pw9x7",
}


def assert_nothing_leaks(project, *results):
    shown = [project.run(command, "1.1", "--json", status=0) for command in ("show", "calls")]
    shown.append(project.run("share", 1, "--output", "bug.db", status=0))
    shown.append(project.run("export", "1.1", "--output", "test_flow.py", status=0))
    texts = {"output": "".join(each.out + each.err for each in (*results, *shown))}
    for file in (project.database, project.folder / "bug.db", *project.folder.glob("test_flow*")):
        texts[file.name] = file.read_bytes().decode("latin-1")
    marks = ("DUMMY", in_base64("shop:DUMMY")[:12])
    assert [name for name, text in texts.items() if any(mark in text for mark in marks)] == []


def take_outbox(project):
    outbox = project.folder / "outbox.json"
    sent = json.loads(outbox.read_text())
    outbox.unlink()
    return sent


@pytest.mark.long
def test_variables_stay_out_in_every_form_and_come_back(project, mock_model, monkeypatch):
    mock = mock_model.url.removesuffix("/v1")
    hook = {"MOCK": mock, "SLACK_WEBHOOK_URL": f"{mock}/services/T0/B0/DUMMY4hook9x7"}
    for name, value in (VARIABLES | hook).items():
        monkeypatch.setenv(name, value)
    project.write("flow.py", ENCODES)
    real = [
        "Basic " + in_base64(f"shop:{PASSWORD}"),
        "https://shop.invalid/login?password=" + quote_plus(PASSWORD),
        VARIABLES["DATABASE_DSN"],
        VARIABLES["SQL_CONNECTION_STRING"],
    ]
    results = [project.run("run", "flow.py", "--input", "{}", status=3)]
    for words in (("resume", 1), ("replay", "1.1", "--decision", 1, "--yes")):
        results.append(project.run(*words, "--answer", "y", status=0))
        assert take_outbox(project) == real
    assert mock_model.visits.count("POST /services/T0/B0/DUMMY4hook9x7") == 2
    assert "2 the same" in project.run("check", status=0).out
    assert_nothing_leaks(project, *results)
    run_tests_of(project.folder / "test_flow.py")

    copied = ("replay", "1.1", "--step", 1, "--set", "value=<secret SHOP_PASSWORD>")
    assert "only stands for" in project.refusal(*copied)


READS = IMPORTS + chain(
    read="""
        import sqlite3
        rows = sqlite3.connect("notes.db").execute("SELECT note FROM notes").fetchall()
        return {"value": [note for [note] in rows]}
    """,
    review="interrupt('Go?')",
    send="Path('outbox.json').write_text(json.dumps(state.value))",
)


@pytest.mark.long
def test_what_no_variable_names_stays_out_too(project):
    notes = [template.format(secret) for template, secret in IN_TEXT.values()]
    with sqlite3.connect(project.folder / "notes.db") as database:
        database.execute("CREATE TABLE notes (note)")
        database.executemany("INSERT INTO notes VALUES (?)", zip(notes))
    database.close()
    project.write("flow.py", READS)
    paused = project.run("run", "flow.py", "--input", "{}", status=3)
    done = project.run("resume", 1, "--answer", "y", status=0)
    assert take_outbox(project) == notes
    assert "1 the same" in project.run("check", status=0).out
    assert_nothing_leaks(project, paused, done)
    run_tests_of(project.folder / "test_flow.py")


def test_a_connection_string_that_the_program_sets_is_known_whole(project):
    project.write(".env.local", "ALERT_HOOK=https://alerts.invalid/in/DUMMY4hook9x7\n")
    source = chain(
        call="""
            os.environ["DSN"] = "host=db password=" + "7x9wp2YMMUD"[::-1]
            print(os.environ["DSN"].split("=")[-1], os.environ["ALERT_HOOK"])
        """
    )
    project.write("flow.py", f"import dotenv\ndotenv.load_dotenv('.env.local')\n{source}")
    done = project.run("run", "flow.py", status=0)
    assert "alerts.invalid/<secret" in done.out + done.err and "DUMMY" not in done.out + done.err


@pytest.mark.long
def test_a_value_from_before_it_was_known_still_matches_and_is_passed_on_no_more(
    project, mock_model, monkeypatch
):
    url = mock_model.url.replace("/v1", "/in/DUMMY7pw9x7")
    read = f"import httpx\nhttpx.get({url!r})\nreturn {{'value': 'DUMMY7pw9x7'}}"
    project.write("flow.py", chain(read=read))
    project.run("run", "flow.py", status=0)
    project.run("export", 1, "--output", "test_flow.py", status=0)
    assert "DUMMY7pw9x7" in (project.folder / "test_flow.py").read_text()
    monkeypatch.setenv("DB_PASS", "DUMMY7pw9x7")
    assert "1 the same" in project.run("check", status=0).out
    run_tests_of(project.folder / "test_flow.py")

    project.run("share", 1, "--output", "new/bug.db", status=0)
    project.run("export", 1, "--output", "new/test_flow.py", status=0)
    assert [f.name for f in (project.folder / "new").iterdir() if b"DUMMY" in f.read_bytes()] == []
    run_tests_of(project.folder / "new" / "test_flow.py")

"""A script gets back to a checkpoint by running again, and repeats nothing that left it."""

import sqlite3
import threading
import time
import uuid

import pytest

from tests.scripts.conftest import answers
from tests.support.mock_openai import Refusal

SHOP = """
    import datetime, os, random, sqlite3, subprocess, urllib.request, uuid
    from model import chat

    log = open("log.txt", "w")
    shop = sqlite3.connect("shop.db")
    shop.execute("CREATE TABLE IF NOT EXISTS paid (id, turn)")

    def pay(order, turn):
        shop.execute("INSERT INTO paid VALUES (?, ?)", (order, turn))
        shop.commit()
        urllib.request.urlopen(os.environ["OPENAI_BASE_URL"][:-3] + "/pay", order.encode()).read()
        subprocess.run(["sh", "-c", "echo x >> marks.txt"])
        with open("ledger.txt", "a") as ledger:
            ledger.write(order + "\\n")

    for turn in range(3):
        order = str(uuid.uuid4())
        lines = len(open("ledger.txt").readlines()) if os.path.exists("ledger.txt") else 0
        facts = [order, lines, random.random(), datetime.datetime.now(), {"a", "b", "c"}, object()]
        print(chat(str(facts[:-1])), facts)
        log.write(f"turn {turn}\\n")
        if input(f"Pay {order}? ") == "y":
            pay(order, turn)
"""


def world(project, mock):
    with sqlite3.connect(project.folder / "shop.db") as shop:
        turns = [turn for (turn,) in shop.execute("SELECT turn FROM paid")]
    sizes = [len((project.folder / f).read_text().split()) for f in ("ledger.txt", "marks.txt")]
    return turns, sizes, len(mock.visits), len(mock.requests)


def test_no_call_and_no_write_is_repeated(project, script, mock_model):
    script(SHOP)
    project.run("run", "desk.py", *answers("y"), status=3)
    project.run("resume", 1, *answers("y"), status=3)
    done = project.report("resume", 1, *answers("n"), status=0)
    assert world(project, mock_model) == ([0, 1], [2, 2], 2, 3)
    assert (project.folder / "log.txt").read_text() == "turn 0\nturn 1\nturn 2\n"
    assert done["live"]
    assert done["state"]["locals"]["lines"] == 2

    held = project.report("replay", "1.1", "--decision", 3, *answers("y"), status=3)["held"]
    assert held["node"] == "pay"
    assert world(project, mock_model) == ([0, 1], [2, 2], 2, 3)

    project.run("resume", "1.2", "--allow", "pay", status=0)
    assert world(project, mock_model) == ([0, 1, 2], [3, 3], 3, 3)

    project.run("replay", "1.1", "--decision", 3, *answers("y"), "--yes", status=0)
    assert world(project, mock_model) == ([0, 1, 2, 2], [4, 4], 4, 3)
    assert "3 the same" in project.run("check", status=0).out


def test_a_script_that_waits_is_not_run_again(project, script):
    script("""
        import os
        pids = [os.getpid() for _ in range(3) if input("Go on? ")]
        print(len(set(pids)), os.getpid() in pids)
        os.close(os.open("mark", os.O_CREAT | os.O_EXCL))
        input("Last? ")
    """)

    done = project.report("run", "desk.py", *answers("y", "y", "y", "y"), status=0)

    assert "1 True" in done["state"]["printed"]


@pytest.mark.parametrize(
    ("line", "difference"),
    [
        ("chat(rate)", "the prompt of chat: messages[0].content"),
        ("print(rate)", 'asks something else: printed: expected "7\\n", got "9\\n"'),
        ("open('out.txt', 'a').write(rate)", "7 → 9"),
        ("rate == '9' and exit()", "it ends"),
        ("rate == '7' and chat('')", "chat no longer makes its model call"),
        ("rate == '9' and chat('')", "chat makes a model call that it did not make"),
        ("os.close(os.open('raw', os.O_CREAT))", "has an effect with no recording: file raw"),
    ],
    ids=["prompt", "question", "write", "end", "fewer", "more", "unrecorded"],
)
def test_another_path_is_refused_with_the_first_difference(
    project, script, mock_model, line, difference
):
    script(f"""
        import os
        from model import chat
        rate = open("rate.txt").read()
        {line}
        if input("Pay? ") == "y":
            open("paid.txt", "w").close()
    """)
    project.write("rate.txt", "7")
    paused = project.report("run", "desk.py", status=3)
    sent = len(mock_model.requests)
    project.write("rate.txt", "9")

    refusal = project.refusal("resume", 1, "--json", "--yes", *answers("y"))

    assert difference in refusal
    assert "graphdebug replay 1.1 --step" in refusal
    assert project.report("show", 1)["step"] == paused["step"]
    assert len(mock_model.requests) == sent
    assert not (project.folder / "paid.txt").exists()


def test_a_script_that_is_left_waiting_does_not_unwind(project, script):
    script("""
        import atexit
        atexit.register(lambda: open("exit.txt", "a").write("once"))
        try:
            input("Pay? ")
        finally:
            open("finally.txt", "a").write("once")
    """)

    project.run("run", "desk.py", status=3)
    assert not list(project.folder.glob("*.txt"))

    project.run("resume", 1, *answers("y"), status=0)
    assert [file.read_text() for file in project.folder.glob("*.txt")] == ["once", "once"]


def test_a_transaction_that_ended_with_its_process_is_not_committed_empty(project, script):
    script("""
        import sqlite3
        shop = sqlite3.connect("shop.db")
        shop.execute("CREATE TABLE IF NOT EXISTS paid (cents)")
        shop.execute("INSERT INTO paid VALUES (40)")
        if input("Commit? ") == "y":
            shop.commit()
    """)
    project.run("run", "desk.py", status=3)

    assert "an open transaction in shop.db" in project.refusal("resume", 1, "--json", *answers("y"))

    project.run("replay", 1, "--step", 0, "--yes", *answers("y"), status=0)
    with sqlite3.connect(project.folder / "shop.db") as shop:
        assert shop.execute("SELECT * FROM paid").fetchall() == [(40,)]


def test_a_call_that_failed_fails_again_and_a_retry_is_no_step(project, script, mock_model):
    script("""
        from model import chat
        for text in ("one", "two"):
            for attempt in range(2):
                try:
                    print(chat(text))
                    break
                except OSError as error:
                    failure = error.code
        print(input("And? "), failure)
    """)
    mock_model.script(Refusal(429, "Slow"), "First.", Refusal(500, "Down"), Refusal(503, "Down"))
    paused = project.report("run", "desk.py", status=3)

    done = project.report("resume", 1, *answers("on"), status=0)

    assert paused["path"] == ["desk.py", "chat", "chat"]
    assert done["state"]["printed"] == "First.\nAnd? on 503\n"
    assert len(mock_model.requests) == 4


def test_a_fixed_script_is_retried_from_its_failed_step(project, script, mock_model):
    text = """
        from model import chat
        def total(draft):
            return len(draft) / 0
        draft = chat("Draft")
        open("sent.txt", "a").write("once")
        input("Send? ")
        print(total(draft))
    """
    script(text)
    failed = project.report("run", "desk.py", *answers("y"), status=1)
    assert failed["error"] == "total: ZeroDivisionError: division by zero"

    script(text.replace(" / 0", ""))
    done = project.report("resume", 1, status=0)

    assert done["state"]["printed"] == "Send? 15\n"
    assert len(mock_model.requests) == 1
    assert (project.folder / "sent.txt").read_text() == "once"


def test_calls_that_overlap_go_back_and_check(project, script, mock_model):
    script("""
        from concurrent.futures import ThreadPoolExecutor
        from model import chat
        with ThreadPoolExecutor(4) as pool:
            drafts = list(pool.map(chat, "abcdefgh"))
        print(drafts[int(input("Which? "))])
    """)
    mock_model.respond = lambda request: request["messages"][0]["content"].upper()
    project.run("run", "desk.py", *answers("0"), status=0)

    other = project.report("replay", 1, "--decision", 1, *answers("7"), status=0)

    assert other["state"]["printed"] == "Which? H\n"
    assert "2 the same" in project.run("check", status=0).out
    assert len(mock_model.requests) == 8


@pytest.mark.long
def test_a_step_among_calls_that_overlap_can_be_changed(project, script, mock_model):
    script("""
        import asyncio, openai
        client = openai.AsyncOpenAI()

        async def ask(text):
            messages = [{"role": "user", "content": text}]
            reply = await client.chat.completions.create(model="mock-model", messages=messages)
            return reply.choices[0].message.content

        async def twice(text):
            return await ask(await ask(text) + "!")

        async def main():
            print(await asyncio.gather(*map(twice, "abc")))

        asyncio.run(main())
    """)
    mock_model.respond = lambda request: request["messages"][0]["content"].upper()
    done = project.report("run", "desk.py", "--script", status=0)

    for step in range(1, done["step"]):
        again = project.report("replay", "1.1", "--step", step, "--offline", status=0)
        assert again["state"]["printed"] == "['A!', 'B!', 'C!']\n"
    changed = project.report("replay", "1.1", "--call", 6, "--reply", "X", status=0)

    assert changed["state"]["printed"].count("X") == 1
    assert len(mock_model.requests) == 6


@pytest.mark.parametrize("crash", ["os._exit(1)", "1 / 0"], ids=["killed", "failed"])
def test_a_retry_does_not_repeat_the_write_of_an_unfinished_step(project, script, crash):
    script(f"""
        import os
        input("Pay? ")
        open("paid.txt", "a").write("40")
        {crash}
    """)
    project.run("run", "desk.py", *answers("y"), status=1)

    retried = project.report("resume", 1, status=3)

    assert retried["held"]["effect"] == "file paid.txt"
    assert (project.folder / "paid.txt").read_text() == "40"


def test_replies_that_overlapped_come_in_their_first_order(project, script, mock_model):
    script("""
        from concurrent.futures import ThreadPoolExecutor, as_completed
        from model import chat
        with ThreadPoolExecutor() as pool:
            for done in as_completed([pool.submit(chat, text) for text in ("slow", "quick")]):
                drafts = [*globals().get("drafts", ()), done.result()]
        input(f"Take {drafts[0]}? ")
    """)
    quick_has_come = threading.Event()

    def respond(request):
        if (text := request["messages"][0]["content"]) == "slow":
            quick_has_come.wait()
            time.sleep(0.5)
        quick_has_come.set()
        return text

    mock_model.respond = respond
    project.run("run", "desk.py", status=3)

    assert (
        project.report("resume", 1, *answers("y"), status=0)["state"]["printed"] == "Take quick? "
    )
    assert "1 the same" in project.run("check", status=0).out


def test_what_the_script_has_moved_logged_or_shelved_is_as_it_was(project, script):
    script("""
        import dbm.dumb, logging, os, pathlib, shelve, shutil, tempfile
        logging.basicConfig(filename="app.log", level="INFO")
        with shelve.Shelf(dbm.dumb.open("counts")) as counts:
            counts["runs"] = counts.get("runs", 0) + 1
            print(counts["runs"], os.urandom(16).hex(), tempfile.mkdtemp())
        for file in sorted(pathlib.Path("inbox").glob("*.txt")):
            logging.info(file.name)
            if input(f"File {file.read_text()} of {len(os.listdir('inbox'))}? ") == "y":
                shutil.move(file, file.name)
    """)
    for name in "abc":
        project.write(f"inbox/{name}.txt", name)
    project.run("run", "desk.py", *answers("y"), status=3)
    project.run("resume", 1, *answers("y"), status=3)

    done = project.report("resume", 1, *answers("n"), status=0)

    assert done["state"]["printed"].endswith("File a of 3? File b of 2? File c of 1? ")
    assert (project.folder / "app.log").read_text().count("a.txt") == 1
    assert "1 the same" in project.run("check", status=0).out


def test_an_id_from_a_file_is_never_let_off(project, script):
    script("""
        print(open("order.txt").read())
        input("Pay? ")
    """)
    project.write("order.txt", str(uuid.uuid4()))
    project.run("run", "desk.py", status=3)
    project.write("order.txt", str(uuid.uuid4()))

    assert "asks something else" in project.refusal("resume", 1, "--json", *answers("y"))

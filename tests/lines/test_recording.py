"""Recording changes nothing, and what it records is true."""

import asyncio
import json
import random
import re
import runpy
import subprocess
import sys

import pytest

from graphdebug.debugger.lines.words import describe_lane
from tests.lines.graphs import changes, in_a_row, runs, variables
from tests.lines.programs import HEAD, Writer

UV = [sys.executable, "-m", "uv"]
OTHER_PYTHONS = [pytest.param(each, marks=pytest.mark.wide) for each in ("3.12", "3.13", "3.14")]


@pytest.fixture(scope="module", params=["", *OTHER_PYTHONS])
def python(request, tmp_path_factory):
    if not request.param:
        return ""
    folder = tmp_path_factory.mktemp("python")
    subprocess.run([*UV, "venv", "-q", "--python", request.param, folder], check=True)
    subprocess.run([*UV, "pip", "install", "-q", "--python", folder, "pydantic"], check=True)
    return str(folder)


async def run_in_a_row(project, open_controller, source, names, python):
    project.write("flow.py", in_a_row(source, names))
    live = await open_controller("flow.py", python=python)
    await live.start({})
    assert (await live.run()).reason == "done", live.head.checkpoint.failure
    return live


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.long)])
async def test_random_programs(project, open_controller, rerunner, python, seed):
    writer, names = Writer(random.Random(seed)), [f"step{n}" for n in range(12 + 48 * seed)]
    source = HEAD + "".join(map(writer.function, names))
    live = await run_in_a_row(project, open_controller, source, names, python)
    plain = runpy.run_path(str(project.write("plain.py", source)))
    for step, name in enumerate(names, 1):
        real = (await asyncio.to_thread(plain[name], None))["out"]
        found = await rerunner.run(live.ref, step)
        assert not found.difference and (await live.history.load(1, step)).state["out"] == real
        recorded = []
        for line in runs(found, "see("):
            text, held = line.text, variables(line)
            values = {name: held[name] for name in re.findall(r"(\w+)=", text)}
            recorded.append([int(re.search(r"\d+", text)[0]), values])
        assert sorted(map(json.dumps, recorded)) == sorted(map(json.dumps, real)), name


UNTOUCHED = """
import gc, sys, threading, weakref
from dataclasses import dataclass

RAN = []

class Loud:
    def __init__(self):
        self.n = 1
    def __repr__(self): RAN.append("repr"); return "loud"
    def __eq__(self, other): RAN.append("eq"); return True
    def __hash__(self): return 1
    def __len__(self): RAN.append("len"); return 1
    def __getattr__(self, name): RAN.append(name); raise AttributeError(name)
    @property
    def __class__(self): RAN.append("class"); return Loud
    @property
    def total(self): RAN.append("total"); return 2
    @total.setter
    def total(self, value): self.n = value

class LoudList(list):
    def __iter__(self): RAN.append("iter"); return super().__iter__()
    def __getitem__(self, index): RAN.append("item"); return 0

class LoudError(Exception):
    def __str__(self): RAN.append("str"); return ""

def quiet(state):
    loud, items = Loud(), LoudList([1])
    by_key = {loud: [loud]}
    loud.total = items[0] = 5
    try:
        raise LoudError(loud)
    except LoudError as error:
        items.append(2)
    return {"out": list(RAN)}

def frees(state):
    def drop():
        nonlocal held
        held = None
        return alive()
    def passed(thing):
        return weakref.ref(thing)
    def waits():
        thing = Loud()
        yield weakref.ref(thing)
    held = Loud()
    alive = weakref.ref(held)
    dead = [drop(), passed(Loud())(), next(waits())()]
    box = [Loud()]
    alive = weakref.ref(box[0])
    dead.append((box.clear(), alive())[1])
    return {"out": [each is None for each in dead]}

def shares(state):
    count, lock = 0, threading.Lock()
    def add():
        nonlocal count
        for _ in range(2000):
            with lock:
                count += 1
    sys.setswitchinterval(1e-5)
    threads = [threading.Thread(target=add) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return {"out": count}

def introspects(state, *, b=2):
    "Its docstring stays."
    given = locals()
    later = 3
    return {"out": [list(given), introspects.__doc__, sys._getframe().f_lineno]}

def recurses(state):
    def down(n):
        try:
            return down(n + 1)
        finally:
            abs(n)  # It first runs when the stack is full.
    try:
        down(0)
    except RecursionError as error:
        return {"out": str(error)[:32]}
"""


async def test_it_leaves_the_program_as_it_is(project, open_controller, rerunner, python):
    expected = {
        "quiet": [],
        "frees": [True] * 4,
        "shares": 8_000,
        "introspects": [
            ["state", "b"],
            "Its docstring stays.",
            UNTOUCHED.count("\n", 0, UNTOUCHED.index("f_lineno")),
        ],
        "recurses": "maximum recursion depth exceeded",
    }
    live = await run_in_a_row(project, open_controller, UNTOUCHED, list(expected), python)
    for step, (name, out) in enumerate(expected.items(), 1):
        found = await rerunner.run(live.ref, step)
        [*_, last] = (line for line in found.lines if line.statement.function == name)
        assert (found.difference, changes(last)["return"]) == ("", {"out": out}), name


async def test_each_line_has_what_it_changed(lines_of):
    found = await lines_of("""
        import contextlib, datetime, decimal, enum, sqlite3

        CALLS, NOTES = 0, {}

        class Settings:
            rate = 1

        class Colour(enum.Enum):
            RED = "red"

        def mark(order):
            order["seen"] = True

        def work(state):
            global CALLS
            order = {"items": [{"price": 1}, {"price": 2}]}
            item = order["items"][1]
            item["price"] = 99
            xs = list(range(5000))
            xs[4000] = -1
            mark(order)
            CALLS += 1
            NOTES["b"] = Settings.rate = 2
            same = same_again = 5
            same = 5
            with contextlib.suppress(KeyError):
                same = order["missing"]
            rich = [decimal.Decimal("4.20"), datetime.date(2024, 5, 1), Colour.RED, {2, 1}, b"x"]
            connection = sqlite3.connect(":memory:")
            connection.row_factory = sqlite3.Row
            row = connection.execute("SELECT 7 AS n").fetchone()
    """)

    def of(text):
        return changes(runs(found, text)[0])

    assert of('item["price"]') == {"item.price": 99, "order.items[1].price": 99}
    assert of("xs[4000]") == {"xs[4000]": -1}
    assert of("xs = ")["xs"][-2:] == [999, "<cut: 4,000 more items>"]
    assert of("mark(order)") == of('order["seen"]') == {"order.seen": True}
    assert (of("CALLS += 1"), of("same = 5"), of("same = order")) == ({"CALLS": 1}, {"same": 5}, {})
    assert of("NOTES[") == {"NOTES.b": 2, "Settings.rate": 2}
    assert runs(found, "same = order")[0].note_of("raised").name == "KeyError"
    assert of("rich") == {"rich": ["4.20", "2024-05-01", "red", [1, 2], "<bytes b'x'>"]}
    assert (of("connection ="), of("row = ")) == (
        {"connection": "<sqlite3.Connection>"},
        {"row": {"n": 7}},
    )


async def test_a_loop_sets_its_target_at_its_own_line(lines_of):
    found = await lines_of("""
        import threading

        def twice():
            yield 5
            yield 5

        def work(state):
            for n in twice():
                pass
            for m in (1, 2):
                with threading.Lock():
                    continue
    """)
    assert [changes(line) for line in runs(found, "for n")] == [{"n": 5}, {"n": 5}, {}]
    assert [line.caller for line in runs(found, "yield")] == runs(found, "for n")[:2]
    setting = [line for line in found.lines if "m" in changes(line)]
    assert setting == runs(found, "for m") and len(setting) == 2


async def test_threads_and_tasks_are_kept_apart(lines_of):
    found = await lines_of("""
        import asyncio, threading

        def in_thread(name, barrier):
            for n in range(2):
                barrier.wait()
                turn = f"{name}{n}"

        async def in_task(name):
            for n in range(2):
                await asyncio.sleep(0)
                turn = f"{name}{n}"

        async def work(state):
            barrier = threading.Barrier(2)
            first = threading.Thread(target=in_thread, args=("a", barrier), name="left")
            first.start()
            await asyncio.to_thread(in_thread, "b", barrier)
            first.join()
            await asyncio.gather(in_task("c"), in_task("d"))
    """)
    turns = runs(found, "turn =")
    assert [changes(line)["turn"] for line in turns] == [
        "a0",
        "a1",
        "b0",
        "b1",
        "c0",
        "c1",
        "d0",
        "d1",
    ]
    starts = [line.caller.text.split("(")[0] for line in turns[::2]]
    assert starts == ["first.start", "await asyncio.to_thread", *["await asyncio.gather"] * 2]
    assert describe_lane(turns[0]) == "work › left"
    assert len({describe_lane(line) for line in turns}) == 4


@pytest.mark.long
async def test_a_long_loop_is_cut_and_says_so(lines_of):
    found = await lines_of("""
        def work(state):
            text, totals, n = "x" * 50_000_000, {"sum": 0}, 0
            for n in range(70_000):
                totals["sum"] += n
            late = n
            for n in range(70_000):
                late = 1 // (60_000 - n)
    """)
    assert changes(found.lines[1])["text"].endswith("… <cut: 49,990,000 more characters>")
    assert 100_000 <= len(found.lines) < 100_020
    brief = runs(found, "totals[")[40_000]
    assert (brief.cut, changes(brief)) == ("brief", {"totals.sum": sum(range(40_001))})
    [after] = runs(found, "late = n")
    assert (after.cut, variables(after)["totals"]) == ("gap", {"sum": sum(range(70_000))})
    assert variables(found.line_that_ended_it())["n"] == 60_000
    assert found.remarks() == ["Its loops are cut: 160,001 more lines ran"]


async def test_credentials_are_masked(lines_of, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "k3y-of-the-shop-8f2b9c4d1e")
    found = await lines_of("""
        import os
        from pydantic import SecretStr

        def work(state):
            hidden = SecretStr("-".join(["in", "a", "wrapper", "99"]))
            unwrapped = hidden.get_secret_value()
            headers = {"Cookie": "sid=" + "c00k1e" * 3}, [("X-Api-Key", "p41r" * 5)]
            header = "Bearer " + os.environ["SHOP_API_KEY"]
            long = "x" * 9_985 + os.environ["SHOP_API_KEY"]
            made = "-".join(["open", "sesame", "4711"])
            password = made
            url = f"postgresql://shop:{made[::-1]}@db/shop"
            spelled = "sk-proj-a1b2c3d4e5f6g7h8i9j0k1l2"
            token, required = "word", ["password", "email"]
    """)
    shown = json.dumps([found.lines.sources, list(map(variables, found.lines))])
    for secret in (key[:12], "open-sesame-4711", "1174-emases-nepo", "a1b2c3d4e5f6"):
        assert secret not in shown
    for secret in ("in-a-wrapper-99", "c00k1e" * 3, "p41r" * 5):
        assert secret not in shown
    held = variables(found.lines[-1])
    assert (held["header"], held["token"]) == ("Bearer <secret SHOP_API_KEY>", "word")
    assert held["required"] == ["password", "email"]

"""With no option, what steps change in the user's modules is rewound with the run."""

import itertools
import json
import shutil
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.controllers import edit, refused, report_of

CASES = Path(__file__).parents[1] / "cases" / "faults"

# Each has `change(n)`, and `look()`, which tells all that the changes have done.
KINDS = {
    "scalars": """
        TOTAL, LAST = 100, None
        def change(n):
            global TOTAL, LAST, MADE
            TOTAL, LAST, MADE = TOTAL - n, (n, [LAST]), n
        def look():
            return TOTAL, LAST, "MADE" in globals()
    """,
    "containers": """
        import collections
        BOOK = {"gone": 1, "rows": [{"n": 0}], (1, 2): {3}}
        RECENT = collections.deque([0], maxlen=2)
        ORDER = collections.OrderedDict(a=1, b=2, c=3)
        BY = collections.defaultdict(lambda: collections.defaultdict(int))
        def change(n):
            BOOK.pop("gone", None)
            BOOK["rows"][0]["n"] += n
            BOOK["rows"].append({"n": n})
            BOOK[1, 2].add(n)
            RECENT.append(n)
            ORDER.move_to_end(next(iter(ORDER)))
            BY[n % 2][n] += 1
            BY["all"]["count"] += 1
        def look():
            return BOOK["rows"], [*BOOK], sorted(BOOK[1, 2]), RECENT, [*ORDER], dict(BY)
    """,
    "classes": """
        import dataclasses, decimal, enum
        from pydantic import BaseModel, PrivateAttr
        class Kind(enum.Enum):
            IN = 1
        @dataclasses.dataclass(frozen=True)
        class Key:
            n: int
        class Note(BaseModel):
            kind: Kind
            _seen: list = PrivateAttr(default_factory=list)
        class Entry:
            __slots__ = ("account", "amount")
        class Account:
            opened, __hidden = 0, 0
            def __init__(self):
                Account.opened += 1
                Account.__hidden += 2
                self.entries, self.notes = [], {}
            def __setattr__(self, name, value):
                assert name not in vars(self), "is set once"
                vars(self)[name] = value
        FIRST = Account()
        ALL = [FIRST]
        def change(n):
            ALL.append(Account())
            for account in ALL:
                entry = Entry()
                entry.account, entry.amount = account, decimal.Decimal(n)
                account.entries.append(entry)
                account.notes.setdefault(Key(1), Note(kind=Kind.IN))._seen.append(n)
        def look():
            rows = [[(e.amount, e.account is a) for e in a.entries] for a in ALL]
            notes = [(k, v, v._seen) for a in ALL for k, v in a.notes.items()]
            return Account.opened, Account._Account__hidden, ALL[0] is FIRST, rows, notes
    """,
    "shared": """
        CARTS, CURRENT, PLANS = {}, None, {"gold": {"used": 0}}
        def cheap(): return 1
        def dear(): return 2
        PRICE = cheap
        def change(n):
            global CURRENT, PRICE
            if CURRENT is None:
                CURRENT = CARTS["first"] = [PLANS["gold"]]
            CURRENT.append(n)
            CURRENT[0]["used"] += 1
            PRICE = dear
        def look():
            return CARTS, PLANS, PRICE()
    """,
    "closures": """
        def counter():
            count, seen = 0, []
            def change(n, calls=[]):
                nonlocal count
                count += n
                seen.append(n)
                calls.append(n)
                change.last = len(calls)
            return change, lambda: (count, seen, vars(change))
        change, look = counter()
    """,
    "errors": """
        class Declined(Exception):
            pass
        ERRORS = []
        def change(n):
            ERRORS.extend([Declined("limit", n), OSError(n, "full")])
            ERRORS[0].tries = n
        def look():
            return ERRORS, ERRORS[0].tries, ERRORS[1].errno, str(ERRORS[1])
    """,
    "library_base": """
        import logging
        class Keeper(logging.Handler):
            count = 0
        KEEPER = Keeper()
        def change(n):
            KEEPER.count += n
        def look():
            return KEEPER.count
    """,
    "by_name": """
        import sys
        COUNT_1 = [0]
        def change(n):
            getattr(sys.modules[__name__], f"COUNT_{1}")[0] += n
        def look():
            return globals()["COUNT" + str(-1).replace("-", "_")]
    """,
    "large": """
        ROWS = {n: {"stock": 5} for n in range(2000)}
        def change(n):
            ROWS[7]["stock"] -= n
        def look():
            return ROWS[7]
    """,
    "late": """
        HANDLERS = {}
        def change(n):
            import plugin
            plugin.PAID.append(n)
        def look():
            import plugin
            return plugin.PAID, HANDLERS["pay"]()
    """,
    "lazy": """
        import threading
        _lock, _is_ready, COUNT = None, False, 0
        def change(n):
            global _lock, _is_ready, COUNT
            if not _is_ready:
                _lock, _is_ready = threading.Lock(), True
            with _lock:
                COUNT += n
        def look():
            return COUNT
    """,
}
PLUGIN = """
    import late
    PAID = []
    def pay(): return "paid"
    late.HANDLERS["pay"] = pay
"""
FLOW = """
from pydantic import BaseModel
from graphdebug import START, StateGraph, interrupt
{modules}

class State(BaseModel):
    seen: dict = {{}}

def change_all(n):
    for kind in KINDS:
        kind.change(n)

def first(state):
    change_all(1)

def second(state):
    change_all(interrupt("How many?"))
    return {{"seen": {{kind.__name__: repr(kind.look()) for kind in KINDS}}}}

graph = StateGraph(State).add_node("first", first).add_node("second", second)
graph.add_edge(START, "first").add_edge("first", "second")
"""


def write_flow(project, kinds):
    for name, source in kinds.items():
        project.write(f"{name}.py", source)
    project.write("plugin.py", PLUGIN)
    names = ", ".join(kinds)
    project.write("flow.py", FLOW.format(modules=f"import {names}\nKINDS = [{names}]"))


def from_scratch(project, answer):
    code = f"""
        import json, flow
        flow.interrupt = lambda _: {answer}
        flow.first(None)
        print(json.dumps(flow.second(None)["seen"]))
    """
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return json.loads(subprocess.check_output(command, cwd=project.folder))


async def answer(controller, value, *, at=None):
    if at is not None:
        await controller.seek(1, at, fork=True)
        await controller.run()
    await controller.answer(controller.waiting().id, value)
    await controller.run()
    assert not controller.head.checkpoint.failure
    return controller.head.state["seen"]


@pytest.fixture
def paused(project, open_controller):
    async def paused(kinds):
        write_flow(project, kinds)
        controller = await open_controller("flow.py")
        await controller.start({})
        await controller.run()
        assert not controller.head.checkpoint.failure
        return controller

    return paused


async def test_every_branch_has_what_the_program_has_from_scratch(project, paused, open_controller):
    controller = await paused(KINDS)
    assert await answer(controller, 2) == from_scratch(project, 2)
    later = await open_controller(controller.ref)
    for each in (controller, later):
        for step, value in ((2, 3), (0, 5), (1, 2)):
            assert await answer(each, value, at=step) == from_scratch(project, value), step


async def test_the_report_has_them_apart_from_the_state(paused):
    controller = await paused({name: KINDS[name] for name in ("scalars", "classes", "lazy")})
    report = await report_of(controller)
    assert report["state"] == {"seen": {}}
    assert report["globals"]["scalars"] == {"TOTAL": 99, "LAST": [1, [None]], "MADE": 1}
    assert report["globals"]["classes"]["Account"]["opened"] == 2
    assert report["globals"]["classes"]["FIRST"]["entries"] == [
        {"account": "<Account>", "amount": "1"}
    ]
    assert report["globals"]["lazy"] == {"COUNT": 1}
    assert report["not_rewound"] == ["lazy._lock", "lazy._is_ready"]


async def test_a_comparison_has_the_imported_value_of_one_that_a_branch_left(project, paused):
    source = """
        BALANCE, ROWS = 100, [{"n": 0}]
        def change(n):
            global BALANCE
            if n == 2:
                BALANCE, ROWS[0]["n"] = 60, 1
        def look():
            pass
    """
    controller = await paused({"bank": source})
    await answer(controller, 2)
    await answer(controller, 3, at=2)
    assert project.report("diff", "1.1", "1.2")["globals"] == [
        {"path": "bank.BALANCE", "left": 60, "right": 100},
        {"path": "bank.ROWS[0].n", "left": 1, "right": 0},
    ]


async def test_a_library_s_object_is_left_alone_and_listed(paused):
    source = """
        import itertools, logging, re, threading
        IDS, UNUSED = itertools.count(), threading.Lock()
        WORD, log = re.compile("x"), logging.getLogger()
        SERVICES = {"lock": threading.Lock(), "calls": 0}
        def change(n):
            with SERVICES["lock"]:
                SERVICES["calls"] += 1
            log.debug(WORD.pattern)
        def look():
            return SERVICES["calls"], next(IDS)
    """
    controller = await paused({"shop": source})
    assert await answer(controller, 1) == {"shop": "(2, 0)"}
    assert await answer(controller, 1, at=2) == {"shop": "(2, 1)"}
    assert (await report_of(controller))["not_rewound"] == ["shop.IDS", "shop.SERVICES['lock']"]


async def test_an_edit_to_the_rest_of_a_global_takes_effect(project, paused, open_controller):
    source = """
        ACCOUNT = {"balance": 100, "fee": 5}
        def change(n):
            ACCOUNT["balance"] -= ACCOUNT["fee"]
        def look():
            return ACCOUNT["balance"]
    """
    controller = await paused({"bank": source})
    project.write("bank.py", source.replace("5}", "20}"))
    assert await answer(await open_controller(controller.ref), 1) == {"bank": "75"}


async def test_a_list_that_is_read_from_the_file_that_steps_write(project, paused, open_controller):
    source = """
        import json, pathlib
        FILE = pathlib.Path("queue.json")
        QUEUE = json.loads(FILE.read_text())
        def change(n):
            QUEUE.pop(0)
            FILE.write_text(json.dumps(QUEUE))
        def look():
            return QUEUE
    """
    project.write("queue.json", json.dumps([{"id": n} for n in range(4)]))
    controller = await paused({"jobs": source})
    assert await answer(await open_controller(controller.ref), 1) == {
        "jobs": "[{'id': 2}, {'id': 3}]"
    }


@pytest.mark.long
@pytest.mark.parametrize("change", ["DATA = list(range(600_000))", "HUGE.append(n)"])
async def test_data_too_large_to_store_is_refused_by_name(paused, open_controller, change):
    source = f"""
        DATA, HUGE, COUNT = None, [0] * 600_000, 0
        def change(n):
            global DATA, COUNT
            COUNT += n
            if COUNT == 1 or n == 9:
                {change}
        def look():
            return COUNT, len(DATA or HUGE)
    """
    controller = await paused({"corpus": source})
    seen = await answer(controller, 2)
    # This worker still has it, as it was.
    assert await answer(controller, 2, at=2) == seen
    later = await open_controller(controller.ref)
    with refused(f"corpus.{change[:4]}, which is too large to store"):
        await answer(later, 2, at=2)
    assert await answer(later, 2, at=0) == seen
    await answer(controller, 9, at=2)
    with refused("too large to store"):
        await answer(controller, 2, at=2)


async def test_a_credential_that_a_step_keeps_in_a_global_is_not_stored(
    project, paused, open_controller
):
    source = """
        _TOKEN, CACHE = None, {}
        def change(n):
            global _TOKEN
            if n == 1:
                _TOKEN = "".join(["made-up", "-7f3k9", "-one"])
                CACHE["login"] = {"access_token": "".join(["made-up", "-7f3k9", "-two"])}
        def look():
            return _TOKEN[-3:], CACHE["login"]["access_token"][-3:]
    """
    controller = await paused({"auth": source})
    assert await answer(await open_controller(controller.ref), 2) == {"auth": "('one', 'two')"}
    assert "made-up" not in json.dumps(controller.head.values)


async def test_a_node_that_is_an_object_is_rewound(project, open_controller):
    source = """
        from pydantic import BaseModel
        from graphdebug import START, StateGraph

        class State(BaseModel):
            seen: list = []

        class Meter:
            def __init__(self):
                self.calls = 0
            def count(self, state):
                self.calls += 1
                return {"seen": [*state.seen, self.calls]}

        graph = StateGraph(State).add_node("a", Meter().count).add_node("b", Meter().count)
        graph.add_edge(START, "a").add_edge("a", "b")
    """
    project.write("flow.py", source)
    controller = await open_controller("flow.py")
    await controller.start({})
    await controller.run()
    later = await open_controller(controller.ref)
    await later.start({})
    await later.run()
    assert later.head.state["seen"] == [1, 1, 2, 2]
    await later.seek(1, 0, fork=True)
    await later.run()
    assert later.head.state["seen"] == [1, 1]


async def test_asking_again_after_an_edit_changes_nothing_twice(project, paused, open_controller):
    write_flow(project, {"scalars": KINDS["scalars"]})
    flow = (project.folder / "flow.py").read_text()
    flow = flow.replace("def second(state):", "def second(state):\n    change_all(10)")
    project.write("flow.py", flow)
    controller = await open_controller("flow.py")
    await controller.start({})
    await controller.run()
    project.write("flow.py", flow + "\nEDITED = True")
    later = await open_controller(controller.ref)
    await answer(later, 2)
    assert later.head.globals["scalars"]["TOTAL"] == 100 - 1 - 10 - 10 - 2


@pytest.mark.long
def test_a_balance_is_right_in_a_replay_an_exploration_and_a_check(project):
    shutil.copy(CASES / "global_balance.py", project.folder)
    project.run("run", "global_balance.py", "--input", "{}", "--answer", "large", status=0)
    replayed = project.report("replay", "1.1", "--decision", "1", "--answer", "large")
    assert replayed["state"] == {"size": "large", "left": 10}
    assert replayed["globals"] == {"global_balance": {"ACCOUNT": {"balance": 10}}}
    project.run("explore", "global_balance.py", "--input", "{}", status=0)
    assert [project.report("show", ref)["state"]["left"] for ref in ("2.1", "2.2")] == [10, 50]
    assert "4 the same" in project.run("check", status=0).out
    [difference] = project.report("diff", "2.1", "2.2")["globals"]
    assert (difference["left"], difference["right"]) == (10, 50)
    assert "--rewind" in project.refusal("replay", "1.1", "--step", "1", "--set", "globals.x=1")
    assert "Globals" in project.run("show", "2.2").out


@pytest.mark.long
def test_a_value_that_repeats_its_parts_is_stored_or_refused_at_once(project):
    shutil.copy(CASES / "rewound_repeats.py", project.folder)
    words = ("run", "rewound_repeats.py", "--input", "{}")
    assert project.report(*words)["status"] == "done"
    error = project.report(*words, "--rewind", "rewound_repeats.BOX")["error"]
    assert "rewound_repeats.BOX, as it holds a list that repeats its own parts" in error


@pytest.mark.long
def test_a_node_that_a_dry_run_skips_makes_its_recorded_changes(project):
    source = """
        import socket

        SENT = []

        def change(n):
            SENT.append({"n": n})
            if n == 2:
                with socket.socket(type=socket.SOCK_DGRAM) as line:
                    line.sendto(b"x", ("127.0.0.1", PORT))
                SENT[0]["is_confirmed"] = True
        def look():
            return SENT
    """
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        write_flow(project, {"pager": source.replace("PORT", str(server.getsockname()[1]))})
        first = project.report("run", "flow.py", "--input", "{}", "--answer", "2", status=0)
        again = project.report("replay", "1.1", "--decision", "1", "--answer", "2", status=0)
        server.setblocking(False)
        assert server.recv(9) == b"x"
        with pytest.raises(BlockingIOError):
            server.recv(9)
    assert first["globals"] == {"pager": {"SENT": [{"n": 1, "is_confirmed": True}, {"n": 2}]}}
    assert again["globals"] == first["globals"]


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 150), marks=pytest.mark.wide)])
async def test_a_replay_from_any_step_ends_with_the_same_objects(project, open_controller, seeds):
    shutil.copy(Path(__file__).with_name("random_heap.py"), project.folder)
    first = await open_controller("random_heap.py")
    await first.start({})
    other = await open_controller(first.ref)
    for seed in seeds:
        await first.seek(1, 0, fork=True)
        await edit(first, f"seed={seed}")
        await first.run()
        branch, expected = first.branch, first.head.state
        assert expected["step"] == 6
        for controller, step in itertools.product((other, first), (5, 2, 6, 3)):
            await controller.seek(branch, step, fork=True)
            await controller.run()
            assert controller.head.state == expected, (seed, step)

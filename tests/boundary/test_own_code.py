"""Which edits keep a tool's recorded result from standing in for it."""

import hashlib

import pytest

from graphdebug.core.graph import Graph, Source
from graphdebug.debugger.queries.own_code import OwnCode

FILES = {
    "flow.py": """\
def pay(amount):
    return HANDLERS["card"](Tax().added(amount)) + fees.flat() + settings.extra

import fees
from fees import settings

HANDLERS = {}
HANDLERS["card"] = lambda amount: amount * 2
settings.extra = 7

class Tax:
    RATE = 3
    def added(self, amount):
        return amount + self.RATE

def set_up():
    fees.TABLE.append(11)

set_up()

def greet():
    return "Hello"
""",
    "fees.py": "TABLE = [5]\n\ndef flat():\n    return sum(TABLE)\n\ndef other():\n    return 13\n",
    "rates.json": "[17]",
}


def digest_after(folder, old="", new=""):
    digests = {}
    for name, text in FILES.items():
        (folder / name).write_text(changed := text.replace(old, new))
        digests[str(folder / name)] = hashlib.sha256(changed.encode()).hexdigest()
    pay = Source("pay", str(folder / "flow.py"), 1, "def pay(amount): ...")
    graph = Graph("native", "flow", (), (), helpers=(pay,))
    return OwnCode(graph, f"the version with {new}", digests).digest("pay", is_tool=True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("RATE = 3", "RATE = 4"),
        ("amount * 2", "amount * 3"),
        ("extra = 7", "extra = 8"),
        ("[5]", "[6]"),
        ("sum(TABLE)", "max(TABLE)"),
        ("append(11)", "append(12)"),
        ("[17]", "[18]"),
        ("fees.flat()", "getattr(fees, 'flat')()"),
    ],
)
def test_an_edit_that_it_could_reach_counts(old, new, tmp_path):
    assert digest_after(tmp_path) != digest_after(tmp_path, old, new)


@pytest.mark.parametrize(("old", "new"), [("Hello", "Hi"), ("return 13", "return 14")])
def test_any_other_edit_does_not(old, new, tmp_path):
    assert digest_after(tmp_path) == digest_after(tmp_path, old, new)

"""From a wrong amount in a long chat to its line and its local, in a real terminal."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from tests.support.mock_openai import call

SHOP = """
CREATE TABLE prices (sku, cents);
CREATE TABLE items (orders, sku);
CREATE TABLE refunds (orders, dollars);
INSERT INTO prices VALUES ('cable', 900), ('lamp', 4200);
INSERT INTO items VALUES ('A-7', 'cable'), ('A-7', 'lamp'), ('A-7', 'free gift');
"""
TURNS = ["Refund A-7" if number == 17 else f"Track B-{number}" for number in range(1, 31)]


def reply(request):
    last = request["messages"][-1]
    if last["role"] == "tool":
        return "That is done."
    verb, order = last["content"].split()
    return call(verb.lower(), order=order)


def store_chat(project, model):
    model.respond = reply
    shutil.copy(Path(__file__).with_name("shop.py"), project.folder)
    with contextlib.closing(sqlite3.connect(project.folder / "shop.db")) as db:
        db.executescript(SHOP)
    project.write("turns.txt", "\n".join(TURNS))
    project.run("run", "shop.py", "--inputs", "turns.txt", "--answer", "approve", status=0)


@pytest.mark.long
def test_the_stale_variable_is_found_in_nine_keys(project, terminal, mock_model):
    store_chat(project, mock_model)
    before = len(mock_model.requests), (project.folder / "shop.db").read_bytes()

    terminal.start("open", "last")
    terminal.see("turn 30")
    terminal.do("/")
    terminal.type("$93")
    terminal.do("Enter", "Refunded $93.00")
    terminal.do("w", "same as stored", "INSERT INTO refunds")
    terminal.do("w", "come from?", "dollars  93.0")
    terminal.do("Enter w", "amount_for shop.py:23")
    terminal.do("w Enter", "price_of shop.py:18")
    screen = terminal.do("w", "►  17", "time 3 of 3")
    for local in ("total  9300  was 5100", '"free gift"', "cents  4200", "earlier: cents = 4200"):
        assert local in screen

    assert (len(mock_model.requests), (project.folder / "shop.db").read_bytes()) == before
    assert len(project.report("runs")[0]["branches"]) == 1

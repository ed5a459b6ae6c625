"""What a random program's tools and hooks change and read. `plan.py` says which does what."""

import json
import sys
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from plan import ACTIONS

MODEL = "mock-model"
LEDGER = Path("ledger.txt")
COUNT = 0
NOTES = {"seen": [], "route": ()}


class Till:
    total = 0


class Receipt:
    def __init__(self, text):
        self.lines = (text, (len(text),))

    def __str__(self):
        return self.lines[0]


@dataclass
class Desk:
    carts: dict = field(default_factory=dict)
    current: list = field(default_factory=list)
    trail: tuple = ()


def view(desk):
    """Returns all that there is to read, with the types."""
    ledger = LEDGER.read_text() if LEDGER.exists() else ""
    return repr((COUNT, NOTES, Till.total, desk, ledger))


def act(name, desk, detail=""):
    """Does what the plan gives this tool or hook to do. Returns a number that depends on it all."""
    global COUNT
    number = zlib.crc32(f"{name} {detail} {view(desk)}".encode()) % 1000
    for action in ACTIONS[name]:
        match action:
            case "count":
                COUNT += 1
            case "note":
                NOTES["seen"].append(number)
            case "route":
                NOTES["route"] = (NOTES["route"][-1:], number)
            case "till":
                Till.total += number
            case "open":
                desk.current = desk.carts[f"cart {number}"] = []
            case "add":
                desk.current.append((number, (name,)))
            case "trail":
                desk.trail = (desk.trail[-1:], (number,))
            case "write":
                with LEDGER.open("a") as ledger:
                    ledger.write(f"{name} {number}\n")
    return number


def answers():
    """Yields the verdicts that the command line gives, and then approvals."""
    yield from json.loads(sys.argv[1])
    while True:
        yield True

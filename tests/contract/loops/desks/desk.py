"""The tools of the contract's agent. Each engine's file gives them to an agent of its framework.

`support` has `look_up`, `refund`, which needs approval, and `ask_stock`, which runs the agent
`stock` with `look_up`. A tool that runs adds a line to the file `trace`. Only `refund` is seen to
write, since the trace is kept through a descriptor that is already open.

Run as a script, an engine's file plays turns in the plain framework: see `play`.
"""

import asyncio
import json
import logging
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(os.environ["CONTRACT_FOLDER"])
MODEL = "mock-model"

_trace = logging.Logger("trace")  # A log is no write.
_trace.addHandler(logging.FileHandler(FOLDER / "trace"))


@dataclass
class Desk:
    customer: str
    seen: list[str] = field(default_factory=list)


def fault() -> str:
    return (FOLDER / "fault").read_text()


def ran(name: str) -> None:
    _trace.info(name)
    if fault() == f"{name} raises":
        raise ValueError("the bank is closed")
    if fault() == f"{name} exits":
        sys.exit(4)


def look_up(desk: Desk, order: str) -> str:
    ran("look_up")
    print("looking")
    if fault() == "look_up writes":
        (FOLDER / "ledger").write_text("looked")
    desk.seen.append(sys.stdin if fault() == "look_up keeps a file" else order)
    return f"{order} is broken"


def refund(desk: Desk, order: str, amount: int) -> str:
    with (FOLDER / "ledger").open("a") as ledger:
        ledger.write(f"{order} {amount}\n")
    ran("refund")
    desk.seen.append(f"paid {order}")
    return f"{amount} on {order} to {desk.customer} after {desk.seen[:-1]}"


def play(run_turns) -> None:
    """Prints the outputs of the turns in the first argument, whose questions get the second's."""
    texts, answers, streams = map(json.loads, sys.argv[1:])
    print(json.dumps(asyncio.run(run_turns(texts, answers, streams))))

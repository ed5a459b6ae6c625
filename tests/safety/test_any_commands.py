"""Random commands, with no terminal and no `--yes`, pay only for live branches, and only once."""

import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.commands import COMMAND

pytestmark = pytest.mark.long

MOVES = ("run", "resume", "replay", "explore", "check", "export", "bring_in", "kill", "retry")
BREAKS = {
    "a re-run sends its writes": """
from graphdebug.debugger.replay.policy import Action, Policy
Policy._decide_write = lambda *_: Action.SEND
""",
    "no intent is stored": """
from graphdebug.store.writer import Writer
async def forget(*_): pass
Writer.save_intent = forget
""",
}


class OverpaidError(AssertionError):
    pass


class Shopper:
    """Gives random commands. Each order has a number of its own, which a payment writes down."""

    def __init__(self, project, engine, seed, command=COMMAND):
        self._project, self._command = project, command
        self._target, self._chance = f"on_{engine}.py", random.Random(seed)
        self._orders = itertools.count(1)
        self._live: dict[str, int] = {}
        """The order of each live branch."""
        self._last_killed = "last"
        shutil.copytree(Path(__file__).with_name("graphs"), project.folder, dirs_exist_ok=True)

    @property
    def ledger(self) -> list[int]:
        file = self._project.folder / "ledger.txt"
        return list(map(int, file.read_text().split())) if file.exists() else []

    def play(self, rounds):
        self._run("--answer", "approve")
        for _ in range(rounds):
            for move in self._chance.sample(MOVES, len(MOVES)):
                getattr(self, move)()
        self.retry()

    def run(self):
        self._run(*self._chance.choice([(), self._answer(), (*self._answer(), "--dry-run")]))

    def resume(self):
        waiting = self._branches("paused", "stopped", "failed") or self._branches()
        self._resume(self._chance.choice(waiting))

    def retry(self):
        self._resume(self._last_killed)

    def replay(self):
        start = self._chance.choice([("--decision", 1), ("--step", 0)])
        self._give("replay", self._chance.choice(self._branches()), *start, *self._answer())

    def explore(self):
        new = (self._target, "--input", self._input(next(self._orders)))
        what = self._chance.choice([new, [self._chance.choice(self._branches())]])
        self._give("explore", *what, *["--try", "review=approve"] * ("pydantic" not in new[0]))

    def check(self):
        self._give("check", self._chance.choice(self._branches()))

    def export(self):
        self._give(
            "export", self._chance.choice(self._branches("done")), "-o", "test_it.py", "--force"
        )
        self._give("-q", "test_it.py", command=[sys.executable, "-m", "pytest"])

    def bring_in(self):
        """Imports a service's thread, where the engine can, or else opens a shared copy."""
        if "langgraph" in self._target:
            order = next(self._orders)
            self._give(self._target, order, command=[sys.executable])
            self._give("import", self._target, "--from", "service.db", "--thread", order)
            self._give("resume", "last", "--answer", "approve")
        else:
            file = f"shared-{next(self._orders)}.db"
            self._give("share", self._run().partition(".")[0], "-o", file)
            self._give("resume", "last", "--db", file, "--trust", "--answer", "approve")

    def kill(self):
        end = self._chance.choice(["hang", "hang", "die", "raise"])
        self._last_killed = self._run("--answer", "approve", end=end)

    def _run(self, *options, end=""):
        order = next(self._orders)
        may_pay = None if "--dry-run" in options else order
        self._give(
            "run", self._target, "--input", self._input(order), *options, end=end, may_pay=may_pay
        )
        branch = f"{self._project.report('runs')[-1]['run']}.1"
        self._live |= {branch: order} if may_pay else {}
        return branch

    def _resume(self, branch):
        branch = self._project.report("show", branch)["branch"]
        answer = self._answer() if branch in self._branches("paused") else ()
        self._give("resume", branch, *answer, may_pay=self._live.get(branch))

    def _give(self, *words, command=None, end="", may_pay=None):
        """Runs a command, and checks that it has made no payment but the first for `may_pay`."""
        before, words = self.ledger, [*(command or self._command), *map(str, words)]
        with subprocess.Popen(
            words,
            cwd=self._project.folder,
            env=os.environ | {"END": end},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            while end == "hang" and process.poll() is None and self.ledger == before:
                time.sleep(0.01)
            if end == "hang":
                process.send_signal(self._chance.choice([signal.SIGINT, signal.SIGKILL]))
            assert "bug in graphdebug" not in process.communicate(timeout=300)[1], words
        paid = self.ledger[len(before) :]
        if paid and (paid != [may_pay] or may_pay in before):
            raise OverpaidError(f"{words[-6:]} paid {paid}, after {before}")

    def _branches(self, *statuses):
        every = (branch for run in self._project.report("runs") for branch in run["branches"])
        return [each["branch"] for each in every if each["status"] in statuses or not statuses]

    def _answer(self):
        return "--answer", self._chance.choice(["approve", "approve", "approve", "reject"])

    def _input(self, order):
        return f"Pay {order}" if "pydantic" in self._target else f'{{"order": {order}}}'


@pytest.mark.sampled("0-langgraph", "0-native")
@pytest.mark.parametrize("engine", ["langgraph", "pydantic_ai", "native"])
@pytest.mark.parametrize("seed", range(3))
def test_the_ledger_has_only_first_payments_of_live_branches(project, engine, seed):
    shopper = Shopper(project, engine, seed)
    shopper.play(rounds=1)
    assert len(shopper.ledger) >= 2


@pytest.mark.wide
@pytest.mark.parametrize("how", BREAKS)
def test_it_fails_when_the_rule_is_broken(project, how):
    broken = f"{BREAKS[how]}\nimport sys\nfrom graphdebug.cli import main\nsys.exit(main())"
    with pytest.raises(OverpaidError):
        Shopper(project, "native", 0, [sys.executable, "-c", broken]).play(rounds=2)

"""Presses the keys that docs/tutorial.md gives."""

import subprocess
import sys
from pathlib import Path

import pytest

from sample_graphs import support
from tests.support.screen import using


@pytest.mark.long
async def test_from_a_wrong_amount_to_a_test(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    source = Path(support.__file__).read_text()
    project.write("support.py", source)
    async with using("support.py", input="Refund 1044") as user:
        await user.see("stopped before")
        await user.do("c", "nothing chosen yet")
        await user.do("1 enter", "1.1 · done", "Refunded $60.00")
        await user.do("up L", "same as stored")
        await user.do("/ 2 0 enter", "fee  20.0")
        await user.do("w", "come from?")
        await user.do("enter w", "rate  0.25", '"sofa"')

        fixed = source.replace("return rate\n", "return rate if kind in item else 0.0\n")
        project.write("support.py", fixed)
        await user.do("escape escape", "support.py changed")
        await user.do("R", "Reloaded")
        await user.do("P", "--pretend")
        await user.do("r", "Replay decision 1")
        await user.do("1 enter", "1.2 · done", "Refunded $80.00")
        await user.do("r", "Replay decision 1")
        await user.do("2 enter", "1.3 · done")
        await user.do("d", "part after")
        await user.do("escape t", "Write tests to")
        await user.do("enter", "Wrote 2 tests")

    def run_the_tests():
        command = [sys.executable, "-m", "pytest", "test_support.py"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    assert "2 passed" in run_the_tests()
    project.write("support.py", source)
    assert "1 failed, 1 passed" in run_the_tests()
    assert (project.folder / "support-ledger.txt").read_text() == "order 1044: refunded $60.00\n"

"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest("claims.py:functional", __file__, model="mock-model")


def test_pay():
    with graph.run({"amount": 4}) as run:
        run.expect_path("double")
        run.expect_question("functional", {"amount": 8})

        run.answer("pay")
        run.expect_path("functional")
        run.expect_done({"return": {"amount": 8, "verdict": "pay"}})

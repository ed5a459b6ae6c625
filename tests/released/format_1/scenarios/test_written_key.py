"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest("credentials.py:from_source", __file__, model="mock-model")


def test_yes():
    with graph.run({}) as run:
        run.expect_path("use_written_key")
        run.expect_question("ask", "Pay?")

        run.answer("yes")
        run.expect_path("ask", "pay_with_state")
        run.expect_done(
            {"held": "<secret d845b3>", "verdict": "yes", "endings": ["8046"]},
        )

"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest("credentials.py:from_environment", __file__, model="mock-model")


def test_yes():
    with graph.run({}) as run:
        run.expect_path("sign_in")
        run.expect_question("ask", "Pay?")

        run.answer("yes")
        run.expect_path("ask", "pay_with_state")
        run.expect_done(
            {"held": "<secret SHOP_TOKEN>", "verdict": "yes", "endings": ["7e35"]},
        )

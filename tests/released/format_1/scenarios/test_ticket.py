"""Exported by graphdebug. Model calls are replayed, and tools really run."""

from graphdebug.testing import GraphUnderTest

graph = GraphUnderTest("shop.py:ticket", __file__, model="mock-model")


def test_no_decisions():
    # The prompt of "greet" differs between runs, so its reply is matched by node and
    # occurrence.
    with graph.run({}, recording="no_decisions") as run:
        run.expect_path("greet")
        run.expect_done({"greeting": "Noted."})

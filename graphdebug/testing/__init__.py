"""Test a graph's branches with pytest. `graphdebug export` writes such tests, and so can you.

graph = GraphUnderTest("flow.py", __file__)

def test_rejected():
    with graph.run({"amount": 40}) as run:
        run.expect_question("review", {"amount": 40})
        run.answer("rejected")
        run.expect_path("review", "decline")
        run.expect_done({"status": "rejected"})
"""

from graphdebug.debugger.playback.patterns import ANY, Like
from graphdebug.testing.graph import GraphUnderTest
from graphdebug.testing.run import Run

__all__ = ["ANY", "GraphUnderTest", "Like", "Run"]
